//! Other people's clients, against the real binary. `.ci/steps/55-editors` installs them.

mod agents;
mod desk;
mod node;
mod plugin;

use brainstorm_testkit::Scratch;

/// Puts programs from `scripts/install-agent-clis` on the scratch's PATH.
fn link(scratch: &Scratch, programs: &[&str]) {
    let path = std::env::var_os("AGENT_CLIS_PATH").expect("AGENT_CLIS_PATH is set");
    for program in programs {
        let found = std::env::split_paths(&path).map(|it| it.join(program)).find(|it| it.exists());
        scratch.link(found.unwrap_or_else(|| panic!("{program} is not in AGENT_CLIS_PATH")));
    }
}
