//! Builds a change from a diff or code that the caller gave as text. Nothing is read from git but
//! attributes, so each file is judged by what the text shows of it.

use std::borrow::Cow;

use anyhow::{bail, ensure};
use brainstorm_core::Admitted;
use brainstorm_core::change::diff::{self, FileSpan};
use brainstorm_core::change::hunks::{self, Sign};
use brainstorm_core::change::{Change, ChangedFile, Reason, Secret};
use brainstorm_core::limits;
use brainstorm_core::text::long_digest;
use regex_lite::Regex;

use super::given_rules::GivenDiffRules;
use super::{NothingToReview, loose_diff};
use crate::Repository;
use crate::admit::{self, Candidate, Contents, Policy};
use crate::notes::Notes;

/// What a note calls the text that belongs to no file.
const BETWEEN_FILES: &str = "the text given";
/// How the id of an empty file starts, under SHA-1 and SHA-256.
const EMPTY_FILE_IDS: [&str; 2] = ["e69de29", "473a0f4"];

/// Splits a caller's diff or code into files, gives each its fate under `policy`, and masks all the
/// text. `repository` is the one that the caller is in, if any, and supplies git filters.
///
/// Fails if the text is empty or too large, has a commit message with no diff, or has no file that
/// `paths` matches.
pub fn given_change(
    text: &str,
    policy: &Policy,
    repository: Option<&Repository>,
) -> anyhow::Result<Change> {
    limits::check_input(text.len())?;
    let text = &with_plain_line_ends(&without_colors(text.trim_start_matches('\u{feff}')));
    ensure!(!text.trim().is_empty(), NothingToReview(Vec::new()));

    // Each file's span comes with whether its format is a loose one, such as an indented diff.
    let numbered = diff::parse(text);
    let loose = loose_diff::parse(text, &numbered).into_iter().map(|span| (span, true));
    let mut spans: Vec<_> = numbered.into_iter().map(|span| (span, false)).chain(loose).collect();
    spans.sort_by_key(|(file, _)| file.span.start);

    let rules = GivenDiffRules::new(text, spans.iter().map(|(file, _)| file), policy, repository)?;
    let mut change = Change::default();
    let mut notes = Notes::default();
    let is_committed = starts_with_commit(text);
    let mut done = 0;
    for (span, is_loose) in &spans {
        let (file, secret) = admit_file(text, span, *is_loose, &rules, &mut notes);
        let lead = notes.admit_text(BETWEEN_FILES, &text[done..span.span.start]);
        change.files.push(ChangedFile { lead, ..file });
        change.secrets.extend(secret);
        done = span.span.end;
    }
    change.rest = notes.admit_text(BETWEEN_FILES, &text[done..]);
    change.files.extend(only_named(text, policy));

    check_commits_have_diffs(&change, is_committed)?;
    check_paths(&change, policy)?;
    if !change.files.is_empty() && change.sent_files().next().is_none() {
        // A commit's message is not worth a review by itself.
        change.rest = Admitted::default();
        for file in &mut change.files {
            file.lead = Admitted::default();
        }
    }
    let has_secret_check = !change.files.is_empty();
    Ok(Change { notes: notes.into_lines(), has_secret_check, ..change })
}

/// Applies the policy and the secret check to the file at `span` in the diff `text`. Returns the
/// file, without the text that leads up to it, and the secrets that it adds. `is_loose` says that
/// its hunks are not in the unified format.
fn admit_file(
    text: &str,
    span: &FileSpan,
    is_loose: bool,
    rules: &GivenDiffRules,
    notes: &mut Notes,
) -> (ChangedFile, Option<Secret>) {
    let part = &text[span.span.clone()];
    // A loose diff has no header that could be told from its lines.
    let [old, new] = shown_sides(span, if is_loose { "" } else { part });
    let version = long_digest(&[part]);

    let has_hunks = !is_loose && hunks::lines(part).next().is_some();
    let marked = (!has_hunks).then(|| loose_diff::with_plain_marks(part));
    let secret = admit::given_secrets(&span.path, marked.as_deref().unwrap_or(part), &new);
    let secret = secret.filter(|_| !rules.commits_filtered(&span.path));
    let secret = secret.map(|secret| secret.with_fingerprint(&version));

    let candidate = Candidate {
        path: span.path.clone(),
        old_path: span.old_path.clone(),
        is_outside_git: new.is_absent(),
        is_on_disk: true,
        marks: rules.marks(&span.path),
        old_marks: span.old_path.as_deref().map(|old| rules.marks(old)).unwrap_or_default(),
    };
    let outcome = rules.policy_for(&candidate).given_file(&candidate, part, &old, &new);
    if outcome.was_masked {
        notes.masked(&candidate.path);
    }

    let is_last = text[span.span.end..].trim().is_empty();
    let gap = gap(part, is_last).filter(|_| !is_loose);
    // Whatever its own fate, a file in which the text breaks off may have had others after it.
    let reason = if is_last && gap == Some(Reason::CutOff) { gap } else { outcome.reason.or(gap) };

    let file = ChangedFile {
        version,
        reason,
        diff: outcome.diff,
        is_loose,
        path: candidate.path,
        old_path: candidate.old_path,
        ..ChangedFile::default()
    };
    (file, secret)
}

