//! Chromium, which prints pages as a person's browser would.

use std::process::Command;

use super::{Folder, Ran};

/// They keep it off the network.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-pdf-header-footer";

impl Folder {
    /// The text of each sheet of `page`, printed on paper of that `size`. The PDF stays beside the page.
    pub fn print(&self, page: &str, size: &str) -> Vec<String> {
        let (copy, pdf) = (format!("{page}.{size}.html"), self.path(format!("{page}.{size}.pdf")));
        let html = std::fs::read_to_string(self.path(page)).unwrap();
        self.write(
            &copy,
            html.replace("</head>", &format!("<style>@page {{ size: {size} }}</style></head>")),
        );
        let mut chromium = Command::new("chromium");
        chromium
            .args(FLAGS.split_whitespace())
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        chromium.arg(format!("--user-data-dir={}", self.path(".chromium").display()));
        let printed = chromium.arg(format!("--print-to-pdf={}", pdf.display())).arg(self.path(copy)).output();
        assert!(printed.expect("`chromium` is not on the PATH: `tests/run` installs it").status.success());
        let text =
            Ran::from(Command::new("pdftotext").arg("-layout").arg(pdf).arg("-").output().unwrap()).exits(0);
        text.stdout.split_terminator('\u{c}').map(String::from).collect()
    }
}
