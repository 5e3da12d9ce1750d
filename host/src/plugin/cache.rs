//! Caches compiled components on disk, each with a checksum.
//!
//! Wasmtime's own cache is not used because it has no checksum, and would run a damaged entry as
//! machine code.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::atomic;
use crate::config::file::sha256;

/// Storing an entry removes those older than this, so that entries of old versions don't pile up.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A folder of compiled components. Each file holds the machine code, followed by its checksum.
pub struct CompileCache {
    folder: PathBuf,
}

impl CompileCache {
    /// Opens the cache in `folder`, creating it if needed. Entries are loaded as native code, so on
    /// Unix the folder is made private, and this fails if another user owns it.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let entries = folder.join("compiled");
        for folder in [folder, &entries] {
            fs::create_dir_all(folder)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, PermissionsExt};
                let is_ours = folder.metadata()?.uid() == rustix::process::geteuid().as_raw();
                anyhow::ensure!(is_ours, "another user owns the cache");
                fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
            }
        }
        Ok(Self { folder: entries })
    }

    /// Returns the component for `wasm`: from the cache if a compatible engine has compiled it
    /// before,
    /// or else by compiling and storing it.
    pub fn component(&self, engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        let name = format!("{}-{:016x}", sha256(wasm), compiler.finish());
        if let Some(component) = self.load(engine, &name) {
            return Ok(component);
        }

        let component = Component::from_binary(engine, wasm)?;
        // If storing fails, the next process only has to compile again.
        let _ = self.store(&name, component.serialize()?);
        Ok(component)
    }

    /// Loads the entry called `name`. Returns `None` if it is missing or damaged.
    fn load(&self, engine: &Engine, name: &str) -> Option<Component> {
        let entry = fs::read(self.folder.join(name)).ok()?;
        let (code, stored) = entry.split_last_chunk()?;
        if *stored != checksum(name, code) {
            return None;
        }
        // SAFETY: the folder is private, and the checksum shows that `store` wrote these bytes.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    /// Writes `code` and its checksum as the entry called `name`, after removing old entries.
    fn store(&self, name: &str, mut code: Vec<u8>) -> std::io::Result<()> {
        for file in fs::read_dir(&self.folder)?.flatten() {
            let written = file.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
                let _ = fs::remove_file(file.path());
            }
        }
        code.extend(checksum(name, &code));
        atomic::write(&self.folder.join(name), &code)
    }
}

/// Returns the SHA-256 of an entry's name and code. It covers the name so that one component's
/// entry cannot pass for another's.
fn checksum(name: &str, code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(code).finalize().into()
}
