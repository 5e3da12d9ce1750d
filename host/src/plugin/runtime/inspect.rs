//! Checks that a third party's file is an adapter, and reads its manifest. Each way in which a file
//! can fail has its own message, with a fix.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, anyhow, bail, ensure};
use futures::FutureExt;

use super::Runtime;
use crate::plugin::{Manifest, Plugin};
use crate::text::shorten;

const PACKAGE: &str = "brainstorm:provider";
const MAJOR_VERSION: &str = "1";
/// The first bytes of every WebAssembly file.
const MAGIC: &[u8] = b"\0asm";
/// The first bytes of a core module, as opposed to a component.
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// A file that has proved to be an adapter, and what was learned about it.
pub struct InspectedPlugin {
    pub plugin: Arc<Plugin>,
    /// The manifest as the adapter wrote it, with any fields that this host doesn't know.
    pub manifest_json: String,
    /// The names of the interfaces that the component imports.
    pub imports: Vec<String>,
    /// The version of our WIT package that the component was built against.
    pub wit_version: String,
}

impl Runtime {
    /// Compiles `wasm`, checks it against our WIT, and asks for its manifest with every import
    /// denied.
    /// An error's message is a clause about the file, such as "it is empty".
    ///
    /// This blocks the thread, and needs a Tokio runtime.
    pub fn inspect(self: &Arc<Self>, wasm: &[u8]) -> anyhow::Result<InspectedPlugin> {
        ensure!(!wasm.is_empty(), "it is empty. Build or download it again");
        ensure!(wasm.starts_with(MAGIC), "it is not a WebAssembly file. Name the built .wasm");
        ensure!(
            !wasm.starts_with(CORE_MODULE),
            "it is a core module, not a component. Link it with wasm-component-ld, as a crate from \
             `brainstorm plugin new` does"
        );

        let component = self.component(wasm).map_err(|error| {
            anyhow!(
                "it is cut off or damaged ({}). Build or download it again",
                short_message(&error)
            )
        })?;
        let imports: Vec<_> = (component.component_type().imports(component.engine()))
            .map(|(name, _)| name.to_owned())
            .collect();
        let wit_version = wit_version(&imports)?;
        let ready = self.link(&component).map_err(|error| {
            anyhow!(
                "it does not fit this brainstorm's {PACKAGE} contract ({}). If it was built for a \
                 later version, upgrade brainstorm",
                short_message(&error)
            )
        })?;

        let manifest_json = tokio::runtime::Handle::current()
            .block_on(ready.describe())
            .context("it gave no manifest")?;
        // The plugin starts out compiled, so its loader is never called.
        let plugin = Plugin {
            manifest: Manifest::parse(&manifest_json)?,
            is_built_in: false,
            runtime: self.clone(),
            load: Box::new(|| bail!("it is compiled already")),
            ready: OnceLock::from(std::future::ready(Ok(ready)).boxed().shared()),
        };
        Ok(InspectedPlugin { plugin: Arc::new(plugin), manifest_json, imports, wit_version })
    }
}

/// Returns the version of our WIT package that a component's `imports` name, as in
/// `brainstorm:provider/http@1.2.0`. Fails if they name none, or another major version than ours.
fn wit_version(imports: &[String]) -> anyhow::Result<String> {
    let ours = imports.iter().filter_map(|name| name.strip_prefix(PACKAGE)?.strip_prefix('/'));
    let versions: Vec<_> = ours.filter_map(|name| Some(name.split_once('@')?.1)).collect();
    let has_other_major = |version: &&&str| version.split('.').next() != Some(MAJOR_VERSION);
    if let Some(other) = versions.iter().find(has_other_major) {
        bail!(
            "it was built for WIT version {PACKAGE}@{}, and this brainstorm takes {MAJOR_VERSION}.x. \
             Upgrade brainstorm, or get a build for {MAJOR_VERSION}.x",
            shorten(other, 40)
        );
    }
    let version = versions.first().with_context(|| {
        format!("it is a component, but no adapter: it imports nothing from {PACKAGE}")
    })?;
    Ok((*version).to_owned())
}

/// Returns the error's message with its causes, cut to 400 bytes.
fn short_message(error: &anyhow::Error) -> String {
    shorten(&format!("{error:#}"), 400).into_owned()
}
