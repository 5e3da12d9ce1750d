//! Tests the policy's decision on changed files, without git or a disk.

use brainstorm_core::change::Reason::{self, *};

use super::*;

const CODE: &str = "run(command)\n";
const MARKED: &str = "# @generated\nrun(command)\n";

fn text(text: &str) -> Contents {
    Contents::new("a.py", text.as_bytes())
}

fn file(path: &str) -> Candidate {
    Candidate { path: path.into(), ..Candidate::default() }
}

fn moved(from: &str, to: &str) -> Candidate {
    Candidate { old_path: Some(from.into()), ..file(to) }
}

fn marked(path: &str, is_generated: Option<bool>, filter: Option<GitFilter>) -> Candidate {
    Candidate { marks: Marks { is_generated, filter }, ..file(path) }
}

fn on_disk(file: Candidate) -> Candidate {
    Candidate { is_on_disk: true, ..file }
}

fn policy(paths: &[&str], exclude: &[&str]) -> Policy {
    let owned = |list: &[&str]| Vec::from_iter(list.iter().map(|pattern| pattern.to_string()));
    Policy::new(&owned(paths), &owned(exclude)).unwrap()
}

/// Returns why the policy leaves a changed file out, and asserts that it has a diff exactly if
/// there is no such reason.
fn reason(policy: &Policy, file: &Candidate, old: &Contents, new: &Contents) -> Option<Reason> {
    let outcome = policy.changed_file(file, &Header::default(), old, new);
    assert_eq!(outcome.diff.is_empty(), outcome.reason.is_some(), "{}", file.path);
    outcome.reason
}

#[test]
fn names_and_the_bases_marks_decide_a_fate() {
    let cipher = Some(GitFilter::Other);
    let storage = Some(GitFilter::LargeFileStorage);
    for (file, expected) in [
        (file("src/app.py"), None),
        (file("shop/vendor/models.py"), None),
        (file("private/plan.py"), Some(Exclude)),
        (file("Cargo.lock"), Some(LockFile)),
        (file("vendor/lib.go"), Some(Generated)),
        (file("web/node_modules/a/index.js"), Some(Generated)),
        (marked("schema.ts", Some(true), None), Some(Generated)),
        (marked("vendor/ours.go", Some(false), None), None),
        (file(".envrc"), Some(SecretName)),
        (file(".aws/task-definition.json"), Some(SecretName)),
        (Candidate { is_outside_git: true, ..file(".env") }, Some(UntrackedCredentials)),
        (moved(".env", "settings.txt"), Some(SecretName)),
        (moved("src/auth.js", "node_modules/auth.js"), None),
        (moved("private/auth.py", "src/auth.py"), None),
        (moved("vendor/a.go", "vendor/b.go"), Some(Generated)),
        (marked("notebook.py", None, cipher), None),
        (on_disk(marked("notebook.py", None, cipher)), Some(Filtered)),
        (on_disk(marked("data.csv", None, storage)), Some(LargeFileStorage)),
    ] {
        let got = reason(&policy(&[], &["private"]), &file, &text("old\n"), &text(CODE));
        assert_eq!(got, expected, "{file:?}");
    }
}

#[test]
fn a_change_cannot_hide_a_file_by_what_it_puts_in_it() {
    use Contents::Absent;
    for (old, new, expected) in [
        (Absent, text(MARKED), None),
        (text(CODE), text(MARKED), None),
        (text(MARKED), text(CODE), None),
        (text(MARKED), text(&MARKED.repeat(2)), Some(Generated)),
        (text(MARKED), Absent, Some(Generated)),
        (Absent, Contents::Binary, Some(Binary)),
        (Contents::Binary, Absent, Some(Binary)),
        (Contents::Binary, text(CODE), None),
        (Contents::Garbled, text(CODE), None),
        (text(CODE), Contents::Binary, Some(Encoding)),
        (text(CODE), Contents::LfsPointer, Some(Encoding)),
        (text(CODE), Contents::Submodule, Some(Encoding)),
        (Contents::LfsPointer, Contents::LfsPointer, Some(LargeFileStorage)),
        (Absent, Contents::Encrypted, Some(Encrypted)),
        (Contents::Encrypted, text(CODE), Some(Encrypted)),
        (Contents::TooLarge, text(CODE), Some(TooLarge)),
    ] {
        assert_eq!(
            reason(&Policy::default(), &file("a.py"), &old, &new),
            expected,
            "{old:?} {new:?}"
        );
    }
    let filtered = marked("a.py", None, Some(GitFilter::Other));
    assert_eq!(reason(&Policy::default(), &filtered, &Absent, &Contents::Binary), Some(Encrypted));
}