/// Returns the files that `diff -r` only names, in an "Only in" or "Binary files" line, each with
/// the reason why it is not read. The result is empty if `text` is not a comparison of folders.
fn only_named(text: &str, policy: &Policy) -> Vec<ChangedFile> {
    let path_in = |line: &str| {
        if let Some((folder, name)) =
            line.strip_prefix("Only in ").and_then(|rest| rest.split_once(": "))
        {
            return Some(format!("{folder}/{name}"));
        }
        let both = line.strip_prefix("Binary files ")?.strip_suffix(" differ")?;
        Some(both.split_once(" and ")?.1.to_owned())
    };
    let is_of_folders =
        text.lines().any(|line| line.starts_with("diff -") && !diff::starts_git_header(line))
            || text.lines().all(|line| path_in(line).is_some());
    if !is_of_folders {
        return Vec::new();
    }

    let whole = long_digest(&[text]);
    let file = |written: String| {
        let candidate =
            Candidate { path: diff::without_side(&written).into(), ..Candidate::default() };
        let shown = Contents::from_hidden_file(&candidate.path);
        let reason = policy.given_file(&candidate, "", &shown, &shown).reason;
        let version = long_digest(&[&written, &whole]);
        ChangedFile { path: candidate.path, reason, version, ..ChangedFile::default() }
    };
    text.lines().filter_map(path_in).map(file).collect()
}

