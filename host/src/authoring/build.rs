//! Turning a guest's project into a component, with its language's own tools.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use wit_component::ComponentEncoder;

use crate::base::{Error, Result};
use crate::plugin::Component;
use crate::policy::Bundle;

pub const WORLD: &str = include_str!("../../wit/policy.wit");
const PYTHON_WRAPPER: &str = include_str!("../../templates/wrapper.py");
const JAVASCRIPT_WRAPPER: &str = include_str!("../../templates/wrapper.js");
const JAVASCRIPT_CLOCK: &str = include_str!("../../templates/clock.js");
const RUST_TARGET: &str = "wasm32-unknown-unknown";

/// Returns a component that has been seen to load.
pub fn component(project: &Path) -> Result<Vec<u8>> {
    let project = project.canonicalize().map_err(|cause| Error::file(project, cause))?;
    let scratch = tempfile::tempdir().map_err(Error::unfinished)?;
    let (world, built) = (scratch.path().join("policy.wit"), scratch.path().join("guest.wasm"));
    std::fs::write(&world, WORLD).map_err(Error::unfinished)?;
    let wrappers = tempfile::tempdir().map_err(Error::unfinished)?;
    let wrapper = |name: &str, text: &str| {
        let path = wrappers.path().join(name);
        std::fs::write(&path, text).map(|()| path).map_err(Error::unfinished)
    };
    if project.join("Cargo.toml").exists() {
        std::fs::write(
            &built,
            rust(
                &project,
                "a policy may import nothing: leave out crates that need a clock, randomness or JavaScript",
            )?,
        )
        .map_err(Error::unfinished)?;
    } else if project.join("policy.py").exists() {
        wrapper("dispono_wrapper.py", PYTHON_WRAPPER)?;
        let mut tool = Command::new("componentize-py");
        tool.arg("--wit-path")
            .arg(&world)
            .args(["componentize", "--stub-wasi", "dispono_wrapper", "--python-path", ".", "--python-path"])
            .arg(wrappers.path())
            .arg("--output")
            .arg(&built);
        run(tool.current_dir(&project), "pip install componentize-py")?;
    } else if project.join("policy.js").exists() {
        let local = project.join("node_modules/.bin/jco");
        let mut tool = Command::new(if local.exists() { local } else { PathBuf::from("jco") });
        let guest = serde_json::json!(project.join("policy.js").to_string_lossy()).to_string();
        wrapper("clock.js", JAVASCRIPT_CLOCK)?;
        tool.arg("componentize")
            .arg(wrapper("wrapper.js", &JAVASCRIPT_WRAPPER.replace("\"GUEST\"", &guest))?)
            .args(["--bundle", "--disable", "all", "--wit"])
            .arg(&world)
            .arg("--out")
            .arg(&built);
        run(tool.current_dir(&project), "npm install --global @bytecodealliance/jco")?;
    } else {
        return Err(Error::file(&project, "there is no `Cargo.toml`, `policy.py` or `policy.js` here")
            .hint("name a guest's folder, or start one with `dispono policy new`"));
    }
    let mut bundle = Bundle::load(scratch.path())?;
    Ok(bundle.files.swap_remove(0).bytes)
}

/// Returns a purge plugin's bytes, and the same once it is loaded.
pub fn plugin(project: &Path) -> Result<(Vec<u8>, Component)> {
    if !project.join("Cargo.toml").exists() {
        return Err(Error::file(project, "there is no `Cargo.toml` here")
            .hint("name a plugin's folder, or start one with `dispono plugin new`"));
    }
    let bytes = rust(
        project,
        "a plugin may import only WASI's HTTP, clocks and randomness: leave out crates that need JavaScript",
    )?;
    Component::compile(&bytes).map(|component| (bytes, component))
}

/// `imports` says what the guest may import.
fn rust(project: &Path, imports: &str) -> Result<Vec<u8>> {
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--release",
        "--target",
        RUST_TARGET,
        "--message-format",
        "json-render-diagnostics",
    ]);
    let messages = run(cargo.current_dir(project), &format!("rustup target add {RUST_TARGET}"))?;
    let modules = |line: &str| {
        let files = serde_json::from_str::<Value>(line).ok()?["filenames"].take();
        files
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .find(|file| file.ends_with(".wasm"))
            .map(PathBuf::from)
    };
    let [module] = &messages.lines().filter_map(modules).collect::<Vec<_>>()[..] else {
        return Err(Error::file(project, "it does not build exactly one WebAssembly module")
            .hint("name one crate's folder, with `crate-type = [\"cdylib\"]` under `[lib]`"));
    };
    let bytes = std::fs::read(module).map_err(|cause| Error::file(module, cause))?;
    let component = ComponentEncoder::default().validate(true).module(&bytes).and_then(|mut it| it.encode());
    component.map_err(|cause| {
        Error::file(module, format!("it cannot become a component: {cause:#}")).hint(imports)
    })
}

/// Returns what the tool printed. Its complaints go straight to the person.
fn run(tool: &mut Command, to_install: &str) -> Result<String> {
    let name = tool.get_program().to_string_lossy().into_owned();
    match tool.stdin(Stdio::null()).stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(_) => Err(Error::input(format!("`{name}` could not build the guest"))
            .hint(format!("its own messages are above. If something is not installed: `{to_install}`"))),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            Err(Error::input(format!("`{name}` is not installed")).hint(format!("run `{to_install}`")))
        }
        Err(cause) => Err(Error::input(format!("`{name}` cannot be run: {cause}"))),
    }
}
