use brainstorm_sdk::FailureKind::{
    Auth, BadRequest, Empty, Network, Other, Quota, RateLimit, Timeout, TooLong, UnknownModel,
};
use brainstorm_sdk::process::Output;
use brainstorm_sdk::wire::errors::{classify, excerpt};
use brainstorm_sdk::{Failure, FailureKind};

use crate::Cli;

const TAIL_BYTES: usize = 560;

/// A plan's limit comes with the status of a passing one, so these decide before any status.
const QUOTA_WORDS: &str = "usage limit|hit your limit|limit reached ∙|out of credit|credit balance|quota|insufficient balance";

/// For failures that a CLI reports with no status.
const WORDS: &[(FailureKind, &str)] = &[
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
const FLAG_WORDS: &str =
    "unknown option|unexpected argument|unknown argument|flag provided but not";
/// How a program reports a write that the sandbox denied.
const DENIED_WORDS: &str = "permission denied|operation not permitted|read-only file system";
const DENIED_FIX: &str = "If the sandbox denied a write, add the folder to the provider's \
    `writable`. Python's multiprocessing needs /dev/shm there.";

impl Cli {
    /// The failure that the program reported in these words. It has done its own retries.
    pub fn failure(&self, status: Option<u16>, words: &str) -> Failure {
        let lower = words.to_lowercase();
        let says = |list: &str| list.split('|').any(|phrase| lower.contains(phrase));
        let status = status.or_else(|| status_in(words));
        let mut failure = classify(status, words, &self.options);
        if says(QUOTA_WORDS) && matches!(failure.kind, RateLimit | BadRequest | Auth | Other) {
            failure.kind = Quota;
        } else if status.is_none() && failure.kind == Other && !says(FLAG_WORDS) {
            failure.kind = WORDS.iter().find(|(_, list)| says(list)).map_or(Other, |row| row.0);
        }
        let fix = match failure.kind {
            _ if status.is_none() && says(DENIED_WORDS) => DENIED_FIX,
            Auth => self.options["login_hint"].as_str().unwrap_or("Log in with the CLI itself."),
            Other if says(FLAG_WORDS) => "Upgrade the CLI, or check the provider's arguments.",
            _ => "",
        };
        let cause = failure.message.trim_end_matches('.');
        failure.message = format!("{}: {cause}. {fix}", self.name()).trim_end().to_owned();
        failure.never_retry()
    }

    /// Fails unless the program exited with 0.
    pub fn check_exit(&self, output: &Output) -> Result<(), Failure> {
        let ending = match output.exit_code {
            Some(0) => return Ok(()),
            Some(code) => format!("exited with code {code}"),
            None => "was ended by a signal".to_owned(),
        };
        let printed = [&output.stderr, &output.stdout].map(|text| tail(text));
        Err(match printed.iter().find(|words| !words.is_empty()) {
            Some(words) => self.failure(None, &format!("{ending}: {words}")),
            None => self.failure(None, &format!("{ending}, and printed nothing")),
        })
    }

    /// The program ended well and gave no answer. The reason is often on stderr.
    pub fn empty(&self, output: &Output) -> Failure {
        let reason = match tail(&output.stderr) {
            words if words.is_empty() => words,
            words => format!(" It printed: {words}"),
        };
        Failure::new(Empty, format!("{} gave an empty answer.{reason}", self.name()))
    }
}

/// An HTTP error status that is written as one, unlike a port or a line number.
pub fn status_in(words: &str) -> Option<u16> {
    const BEFORE: &str = "status error code http unauthorized forbidden";
    let words = words.to_ascii_lowercase();
    let tokens: Vec<_> =
        words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    tokens.windows(2).find_map(|pair| {
        let status = pair[1].parse().ok().filter(|status| (400..600).contains(status))?;
        BEFORE.split(' ').any(|word| word == pair[0]).then_some(status)
    })
}

/// The last words of an output, on one line and without stack frames.
fn tail(printed: &str) -> String {
    let mut kept = Vec::new();
    let mut room = TAIL_BYTES;
    for line in printed.lines().rev().filter(|line| !line.starts_with("    at ")).map(str::trim) {
        if line.len() > room && !kept.is_empty() {
            break;
        }
        room = room.saturating_sub(line.len());
        kept.extend(Some(line).filter(|line| !line.is_empty()));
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
        for (words, kind) in [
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
            assert_eq!(cli.failure(None, words).kind, kind, "{words}");
        }
    }
}
