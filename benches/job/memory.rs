//! A command's peak memory.

use std::process::Stdio;
use std::time::Duration;

use crate::support::{Ran, Site};

/// Runs `command`, which works on `count` things and prints little, and says what it took.
pub fn watch(site: &Site, command: &str, count: usize) -> Ran {
    let (mut child, mut peak) = (site.folder.command(command).stdout(Stdio::piped()).spawn().unwrap(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_kib(child.id()));
        std::thread::sleep(Duration::from_millis(20));
    }
    peak.inspect(|kib| println!("  (`{command}` over {count} took {} MiB at its peak)", kib / 1024));
    child.wait_with_output().unwrap().into()
}

/// Only Linux tells.
fn peak_kib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
}
