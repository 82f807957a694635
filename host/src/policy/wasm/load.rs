//! Compiles components, and refuses files that are not policies.

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::{Guest, Guests, Limits, cache, world};
use crate::base::{Error, Result};
use crate::policy::BundleFile;

const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";
const HOW_TO_BUILD: &str = "build it against the world `dispono:policy/policy@1.0.0` with no WASI. \
    `dispono policy build` does that, in Rust through the target `wasm32-unknown-unknown`";

impl Guests {
    pub fn load<'a>(
        files: impl Iterator<Item = &'a BundleFile>,
        limits: Limits,
        threads: usize,
    ) -> Result<Self> {
        let files: Vec<&BundleFile> = files.collect();
        let mut guests = Vec::new();
        if let Some(folder) = files.first().and_then(|file| file.path.parent()) {
            let engine =
                limits.engine(threads, cache::compile_cache(Some(folder))).map_err(Error::unfinished)?;
            for file in files {
                guests.push(Guest::load(&engine, file)?);
            }
        }
        Ok(Self { guests, limits })
    }
}

impl Guest {
    fn load(engine: &Engine, file: &BundleFile) -> Result<Self> {
        let refused = |cause: String| Error::file(&file.path, cause).hint(HOW_TO_BUILD);
        if file.bytes.starts_with(CORE_MODULE_HEADER) {
            return Err(refused("a core module, not a component".into()));
        }
        let component = Component::from_binary(engine, &file.bytes).map_err(|cause| {
            refused(format!("not a component that fits the sandbox: {}", in_one_line(&cause)))
        })?;
        if let Some((name, _)) = component.component_type().imports(engine).next() {
            return Err(refused(format!("it imports `{name}`, and a policy may import nothing")));
        }
        let another_world = |cause| refused(format!("built for another world: {}", in_one_line(&cause)));
        let linked = Linker::new(engine).instantiate_pre(&component).map_err(another_world)?;
        let prepared = world::PolicyPre::new(linked).map_err(another_world)?;
        check_signature(&component).map_err(another_world)?;
        Ok(Self { name: file.name.clone(), prepared })
    }
}

/// The generated bindings check names when they link, but types only once an instance exists.
fn check_signature(component: &Component) -> wasmtime::Result<()> {
    use wasmtime::component::types::ComponentItem;
    type Answer = std::result::Result<Vec<world::Ruling>, String>;
    let interface = component.get_export_index(None, "dispono:policy/decider@1.0.0");
    let Some((ComponentItem::ComponentFunc(decide), _)) = component.get_export(interface.as_ref(), "decide")
    else {
        wasmtime::bail!("`decide` is not a function");
    };
    let linked = Linker::<()>::new(component.engine()).instantiate_pre(component)?;
    decide.typecheck::<(&world::Facts, world::Instant), (Answer,)>(&linked.instance_type())
}

pub fn in_one_line(cause: &wasmtime::Error) -> String {
    format!("{cause:#}").split_whitespace().take(40).collect::<Vec<_>>().join(" ")
}
