//! Runs adapters, which are WebAssembly components: it compiles and links them, and calls them
//! under limits.
//!
//! The running instance of an adapter is called the guest. It reaches the outside only through the
//! imports that are implemented here, within its grant. This module knows no wire format, and
//! doesn't decide what an adapter is granted or when a call is retried.

mod answer;
mod bindings;
mod cache;
mod call;
mod cpu;
mod guest;
mod http_import;
mod limiter;
mod manifest;
mod process_import;
mod runtime;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;

pub use answer::AdapterAnswer;
pub use call::{CallContext, CallOutcome, CompiledAdapter};
pub use guest::{AdapterGrant, AdapterNotes, OnText};
pub use manifest::{Manifest, is_name};
pub use runtime::Runtime;

use crate::failure::{Failure, FailureKind};

/// The name, manifest and component of each built-in adapter. The build script writes this table.
const BUILT_IN: &[(&str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// A function that returns a component's bytes. It is called when the adapter is first used.
pub type Loader = Box<dyn Fn() -> anyhow::Result<Vec<u8>> + Send + Sync>;

/// An adapter whose manifest is known. It is compiled on first use.
pub struct Plugin {
    pub manifest: Manifest,
    pub is_built_in: bool,
    runtime: Arc<Runtime>,
    load: Loader,
    /// The compilation, which all callers share once the first has started it.
    ready: OnceLock<Shared<BoxFuture<'static, Result<CompiledAdapter, Failure>>>>,
}

impl Plugin {
    /// Creates a third party's adapter, with the manifest that the user approved.
    pub fn new(runtime: &Arc<Runtime>, manifest: Manifest, load: Loader) -> Self {
        Self {
            manifest,
            is_built_in: false,
            runtime: runtime.clone(),
            load,
            ready: OnceLock::new(),
        }
    }

    /// Returns the compiled adapter. The first call starts compiling it, and all calls share the
    /// result, even a failure.
    pub async fn ready(self: &Arc<Self>) -> Result<CompiledAdapter, Failure> {
        self.ready.get_or_init(|| self.start_compiling().shared()).clone().await
    }

    /// Loads and compiles the component on a blocking thread. That goes on if the caller is
    /// cancelled,
    /// so the next caller doesn't have to start again.
    fn start_compiling(self: &Arc<Self>) -> BoxFuture<'static, Result<CompiledAdapter, Failure>> {
        let plugin = self.clone();
        let compiling = tokio::task::spawn_blocking(move || {
            let wasm = (plugin.load)()?;
            plugin.runtime.compile(&wasm)
        });

        let name = self.manifest.name.clone();
        Box::pin(async move {
            let compiled = compiling.await.unwrap_or_else(|panic| Err(panic.into()));
            compiled.map_err(|error| {
                let message = format!("The {name} adapter can't be loaded: {error:#}");
                Failure::new(FailureKind::Other, message)
            })
        })
    }
}

/// The adapters inside this binary, and the runtime that all adapters share.
pub struct Adapters {
    pub runtime: Arc<Runtime>,
    /// The built-in adapters that have been asked for so far, by name.
    built_in: Mutex<HashMap<&'static str, Arc<Plugin>>>,
}

impl Adapters {
    /// Creates the set of adapters, without compiling any. Compiled code is cached in `cache_dir`.
    pub fn new(cache_dir: PathBuf) -> Self {
        Self { runtime: Arc::new(Runtime::new(cache_dir)), built_in: Mutex::default() }
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, ..)| *name)
    }

    /// Returns the built-in adapter called `name`, or `None` if there is none. Every call returns
    /// the
    /// same instance, so each adapter is compiled only once.
    pub fn built_in(&self, name: &str) -> Option<Arc<Plugin>> {
        let &(name, manifest, wasm) = BUILT_IN.iter().find(|(known, ..)| *known == name)?;
        let mut loaded = self.built_in.lock();
        let plugin = loaded.entry(name).or_insert_with(|| {
            let manifest = Manifest::parse(manifest).expect("built-in manifests are valid");
            let plugin = Plugin::new(&self.runtime, manifest, Box::new(|| Ok(wasm.to_vec())));
            Arc::new(Plugin { is_built_in: true, ..plugin })
        });
        Some(plugin.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn stored_manifests_are_what_the_components_describe() {
        let cache = tempfile::tempdir().unwrap();
        let adapters = Adapters::new(cache.path().into());
        for (name, stored, _) in BUILT_IN {
            let ready = adapters.built_in(name).unwrap().ready().await.unwrap();
            let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
            assert_eq!(json(&ready.describe().await.unwrap()), json(stored), "{name}");
        }
    }
}
