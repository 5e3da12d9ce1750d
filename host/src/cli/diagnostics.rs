//! Sets up the diagnostic log on stderr, which `BRAINSTORM_LOG` turns on. No event in it holds a
//! prompt or an answer.

use std::io;

use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::output::eprint;
use crate::config::Env;

const VARIABLE: &str = "BRAINSTORM_LOG";

/// Starts logging if `BRAINSTORM_LOG` is set. If its filter is invalid, or matches none of our
/// modules, this prints a warning instead.
pub fn start(env: &Env) {
    let Some(filter) = env.setting(VARIABLE) else { return };
    // Any lone word parses, as the name of a module, so a typo must be caught here.
    let matches_ours = |targets: &Targets| {
        targets.default_level().is_some() || targets.iter().any(|(name, _)| is_ours(name))
    };
    match filter.replace(' ', "").parse::<Targets>().ok().filter(matches_ours) {
        Some(targets) => tracing_subscriber::registry()
            .with(targets)
            // Other crates log whole messages and headers, so their events are always dropped.
            .with(filter_fn(|event| is_ours(event.target())))
            .with(tracing_subscriber::fmt::layer().with_writer(|| MaskedStderr))
            .init(),
        None => eprint(&format!(
            "warning: {VARIABLE} is `{filter}`, so nothing is logged. Set it to info, debug or a filter such as brainstorm::http=debug."
        )),
    }
}

/// Returns true if a log target is a module of one of our own crates.
fn is_ours(target: &str) -> bool {
    target.starts_with("brainstorm")
}

/// A writer to stderr that masks secrets. Each event arrives in one write, so no secret is split.
struct MaskedStderr;

impl io::Write for MaskedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        eprint(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
