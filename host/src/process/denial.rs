//! Tells the user when a CLI has failed because the sandbox denied it a read.
//!
//! The kernel doesn't tell us what it denied, so this file goes by what the program printed.

use std::path::PathBuf;

use super::find_program;
use super::sandbox::Limits;
use super::template::quote;
use crate::config::Env;
use crate::failure::{Failure, FailureKind};

/// Phrases, separated by `|`, with which programs report a file that they may not open or code that
/// they could not load.
const DENIED_WORDS: &str = "permission denied|eacces|operation not permitted|eperm|\
    cannot open shared object|library not loaded|cannot find module|cannot find package|\
    no module named";
/// Phrases with which programs report a missing file. In a mount namespace, a hidden file looks
/// missing. These phrases count only beside a path that really exists.
const MISSING_WORDS: &str = "no such file|enoent|not found";
/// How many lines at the end of stderr are searched. That is where a program says why it failed.
const MAX_LINES: usize = 200;
const MAX_NAMES_PER_LINE: usize = 64;
/// The start of the advice that built-in adapters append to a failure. The text from here on is not
/// the program's, so it is not searched.
const ADAPTERS_ADVICE: &str = "If the sandbox denied a write";

/// Returns `failure` with advice added, if its message or `stderr` points to a denied read.
///
/// If an error line names a file that exists and that `limits` don't let the CLI read, the advice
/// names that file. If the lines only speak of a denial, the advice is general. `variables` give
/// the PATH on which the program looked for other programs.
pub fn explain(mut failure: Failure, stderr: &str, limits: &Limits, variables: &Env) -> Failure {
    let reported = failure.message.split(ADAPTERS_ADVICE).next().unwrap_or_default();
    let lines: Vec<_> = reported.lines().chain(stderr.lines().rev().take(MAX_LINES)).collect();
    let error_lines = lines
        .iter()
        .filter(|line| contains_any(line, DENIED_WORDS) || contains_any(line, MISSING_WORDS));
    let mut named = error_lines.flat_map(|line| files_named(line, variables));

    if let Some(path) = named.find(|path| !limits.may_read(path)) {
        failure.message = format!(
            "{}. The sandbox denied it a read of {}. If the CLI needs that, add it to the \
             provider's `readable`, or to `writable` if it writes there.",
            reported.trim_end_matches(['.', ' ']),
            quote(&path.to_string_lossy())
        );
        if matches!(failure.kind, FailureKind::Other | FailureKind::Empty) {
            failure.kind = FailureKind::Denied;
        }
    } else if lines.iter().any(|line| contains_any(line, DENIED_WORDS)) {
        failure.message = format!(
            "{}. If the sandbox denied a read, add the path to the provider's `readable`. \
             `brainstorm doctor` shows what the CLI can read.",
            failure.message.trim_end_matches('.')
        );
    }
    failure
}

/// Returns true if a denied read could have caused `failure`. A failure with an HTTP status came
/// from the vendor's service, so it never qualifies.
pub fn may_explain(failure: &Failure) -> bool {
    use FailureKind::{Auth, BadReply, Empty, Network, Other};
    failure.status.is_none() && matches!(failure.kind, Auth | BadReply | Empty | Network | Other)
}

/// Returns true if `line`, in any case, contains one of the `|`-separated lowercase `phrases`.
fn contains_any(line: &str, phrases: &str) -> bool {
    let line = line.to_lowercase();
    phrases.split('|').any(|phrase| line.contains(phrase))
}

/// Returns the real paths of the existing files that an error line names, either by an absolute
/// path or by the name of a program on the PATH in `variables`.
fn files_named(line: &str, variables: &Env) -> Vec<PathBuf> {
    // A path with spaces in it stands between quotes or colons, and so does a program's bare name.
    let delimited = line.split(['\'', '"', '`', '‘', '’', ':']).map(str::trim);
    let words =
        line.split([' ', '(', ')', '[', ']', ',', ';']).filter(|word| word.starts_with('/'));
    let names = delimited.chain(words.map(|word| word.trim_end_matches([':', '.'])));

    let locate = |name: &str| match name {
        "" | "/" => None,
        _ if name.starts_with('/') => Some(PathBuf::from(name)),
        _ if name.contains(['/', ' ']) => None,
        _ => find_program(name, variables),
    };
    let paths = names.take(MAX_NAMES_PER_LINE).filter_map(locate);
    paths.filter_map(|path| path.canonicalize().ok()).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Advice {
        NamesThePath,
        NamesTheSetting,
        None,
    }

    #[test]
    fn a_denied_read_is_recognised_in_the_words_of_each_runtime() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let hidden = home.join("my notes");
        let open = home.join("open");
        for file in [&hidden, &open] {
            std::fs::write(file, "").unwrap();
        }
        let limits =
            Limits { home: home.clone(), readable: [open.clone()].into(), ..Limits::default() };
        for (printed, expected) in [
            ("cat: 'HIDDEN': Permission denied", Advice::NamesThePath),
            ("OPEN: 2: HIDDEN: Permission denied", Advice::NamesThePath),
            ("Error: EACCES: permission denied, open 'HIDDEN'", Advice::NamesThePath),
            ("PermissionError: [Errno 1] Operation not permitted: 'HIDDEN'", Advice::NamesThePath),
            ("cat: HIDDEN: No such file or directory", Advice::NamesThePath),
            ("Permission denied:calling fopen(HOME, rb)", Advice::NamesThePath),
            ("libx.so: cannot open shared object file", Advice::NamesTheSetting),
            ("ModuleNotFoundError: No module named 'helper'", Advice::NamesTheSetting),
            ("OPEN could not be started: Permission denied", Advice::NamesTheSetting),
            ("cat: /no/such/path: No such file or directory", Advice::None),
            ("loaded HIDDEN\ndisk is full", Advice::None),
        ] {
            let stderr = printed.replace("HIDDEN", hidden.to_str().unwrap());
            let stderr = stderr.replace("OPEN", open.to_str().unwrap());
            let stderr = stderr.replace("HOME", home.to_str().unwrap());
            let failure = explain(
                Failure::new(FailureKind::Other, "It failed."),
                &stderr,
                &limits,
                &Env::default(),
            );
            let advice = if failure.message.contains(home.to_str().unwrap()) {
                Advice::NamesThePath
            } else if failure.message.contains("`readable`") {
                Advice::NamesTheSetting
            } else {
                Advice::None
            };
            assert_eq!(advice, expected, "{printed}");
            assert_eq!(failure.kind == FailureKind::Denied, expected == Advice::NamesThePath);
        }
    }
}
