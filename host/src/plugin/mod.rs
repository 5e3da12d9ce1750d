//! Adapters as WebAssembly components: load, limit, link, call.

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
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};

pub use answer::Answer;
pub use call::{Call, Outcome, Ready};
pub use guest::{Grant, Notes, OnText};
pub use manifest::{Manifest, is_name};
pub use runtime::Runtime;

use crate::failure::{Failure, FailureKind};

/// Name, manifest and component.
const BUILT_IN: &[(&str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// Gives a component's bytes when it is first used.
pub type Loader = Box<dyn Fn() -> anyhow::Result<Vec<u8>> + Send + Sync>;

/// An adapter whose manifest is known. It is compiled on first use.
pub struct Plugin {
    pub manifest: Manifest,
    pub is_built_in: bool,
    runtime: Arc<Runtime>,
    load: Loader,
    ready: OnceLock<Shared<BoxFuture<'static, Result<Ready, Failure>>>>,
}

impl Plugin {
    /// A third party's adapter, with the manifest that the user approved.
    pub fn new(runtime: &Arc<Runtime>, manifest: Manifest, load: Loader) -> Self {
        Self {
            manifest,
            is_built_in: false,
            runtime: runtime.clone(),
            load,
            ready: OnceLock::new(),
        }
    }

    /// Compiles off the async threads, once: a caller that gives up doesn't restart it for the next.
    pub async fn ready(self: &Arc<Self>) -> Result<Ready, Failure> {
        let start = || {
            let plugin = self.clone();
            let name = self.manifest.name.clone();
            let compiling =
                tokio::task::spawn_blocking(move || plugin.runtime.compile(&(plugin.load)()?));
            let compiled = async move {
                compiling.await.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| {
                    Failure::new(
                        FailureKind::Other,
                        format!("The {name} adapter can't be loaded: {error:#}"),
                    )
                })
            };
            compiled.boxed().shared()
        };
        self.ready.get_or_init(start).clone().await
    }
}

/// The adapters inside this binary, and the runtime that all adapters share.
pub struct Adapters {
    pub runtime: Arc<Runtime>,
    built_in: Mutex<HashMap<&'static str, Arc<Plugin>>>,
}

impl Adapters {
    pub fn new(cache_dir: PathBuf) -> Self {
        Self { runtime: Arc::new(Runtime::new(cache_dir)), built_in: Mutex::default() }
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, ..)| *name)
    }

    pub fn built_in(&self, name: &str) -> Option<Arc<Plugin>> {
        let &(name, manifest, wasm) = BUILT_IN.iter().find(|(known, ..)| *known == name)?;
        let mut loaded = self.built_in.lock().unwrap_or_else(PoisonError::into_inner);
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
