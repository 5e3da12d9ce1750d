//! Removes a call's scratch folder on Windows, which has no supervisor to do that.
//!
//! Windows removes no folder that a process is working in, and a killed process takes a moment to end.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

const TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// The number of folders that have yet to be removed.
static PENDING: AtomicUsize = AtomicUsize::new(0);

/// A guard that removes a folder, in the background, when it is dropped.
pub struct Removal(PathBuf);

impl Removal {
    /// Returns the guard for `folder`, which counts as pending until it has been removed.
    pub fn new(folder: PathBuf) -> Self {
        PENDING.fetch_add(1, Ordering::SeqCst);
        Self(folder)
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        // This may run on the one thread that serves all calls, so another thread does the waiting.
        // If none can be started, the folder is left to the system's own cleaning.
        let started = thread::Builder::new().spawn(move || {
            retry_until(|| fs::remove_dir_all(&folder).is_ok() || !folder.exists());
            PENDING.fetch_sub(1, Ordering::SeqCst);
        });
        if started.is_err() {
            PENDING.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

/// Waits, up to the timeout, for the removals that other threads have yet to finish.
pub fn wait_for_all() {
    retry_until(|| PENDING.load(Ordering::SeqCst) == 0);
}

/// Calls `is_done` again and again until it returns true or the timeout has passed.
fn retry_until(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < TIMEOUT {
        thread::sleep(RETRY_INTERVAL);
    }
}