#[test]
fn a_file_named_in_paths_is_read_if_it_may_be_sent_at_all() {
    let policy = policy(&["Cargo.lock", "./gen/api.py", ".env", "vendor"], &[]);
    for (path, expected) in [
        ("Cargo.lock", None),
        ("gen/api.py", None),
        (".env", Some(SecretName)),
        ("vendor/lib.go", Some(Generated)),
        ("src/app.py", Some(OutsidePaths)),
    ] {
        assert_eq!(
            reason(&policy, &file(path), &text(MARKED), &text(&MARKED.repeat(2))),
            expected,
            "{path}"
        );
    }
}

#[test]
fn what_only_the_change_excludes_is_unread() {
    let policy = policy(&["src", "docs"], &["docs", "src/auth.py"])
        .before_change(&[], &["docs".into()])
        .unwrap();
    for (path, expected) in [
        ("src/app.py", None),
        ("docs/a.md", Some(Exclude)),
        ("src/auth.py", Some(ExcludedByChange)),
        ("lib/a.py", Some(ExcludedByChange)),
    ] {
        assert_eq!(
            reason(&policy, &file(path), &Contents::Absent, &text(CODE)),
            expected,
            "{path}"
        );
    }
}

#[test]
fn a_line_in_which_only_a_wrong_byte_changed_is_in_the_diff() {
    let old = Contents::new("a.py", b"a\nr\xe9le\n");
    let new = Contents::new("a.py", b"a\nr\xf4le\n");
    let outcome = Policy::default().changed_file(&file("a.py"), &Header::default(), &old, &new);
    assert!(outcome.diff.ends_with(" a\n-r\u{fffd}le\n+r\u{fffd}le\n"), "{outcome:?}");
}

#[test]
fn a_given_move_into_or_out_of_what_is_excluded_is_unread_and_unsent() {
    for (from, to, expected) in [
        ("private/a.py", "src/a.py", PartlyExcluded),
        ("src/a.py", "private/a.py", PartlyExcluded),
        ("private/a.py", "private/b.py", Exclude),
    ] {
        let policy = policy(&[], &["private"]);
        let outcome = policy.given_file(&moved(from, to), "-line", &text(CODE), &text(CODE));
        assert_eq!((outcome.reason, &*outcome.diff), (Some(expected), ""), "{from} to {to}");
    }
}

#[test]
fn a_pattern_may_be_a_path_with_brackets() {
    for pattern in ["app/[user-id]/page.tsx", "app/[user-id]/**", "app/[user-id]/*.tsx"] {
        let selection = Selection::new(&[], &[pattern.into()]).unwrap();
        assert!(selection.excludes("app/[user-id]/page.tsx"), "{pattern}");
        assert!(!selection.excludes("app/u/page.tsx"), "{pattern}");
    }
}

#[test]
fn no_part_of_a_known_key_is_left_in_a_heading_that_is_cut() {
    crate::secret::register("unprefixed_made_up_key_for_a_heading");
    let start =
        format!("connect({}unprefixed_made_up_key_for_a_heading)\n 1\n 2\n 3\n", " ".repeat(40));
    let old = text(&format!("{start} old\n"));
    let new = text(&format!("{start} new\n"));
    let outcome = Policy::default().changed_file(&file("a.py"), &Header::default(), &old, &new);
    assert!(outcome.diff.contains("connect(") && !outcome.diff.contains("made_up"), "{outcome:?}");
}

#[test]
fn a_file_is_masked_whole_before_its_hunks_are_cut() {
    let body = format!("{}\n", "Ab0/".repeat(16)).repeat(8);
    let key = format!("-----BEGIN {0}-----\n{body}-----END {0}-----\n", "PRIVATE KEY");
    let old = text(&format!("{key}old\n"));
    let new = text(&format!("{key}new\n"));
    let outcome = Policy::default().changed_file(&file("a.py"), &Header::default(), &old, &new);
    assert!(outcome.was_masked && !outcome.diff.contains("Ab0/"), "{outcome:?}");
    assert!(outcome.diff.contains("-old\n+new\n"), "{outcome:?}");
}
