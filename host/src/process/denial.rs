//! Telling the user when a CLI has failed because the sandbox denied it a read.
//!
//! The kernel doesn't tell us what it denied, so this goes by what the program printed.

use std::path::{Path, PathBuf};

use super::sandbox::Limits;
use super::template::quote;
use crate::failure::{Failure, FailureKind};

/// How programs report a file that they may not open, or code that they could not load.
const DENIED_WORDS: &str = "permission denied|eacces|operation not permitted|eperm|\
    cannot open shared object|library not loaded|cannot find module|cannot find package|\
    no module named";
/// In a view made of mounts a hidden file is missing. These count only with a path that exists.
const MISSING_WORDS: &str = "no such file|enoent|not found";
/// The end of a program's output holds its reason for failing.
const MOST_LINES: usize = 200;
const MOST_PATHS_IN_A_LINE: usize = 16;

/// Adds the cause and the fix to `failure`, if it or `stderr` points to a denied read.
pub fn explain(mut failure: Failure, stderr: &str, limits: &Limits) -> Failure {
    let lines = || failure.message.lines().chain(stderr.lines().rev().take(MOST_LINES));
    let mut suspects = lines().filter(|line| says(line, DENIED_WORDS) || says(line, MISSING_WORDS));
    let denied = suspects.find_map(|line| denied_path(line, limits));
    drop(suspects);
    let advice = match &denied {
        Some(path) => format!(
            "The sandbox denied it a read of {}. If the CLI needs that, add it to the provider's \
             `readable`.",
            quote(&path.to_string_lossy())
        ),
        None if lines().any(|line| says(line, DENIED_WORDS)) => {
            "If the sandbox denied a read, add the path to the provider's `readable`. \
             `brainstorm doctor` shows what the CLI can read."
                .to_owned()
        }
        None => return failure,
    };
    if denied.is_some() && matches!(failure.kind, FailureKind::Other | FailureKind::Empty) {
        failure.kind = FailureKind::Denied;
    }
    failure.message = format!("{}. {advice}", failure.message.trim_end_matches('.'));
    failure
}

/// Whether a denied read could be the cause. It is not where the vendor's service gave the error.
pub fn may_explain(failure: &Failure) -> bool {
    use FailureKind::{Auth, BadReply, Empty, Network, Other};
    failure.status.is_none() && matches!(failure.kind, Auth | BadReply | Empty | Network | Other)
}

fn says(line: &str, phrases: &str) -> bool {
    let line = line.to_lowercase();
    phrases.split('|').any(|phrase| line.contains(phrase))
}

/// The real path of a file that the line names, that exists, and that the child may not read.
fn denied_path(line: &str, limits: &Limits) -> Option<PathBuf> {
    // A path with spaces in it stands between quotes or colons.
    let delimited = line.split(['\'', '"', '`', '‘', '’', ':']).map(str::trim);
    let words = line.split_whitespace().map(|word| word.trim_matches(|c| ":;,.()[]".contains(c)));
    let paths = delimited.chain(words).filter(|text| text.starts_with('/') && text.len() > 1);
    let real = paths.take(MOST_PATHS_IN_A_LINE).filter_map(|it| Path::new(it).canonicalize().ok());
    real.into_iter().find(|path| !limits.may_read(path))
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
        let limits = Limits { home, readable: [open.clone()].into(), ..Limits::default() };
        for (printed, expected) in [
            ("cat: 'HIDDEN': Permission denied", Advice::NamesThePath),
            ("OPEN: 2: HIDDEN: Permission denied", Advice::NamesThePath),
            ("Error: EACCES: permission denied, open 'HIDDEN'", Advice::NamesThePath),
            ("PermissionError: [Errno 1] Operation not permitted: 'HIDDEN'", Advice::NamesThePath),
            ("cat: HIDDEN: No such file or directory", Advice::NamesThePath),
            ("libx.so: cannot open shared object file", Advice::NamesTheSetting),
            ("ModuleNotFoundError: No module named 'helper'", Advice::NamesTheSetting),
            ("OPEN could not be started: Permission denied", Advice::NamesTheSetting),
            ("cat: /no/such/path: No such file or directory", Advice::None),
            ("loaded HIDDEN\ndisk is full", Advice::None),
        ] {
            let stderr = printed.replace("HIDDEN", hidden.to_str().unwrap());
            let stderr = stderr.replace("OPEN", open.to_str().unwrap());
            let failure = explain(Failure::new(FailureKind::Other, "It failed."), &stderr, &limits);
            let advice = if failure.message.contains("my notes") {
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
