//! The product's limits on sizes, counts and times. docs/reference/limits.md lists them for users.
//!
//! This module only states the limits. It reads no settings, and other modules enforce them.

use std::time::Duration;

pub use brainstorm_core::limits::*;

/// The largest reply from a provider, or output from a CLI.
pub const WIRE_BYTES: usize = 32 * MIB;
/// The most unfinished sessions at once, and also the most running MCP jobs.
pub const OPEN_SESSIONS: usize = 10_000;
/// The memory that all unfinished sessions may hold together.
pub const OPEN_BYTES: usize = 256 * MIB;
/// The largest MCP message. It leaves room for the largest input with JSON's escapes, since an
/// input must arrive whole for the error to state its size.
pub const MESSAGE_BYTES: usize = 8 * INPUT_BYTES;
/// The deepest nesting of arrays and objects in a tool's arguments.
pub const NESTING: usize = 64;
/// How long to wait for the lock that another server holds while it writes a saved session.
pub const LOCK_TIME: Duration = Duration::from_secs(5);
/// The memory for finished results, which are cached for paging and follow-ups.
pub const KEPT_BYTES: usize = 64 * MIB;
/// The most requests to providers at once.
pub const REQUESTS_IN_FLIGHT: usize = 1024;
/// The largest tool result that is sent in one page. Editors start to truncate results above it.
pub const RESULT_BYTES: usize = 40 * KB;
/// The most cases in one audition.
pub const AUDITION_CASES: usize = 300;
/// The largest config file.
pub const CONFIG_BYTES: usize = MIB;
/// The timeout for a key command or a cloud's login to produce a credential.
pub const CREDENTIAL_TIME: Duration = Duration::from_secs(30);
/// The most that a key command may print.
pub const KEY_BYTES: usize = 16 * KB;
/// The largest reply from a cloud's login endpoint.
pub const LOGIN_REPLY_BYTES: usize = MIB;

/// The largest plugin file.
pub const PLUGIN_FILE_BYTES: usize = 64 * MIB;
/// The largest plugin that a tool's caller may name before it is approved. The limit is lower
/// because such a plugin is compiled, to read its manifest, before anyone approves it.
pub const UNAPPROVED_PLUGIN_BYTES: usize = 4 * MIB;
/// The timeout for a whole download.
pub const DOWNLOAD_TIME: Duration = Duration::from_secs(600);
/// How long a download may go without receiving anything.
pub const DOWNLOAD_SILENCE: Duration = Duration::from_secs(30);
/// The largest sample reply for `plugin check --sample`.
pub const SAMPLE_BYTES: usize = MIB;
/// How many more calls an adapter may ask for in one turn, to send a changed request.
pub const WORKAROUNDS: usize = 3;
/// The memory of one instance of an adapter, which is the WebAssembly guest.
pub const GUEST_MEMORY_BYTES: usize = 256 * MIB;
/// The CPU time of one call to an adapter.
pub const GUEST_CPU: Duration = Duration::from_secs(5);
/// The most HTTP requests in one call to an adapter.
pub const GUEST_REQUESTS: u32 = 4;
/// The most processes started in one call to an adapter.
pub const GUEST_SPAWNS: u32 = 1;
/// The total size of the keys and values that an adapter may store as notes.
pub const GUEST_NOTES_BYTES: usize = 1024;
/// The largest memo that an adapter may store with one answer. It holds over 100,000 tokens of
/// reasoning.
pub const MEMO_BYTES: usize = MIB;

/// How long a tool call may wait by default. Many clients, and most proxies, give up after a
/// minute.
const DEFAULT_WAIT: Duration = Duration::from_secs(50);
/// The clients that are known to wait longer: a prefix of the client's name, and a number of
/// seconds that is safely under its timeout.
const PATIENT_CLIENTS: &[(&str, u64)] =
    &[("claude-code", 900), ("codex", 240), ("gemini-cli", 540)];

/// Returns how long a tool call may keep the MCP client named `client` waiting before it replies
/// `running`.
///
/// A remote client always gets the default, since the clients' timeouts were measured on stdio
/// and a proxy in between may have a shorter one.
pub fn wait_limit_for(client: &str, is_remote: bool) -> Duration {
    if is_remote {
        return DEFAULT_WAIT;
    }
    let known = PATIENT_CLIENTS.iter().find(|(prefix, _)| client.starts_with(prefix));
    known.map_or(DEFAULT_WAIT, |(_, seconds)| Duration::from_secs(*seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_local_client_is_kept_waiting_past_a_minute() {
        assert_eq!(wait_limit_for("codex-mcp-client", false), Duration::from_secs(240));
        assert_eq!(wait_limit_for("codex-mcp-client", true), DEFAULT_WAIT);
        assert_eq!(wait_limit_for("claude-ai", false), DEFAULT_WAIT);
    }
}
