//! Compiles and links adapters. The Wasmtime engine and linker are built when the first adapter is
//! used, so that start-up doesn't pay for them.

mod inspect;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::anyhow;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine};

use super::bindings::{Adapter, AdapterPre};
use super::cache::CompileCache;
use super::call::CompiledAdapter;
use super::cpu::Ticker;
use super::guest::Guest;
use crate::limits::MIB;

/// The WebAssembly runtime that all adapters share.
pub struct Runtime {
    cache_dir: PathBuf,
    /// The engine, or the reason why it could not be built.
    linked: OnceLock<Result<LinkedEngine, String>>,
}

/// A Wasmtime engine, held by a linker that has all of the host's imports.
struct LinkedEngine {
    linker: Linker<Guest>,
    ticker: Arc<Ticker>,
    /// `None` if the cache folder is not usable. Each process then compiles for itself.
    cache: Option<CompileCache>,
}

impl Runtime {
    pub fn new(cache_dir: PathBuf) -> Self {
        Self { cache_dir, linked: OnceLock::new() }
    }

    /// Compiles a component and checks its imports and exports. This blocks the thread.
    pub fn compile(&self, wasm: &[u8]) -> anyhow::Result<CompiledAdapter> {
        self.link(&self.component(wasm)?)
    }

    /// Compiles a component, or loads it from the cache. This blocks the thread.
    fn component(&self, wasm: &[u8]) -> anyhow::Result<Component> {
        let LinkedEngine { linker, cache, .. } = self.linked()?;
        let engine = linker.engine();
        // Each compilation gets its own threads. On a shared pool, one large plugin would hold up
        // all
        // others.
        let threads = rayon::ThreadPoolBuilder::new().build()?;
        Ok(threads.install(|| match cache {
            Some(cache) => cache.component(engine, wasm),
            None => Component::from_binary(engine, wasm),
        })?)
    }

    /// Links a component to the host's imports. Fails if it imports something that the host lacks,
    /// or
    /// lacks one of an adapter's exports.
    fn link(&self, component: &Component) -> anyhow::Result<CompiledAdapter> {
        let LinkedEngine { linker, ticker, .. } = self.linked()?;
        Ok(CompiledAdapter {
            pre: AdapterPre::new(linker.instantiate_pre(component)?)?,
            ticker: ticker.clone(),
        })
    }

    /// Returns the engine, building it on first use. If that failed, every call fails.
    fn linked(&self) -> anyhow::Result<&LinkedEngine> {
        let linked = self.linked.get_or_init(|| {
            LinkedEngine::new(&self.cache_dir).map_err(|error| format!("{error:#}"))
        });
        linked.as_ref().map_err(|error| anyhow!("the wasm runtime did not start: {error}"))
    }
}

impl LinkedEngine {
    /// Builds the engine, links WASI and the adapter imports, and starts the ticker's thread.
    fn new(cache_dir: &Path) -> anyhow::Result<Self> {
        let cache = CompileCache::open(cache_dir).ok();
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            // The default reserves 4 GiB for each memory. That would rule out a thousand calls at
            // once, and
            // systems that limit the address space.
            .memory_reservation(16 * MIB as u64)
            .memory_reservation_for_growth(64 * MIB as u64)
            .memory_guard_size(64 * 1024)
            .wasm_backtrace_max_frames(None)
            .generate_address_map(false);
        let engine = Engine::new(&config)?;

        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        Adapter::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        Ok(Self { linker, ticker: Ticker::start(engine)?, cache })
    }
}