/// Returns the old and the new contents of `file`, as far as its `part` of the diff shows them. The
/// text of a side is only its first lines, and is empty if no hunk starts at line 1.
fn shown_sides(file: &FileSpan, part: &str) -> [Contents; 2] {
    let header = part.split("\n@@").next().unwrap_or_default();
    let is_mode = |line: &&str| {
        ["index ", "new file mode ", "deleted file mode "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let is_submodule = header.lines().filter(is_mode).any(|line| line.ends_with(" 160000"));

    // `other` is the sign of the lines that this side lacks, and `absent` are the header lines
    // which say that the side does not exist.
    let side = |other: Sign, absent: [&str; 2]| {
        if absent.iter().any(|mark| header.contains(mark)) {
            return Contents::Absent;
        }
        if file.is_binary {
            return Contents::from_hidden_file(&file.path);
        }
        if is_submodule {
            return Contents::Submodule;
        }
        // What a file is can be told only from its first lines, so any others are left out.
        let lines = hunks::lines(part).filter(|line| line.sign != other).zip(1..);
        let start = lines.take_while(|(line, number)| {
            Some(*number) == if other == Sign::Added { line.old } else { line.new }
        });
        let start: String = start.flat_map(|(line, _)| [line.code, "\n"]).collect();
        Contents::new(&file.path, start.as_bytes())
    };
    let old = side(Sign::Added, ["\nnew file", "--- /dev/null"]);
    let new = side(Sign::Removed, ["\ndeleted file", "\n+++ /dev/null"]);
    [old, new]
}

/// Returns why one file's `part` of a diff does not show all that changed in it: it is a merge's
/// combined diff, or is cut off. Returns None if it is complete. `is_last` says that no text
/// follows the part.
fn gap(part: &str, is_last: bool) -> Option<Reason> {
    if part.starts_with("diff --cc ") || part.starts_with("diff --combined ") {
        return Some(Reason::CombinedDiff);
    }

    let are_short = hunks::are_short(part);
    let has = |line: &str| part.split("\n@@").next().is_some_and(|header| header.contains(line));
    // People and models miscount the lines of a hunk, but git, which writes an index line, does
    // not.
    let is_from_git = has("\nindex ");
    let is_cut = match are_short.last() {
        Some(last) => *last && is_last || is_from_git && are_short.contains(&true),
        None if has("\nBinary files ") || has("\nGIT binary patch") => false,
        // An empty file has no hunk, and nor has one that is only renamed or given another mode.
        None if has("\nnew file") || has("\ndeleted file") => {
            has("\n--- ") || is_from_git && !EMPTY_FILE_IDS.iter().any(|id| has(id))
        }
        None => {
            is_from_git
                || has("\n--- ")
                || !has("\nnew mode") && !has("\nrename to") && !has("\ncopy to")
        }
    };
    is_cut.then_some(Reason::CutOff)
}

/// Fails if the text has a merge commit's message with no diff after it, or starts with a commit
/// (`is_committed`) and has no file. `git show` and `git log -p` print no diff for a merge, and its
/// message must not pass for a review of it.
fn check_commits_have_diffs(change: &Change, is_committed: bool) -> anyhow::Result<()> {
    let leads = change.files.iter().map(|file| (&file.lead, true));
    for (text, has_diff_after) in leads.chain([(&change.rest, false)]) {
        let lines: Vec<_> = text.lines().collect();
        let commits =
            lines.iter().enumerate().filter_map(|(index, line)| Some((index, commit_in(line)?)));
        let mut commits = commits.peekable();
        while let Some((index, id)) = commits.next() {
            let is_merge = lines.get(index + 1).is_some_and(|line| line.starts_with("Merge: "))
                || lines[index].split_whitespace().nth(1) == Some("Merge");
            let has_diff = has_diff_after && commits.peek().is_none();
            if is_merge && !has_diff {
                bail!(
                    "The text has the message of the merge commit {id}, and git prints no diff for a \
                     merge. To review what it brings in, give the range `{id}^!`, or the output of \
                     `git show --first-parent`."
                );
            }
        }
    }
    ensure!(
        !is_committed || !change.files.is_empty(),
        "The text has a commit's message, and no diff. Give the output of `git show` or `git log -p`."
    );
    Ok(())
}

/// Returns the commit id if `line` starts a commit, in git's usual format or that of `--oneline`.
fn commit_in(line: &str) -> Option<&str> {
    line.strip_prefix("commit ").unwrap_or(line).split(' ').next().filter(|id| is_id(id))
}

fn is_id(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Fails if no pattern of `paths` matches a file of the diff. With no repository to look in, one
/// unmatched pattern among several can't be taken for a mistake.
fn check_paths(change: &Change, policy: &Policy) -> anyhow::Result<()> {
    let names: Vec<_> = change.files.iter().flat_map(ChangedFile::names).collect();
    let unmatched = policy.selection().unmatched(names.iter().copied());
    ensure!(
        names.is_empty()
            || unmatched.is_empty()
            || unmatched.len() < policy.selection().path_count(),
        "`paths` names `{}`, and no file in the diff matches that. Check its spelling.",
        unmatched.join("`, `")
    );
    Ok(())
}

/// Returns whether `text` starts as the output of `git show`, `git log` or `git format-patch` does.
fn starts_with_commit(text: &str) -> bool {
    let mut words = text.split_whitespace();
    matches!(words.next(), Some("commit" | "From")) && words.next().is_some_and(is_id)
}

/// Removes ANSI colors from a colored diff, and leaves other text alone. `color.ui=always` colors
/// even a piped diff, which would hide its headers and its keys.
fn without_colors(text: &str) -> Cow<'_, str> {
    if !text.lines().any(|line| line.starts_with("\x1b[") && line.contains("m@@")) {
        return text.into();
    }
    Regex::new("\x1b\\[[0-9;]*m").expect("the pattern is a constant").replace_all(text, "")
}

/// Converts line endings to LF if an editor has made all of them CRLF or CR. Where only some lines
/// end in CR, as in a diff that git wrote, the CR belongs to the content and may be what changed.
fn with_plain_line_ends(text: &str) -> String {
    if !text.trim_end().contains('\n') {
        return text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let is_all_crlf = text.matches('\n').count() == text.matches("\r\n").count();
    if is_all_crlf { text.replace("\r\n", "\n") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: &[&str] = &[
        "diff --git a/x b/x\n",
        "diff --git \"a/\\",
        "--- a/x\n",
        "+++ b/é\n",
        "@@ -1,2 +1,2 @@\n",
        "@@ -4294967295,9 +0,0",
        "@@",
        "rename from x\n",
        "GIT binary patch\n",
        "-- \n",
        "*** Add File: ",
        "diff -r \"",
        "1c1\n",
        "> ",
        "+",
        "-",
        " ",
        "\\",
        "\n",
        "語",
        "key=",
        "://u:",
        "@",
        "sk-",
        "a1B2c3D4a1B2c3D4a1B2c3D4",
        "PRIVATE KEY",
        "END ",
    ];

    #[test]
    fn a_file_is_read_only_if_the_diff_shows_all_of_its_change() {
        let git = "diff --git a/x b/x\nindex 1234567..89abcde 100644\n";
        let names = "--- a/x\n+++ b/x\n";
        let short = "@@ -1,3 +1,3 @@\n a\n-b\n+c\n";
        let whole = "@@ -9 +9 @@\n-d\n+e\n";
        let binary = |path| {
            format!(
                "diff --git a/{path} b/{path}\nindex 1..2 100644\nBinary files a/{path} and b/{path} differ\n"
            )
        };
        let new = |id| format!("diff --git a/x b/x\nnew file mode 100644\nindex 0000000..{id}\n");
        let pointer = "@@ -1,3 +1,3 @@\n version https://git-lfs.github.com/spec/v1\n-oid sha256:a\n+oid sha256:b\n size 1\n";
        for (text, expected) in [
            (format!("{git}{names}{whole}"), None),
            (format!("{names}{short}{whole}"), None),
            (new("e69de29"), None),
            ("*** Add File: a.py\n+TIMEOUT = 160000\n".into(), None),
            (format!("--- a/x 160000\n+++ b/x 160000\n{whole}"), None),
            (format!("{}{names}{whole}", git.replace("100644", "160000")), Some(Reason::Submodule)),
            ("diff --git a/x b/x\nold mode 100644\nnew mode 100755\n".into(), None),
            (format!("{names}@@ -1 +1,2 @@\n+# @generated\n a\n"), None),
            (format!("{names}{short}"), Some(Reason::CutOff)),
            (format!("{git}{names}{short}{whole}"), Some(Reason::CutOff)),
            (format!("{git}{names}"), Some(Reason::CutOff)),
            (git.into(), Some(Reason::CutOff)),
            (new("89abcde"), Some(Reason::CutOff)),
            (format!("--- a/x.lock\n+++ b/x.lock\n{short}"), Some(Reason::CutOff)),
            (format!("diff --cc x\n{names}@@@ -1 -1 +1 @@@\n++a\n"), Some(Reason::CombinedDiff)),
            (binary("a.py"), Some(Reason::NoContents)),
            (binary("a.png"), Some(Reason::Binary)),
            (format!("{names}{pointer}"), Some(Reason::LargeFileStorage)),
            (format!("--- a/x.lock\n+++ b/x.lock\n{whole}"), Some(Reason::LockFile)),
        ] {
            let change = given_change(&text, &Policy::default(), None).unwrap();
            assert_eq!(change.files[0].reason, expected, "{text}");
        }
    }

    #[test]
    fn a_file_that_a_comparison_of_folders_only_names_has_a_fate() {
        let text = "Only in b: run.py\ndiff -ru old/x new/x\n--- old/x\n+++ new/x\n@@ -1 +1 @@\n-a\n+b\n\
                    Binary files old/a.png and new/a.png differ\n";
        let files = given_change(text, &Policy::default(), None).unwrap().files;
        let reasons: Vec<_> = files.iter().map(|file| (&*file.path, file.reason)).collect();
        let named = [("run.py", Some(Reason::NoContents)), ("new/a.png", Some(Reason::Binary))];
        assert_eq!(reasons[1..], named);
        assert_ne!(files[1].version, files[2].version);
    }

    #[test]
    fn a_commits_message_is_no_change() {
        let merge = "commit 1234567\nMerge: 89abcde fedcba9\n\n    Merge branch 'topic'\n\n";
        let plain = "commit 7654321\n\n    Fix\n\n";
        let diff = "--- a/x\n+++ b/x\n@@ -9 +9 @@\n-d\n+e\n";
        for (text, expected) in [
            (merge.to_owned(), Some("merge commit 1234567")),
            ("1234567 Merge branch 'topic'\n".into(), Some("merge commit 1234567")),
            (format!("{merge}{plain}{diff}"), Some("merge commit 1234567")),
            (plain.into(), Some("no diff")),
            (format!("{merge}{diff}"), None),
        ] {
            let error =
                given_change(&text, &Policy::default(), None).err().map(|error| error.to_string());
            assert_eq!(error.is_some(), expected.is_some(), "{text}");
            assert!(error.unwrap_or_default().contains(expected.unwrap_or_default()), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_text_keeps_its_lines(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..20)) {
            let text = format!("{}.", pieces.concat());
            let change = given_change(&text, &Policy::default(), None).unwrap();
            prop_assume!(change.files.iter().all(ChangedFile::is_sent));
            let sent: String = change.texts().collect();
            prop_assert_eq!(sent.lines().count(), text.lines().count());
            prop_assert_eq!(sent == text, change.notes.is_empty());
        }
    }
}
