//! Turns what a CLI printed, and how it exited, into a `Failure` with the right kind and a fix.
//!
//! CLIs rarely give a status or an error code, so the kind mostly follows from the wording. Each
//! list of phrases here is separated by `|`.

use brainstorm_sdk::FailureKind::{
    Auth, BadRequest, Empty, Network, Other, Quota, RateLimit, Timeout, TooLong, UnknownModel,
};
use brainstorm_sdk::process::Output;
use brainstorm_sdk::wire::errors::{classify, excerpt};
use brainstorm_sdk::{Failure, FailureKind};

use crate::Cli;

/// How much of the end of a program's output a failure quotes.
const TAIL_BYTES: usize = 560;

/// Phrases for an exhausted plan. That error has the same status as a rate limit, so these phrases
/// decide before any status.
const QUOTA_WORDS: &str = "usage limit|hit your limit|limit reached ∙|out of credit|credit balance|quota|insufficient balance";

/// The phrases that show each kind of failure, for errors that a CLI reports with no status.
const KIND_WORDS: &[(FailureKind, &str)] = &[
    (
        Auth,
        "not logged in|not signed in|log in|login|sign in|unauthorized|unauthenticated|\
         not authenticated|authentication|no auth|auth method|api key|api_key|refresh token",
    ),
    (TooLong, "too long|context window|exceeds the maximum length"),
    (
        UnknownModel,
        "unknown model|invalid model|model not found|cannot use this model|no such model",
    ),
    (RateLimit, "rate limit|too many requests"),
    (
        Network,
        "connection|econn|enotfound|fetch failed|unable to connect|error sending request|\
         stream disconnected",
    ),
    (Timeout, "timed out"),
];
/// Phrases with which a program refuses one of its command-line flags.
const FLAG_WORDS: &str =
    "unknown option|unexpected argument|unknown argument|flag provided but not";
/// Phrases with which a program reports a write that the sandbox denied.
const DENIED_WORDS: &str = "permission denied|operation not permitted|read-only file system";
const DENIED_FIX: &str = "If the sandbox denied a write, add the folder to the provider's \
    `writable`. Python's multiprocessing needs /dev/shm there.";

impl Cli {
    /// Converts an error `message` from the program, and its HTTP `status` if known, to a failure
    /// that names the program and suggests a fix.
    ///
    /// The host never retries the failure, since the program has done its own retries.
    pub fn failure(&self, status: Option<u16>, message: &str) -> Failure {
        let lower = message.to_lowercase();
        let mentions = |list: &str| list.split('|').any(|phrase| lower.contains(phrase));
        let status = status.or_else(|| status_in(message));

        let mut failure = classify(status, message, &self.options);
        if mentions(QUOTA_WORDS) && matches!(failure.kind, RateLimit | BadRequest | Auth | Other) {
            failure.kind = Quota;
        } else if status.is_none() && failure.kind == Other && !mentions(FLAG_WORDS) {
            let worded = KIND_WORDS.iter().find(|(_, phrases)| mentions(phrases));
            failure.kind = worded.map_or(Other, |(kind, _)| *kind);
        }

        let fix = match failure.kind {
            _ if status.is_none() && mentions(DENIED_WORDS) => DENIED_FIX,
            Auth => self.options["login_hint"].as_str().unwrap_or("Log in with the CLI itself."),
            Other if mentions(FLAG_WORDS) => "Upgrade the CLI, or check the provider's arguments.",
            _ => "",
        };
        let cause = failure.message.trim_end_matches('.');
        failure.message = format!("{}: {cause}. {fix}", self.name()).trim_end().to_owned();
        failure.never_retry()
    }

    /// Fails unless the program exited with 0. The failure quotes the end of stderr, or of stdout
    /// if stderr is blank.
    pub fn check_exit(&self, output: &Output) -> Result<(), Failure> {
        let ending = match output.exit_code {
            Some(0) => return Ok(()),
            Some(code) => format!("exited with code {code}"),
            None => "was ended by a signal".to_owned(),
        };

        let mut printed = tail(&output.stderr);
        if printed.is_empty() {
            printed = tail(&output.stdout);
        }
        let message = if printed.is_empty() {
            format!("{ending}, and printed nothing")
        } else {
            format!("{ending}: {printed}")
        };
        Err(self.failure(None, &message))
    }

    /// Returns the failure for a program that exited with 0 but gave no answer. It quotes the end
    /// of stderr, which often has the reason.
    pub fn empty_answer(&self, output: &Output) -> Failure {
        let stderr = tail(&output.stderr);
        let reason =
            if stderr.is_empty() { String::new() } else { format!(" It printed: {stderr}") };
        Failure::new(Empty, format!("{} gave an empty answer.{reason}", self.name()))
    }
}

/// Finds an HTTP error status in `message`, such as the 429 of "last status: 429". The number must
/// follow a word that marks it as a status, so that a port or a line number is not taken for one.
pub fn status_in(message: &str) -> Option<u16> {
    const MARKERS: [&str; 6] = ["status", "error", "code", "http", "unauthorized", "forbidden"];
    let message = message.to_ascii_lowercase();
    let words: Vec<_> = message
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.windows(2).find_map(|pair| {
        let status = pair[1].parse().ok().filter(|status| (400..600).contains(status))?;
        MARKERS.contains(&pair[0]).then_some(status)
    })
}

/// Joins the last lines of an output into one line, without any stack frames. It takes as many
/// lines as fit in `TAIL_BYTES`, and at least one unless the output is blank.
fn tail(printed: &str) -> String {
    let mut kept = Vec::new();
    let mut bytes_left = TAIL_BYTES;
    for line in printed.lines().rev() {
        let is_stack_frame = line.starts_with("    at ");
        let line = line.trim();
        if is_stack_frame || line.is_empty() {
            continue;
        }
        if line.len() > bytes_left && !kept.is_empty() {
            break;
        }
        bytes_left = bytes_left.saturating_sub(line.len());
        kept.push(line);
    }
    kept.reverse();
    excerpt(&kept.join(" "))
}

#[cfg(test)]
mod tests {
    use brainstorm_sdk::json;

    use super::*;

    #[test]
    fn the_kind_follows_from_a_status_or_the_wording() {
        let cli = Cli { options: json!({}) };
        for (message, kind) in [
            ("unexpected status 401 Unauthorized: bad token", Auth),
            ("Not logged in · Please run /login", Auth),
            ("exceeded retry limit, last status: 429 Too Many Requests", RateLimit),
            ("stream disconnected: Request too large: Limit 30000, Requested 45000", TooLong),
            ("Rate limit reached: Limit 30000, Used 28000, Requested 4000", RateLimit),
            ("status 429: You've hit your usage limit", Quota),
            ("unexpected status 404 Not Found: no model x", UnknownModel),
            ("connect ECONNREFUSED 127.0.0.1:443", Network),
            ("panic in main.go:401", Other),
            ("error: unknown option '--login-less'", Other),
        ] {
            assert_eq!(cli.failure(None, message).kind, kind, "{message}");
        }
    }
}
