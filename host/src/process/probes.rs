//! Caches the output of a provider's probes, which are fixed commands such as a check of the login.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::child::Output;
use crate::failure::Failure;

/// How long an output is cached. This is short enough to notice an upgrade of the program.
const CACHE_TTL: Duration = Duration::from_secs(600);

/// The last successful output of each probe and when it ran, by the probe's name.
#[derive(Default)]
pub struct ProbeCache(Mutex<HashMap<String, (Instant, Output)>>);

impl ProbeCache {
    /// Returns the cached output of the probe `name` if it is recent, and otherwise awaits `run`.
    ///
    /// The lock is held while a probe runs, so a burst of calls starts each probe once. Only an
    /// exit code of 0 is cached, since the user may log in at any moment.
    pub(super) async fn get_or_run(
        &self,
        name: &str,
        run: impl Future<Output = Result<Output, Failure>>,
    ) -> Result<Output, Failure> {
        let mut cache = self.0.lock().await;
        if let Some((_, output)) = cache.get(name).filter(|(at, _)| at.elapsed() < CACHE_TTL) {
            return Ok(output.clone());
        }

        let output = run.await?;
        if output.exit_code == Some(0) {
            cache.insert(name.to_owned(), (Instant::now(), output.clone()));
        }
        Ok(output)
    }
}

impl fmt::Debug for ProbeCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ProbeCache")
    }
}
