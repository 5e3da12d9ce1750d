//! The change that the user named is the one reviewed, or there is an error or a warning.

use std::process::Stdio;

use brainstorm_testkit::{Output, assert_contains, assert_lacks, json};

use super::deep::review;
use super::{DIFF, Reviewers, clean};

/// `main` has a first commit and one more. `topic`, which is checked out, left it at the first.
fn forked() -> Reviewers {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.commit(&[("first.txt", "first text\n")]);
    reviewers.git(&["tag", "--annotate", "v1", "--message", "One"]);
    reviewers.commit(&[("main.txt", "main text\n")]);
    reviewers.git(&["switch", "--create", "topic", "HEAD~1"]);
    reviewers.commit(&[("topic.txt", "topic text\n")]);
    reviewers
}

fn notes(reviewers: &Reviewers, git: &str) -> String {
    reviewers.call(json!({"git": git, "format": "json"})).json()["notes"].to_string()
}

#[test]
fn one_commit_is_reviewed_whatever_its_parents_and_the_working_tree() {
    let reviewers = forked();
    reviewers.git(&["merge", "main", "--message", "Join: both"]);
    reviewers.scratch.write("first.txt", "unsaved text\n");
    for (name, shown, hidden) in [
        ("HEAD^!", "+main text", "topic text"),
        ("HEAD^-", "+main text", "topic text"),
        ("HEAD^-2", "+topic text", "main text"),
        ("HEAD^{/Join: both}^!", "+main text", "topic text"),
        ("@~1^!", "+topic text", "main text"),
        ("HEAD~2^!", "+first text", "topic text"),
        ("v1^!", "+first text", "topic text"),
        ("v1^{tree}..main^{tree}", "+main text", "topic text"),
        ("main...", "+topic text", "main text"),
    ] {
        reviewers.run(&[name, "--allow-empty"], "").ok();
        assert_contains(&reviewers.last_prompt(), &[shown]);
        assert_lacks(&reviewers.last_prompt(), &[hidden, "unsaved text"]);
    }
    assert_eq!(reviewers.endpoint.count(), 9);
    assert_contains(&notes(&reviewers, "HEAD^!"), &["is a merge", "first parent"]);
    for name in ["HEAD^@", "v1^@", "v1^-", "^HEAD", "HEAD:", "HEAD main", &"1".repeat(40)] {
        let output = reviewers.run(&[name, "--allow-empty"], "");
        assert_contains(output.err(), &["not a revision range"]);
    }
}

#[test]
fn a_shallow_clone_that_lacks_the_other_side_is_an_error() {
    let reviewers = forked();
    let origin = url::Url::from_file_path(reviewers.scratch.project()).unwrap();
    reviewers.git(&[
        "clone",
        "--depth=1",
        "--no-tags",
        "--no-single-branch",
        origin.as_str(),
        "../clone",
    ]);
    let run = |name| -> Output {
        let mut command =
            reviewers.scratch.command(&["review", name, "--allow-empty", "-mfake:m0"]);
        command.current_dir(reviewers.scratch.root().join("clone")).output().unwrap().into()
    };
    for name in ["HEAD^!", "HEAD^-", "HEAD~1..HEAD", "origin/main...HEAD"] {
        assert_contains(run(name).err(), &["shallow clone", "fetch"]);
    }
    assert_eq!(reviewers.endpoint.count(), 0);
    reviewers.git(&["-C", "../clone", "fetch", "--deepen=1"]);
    run("HEAD^!").ok();
    assert_contains(&reviewers.last_prompt(), &["+topic text"]);
}

#[test]
fn a_base_that_has_moved_on_gets_a_warning_with_the_right_range() {
    let reviewers = forked();
    for name in ["main", "main..HEAD", "main.."] {
        assert_contains(&notes(&reviewers, name), &["reversed", "`main...HEAD`"]);
    }
    assert_contains(reviewers.run(&["main"], "").ok(), &["main...HEAD"]);
    for name in ["main...HEAD", "v1..HEAD"] {
        assert_eq!(notes(&reviewers, name), "[]");
    }
    assert_contains(&reviewers.run(&["HEAD", "--allow-empty"], "").stderr, &["`HEAD^!`"]);
}

#[test]
fn what_is_piped_in_unasked_is_named_and_not_waited_for() {
    let reviewers = forked();
    reviewers.scratch.write("first.txt", "unsaved text\n");
    let output = reviewers.run(&["--format", "json"], DIFF);
    assert_contains(&output.stderr, &["piped input was ignored", "`-`"]);
    assert_contains(&output.json()["notes"].to_string(), &["piped input was ignored"]);
    let (open, _writer) = std::io::pipe().unwrap();
    let (closed, _) = std::io::pipe().unwrap();
    let file = std::fs::File::open(reviewers.scratch.project().join("first.txt")).unwrap();
    for (command, stdin, is_named) in [
        (&["review"][..], open.try_clone().unwrap().into(), true),
        (&["quick", "Why?"], open.into(), true),
        (&["review"], file.into(), true),
        (&["review"], closed.into(), false),
        (&["review"], Stdio::null(), false),
    ] {
        let output: Output = reviewers
            .scratch
            .command(command)
            .arg("-mfake:m0")
            .stdin(stdin)
            .output()
            .unwrap()
            .into();
        output.ok();
        assert_eq!(output.stderr.contains("piped input was ignored"), is_named, "{output:?}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_file_under_a_filter_is_never_sent_as_it_is_on_disk() {
    let reviewers = forked();
    reviewers.git(&["config", "filter.cipher.clean", "tr a-z n-za-m"]);
    let large = "plain text\n".repeat(20_000);
    reviewers.commit(&[
        (".gitattributes", "vault/** filter=cipher\n"),
        ("vault/touched", &large),
        ("vault/edited", "plain text\n"),
    ]);
    let touched = reviewers.scratch.project().join("vault/touched");
    let touched = std::fs::File::options().write(true).open(touched).unwrap();
    touched.set_modified(std::time::UNIX_EPOCH).unwrap();
    reviewers.scratch.write("vault/edited", "plain text, edited\n");
    reviewers.scratch.write("vault/new", "plain text, new\n");
    // A filter that nobody has set up hides nothing, and the change cannot switch one on.
    reviewers.scratch.write("src/.gitattributes", "* filter=unknown\n");
    reviewers.scratch.write("src/code", "open text\n");
    let unread = &review(&reviewers, &[])["coverage"]["unread"];
    assert_eq!(*unread, json!(["vault/edited", "vault/touched", "vault/new"]));
    assert_contains(&reviewers.last_prompt(), &["+open text"]);
    assert_lacks(&reviewers.last_prompt(), &["plain text"]);
    reviewers.git(&["add", "--all"]);
    notes(&reviewers, "staged");
    assert_contains(&reviewers.last_prompt(), &["+cynva grkg, arj"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn changes_inside_a_submodule_are_named_and_its_programs_do_not_run() {
    let reviewers = forked();
    let scratch = &reviewers.scratch;
    let inside = |arguments: &[&str]| reviewers.git(&[&["-C", "lib"], arguments].concat());
    scratch.write("lib/a.txt", "inner text\n");
    scratch.write("lib/.gitattributes", "* filter=own\n");
    inside(&["init"]);
    inside(&["add", "--all"]);
    inside(&["commit", "--message", "Start"]);
    reviewers.commit(&[]);
    assert_contains(reviewers.run(&["HEAD^!"], "").ok(), &["inside submodules", "lib"]);

    let marker = scratch.root().join("ran");
    let program = scratch.script("configured", &format!("touch '{}'", marker.display()));
    for key in ["filter.own.clean", "core.fsmonitor"] {
        inside(&["config", key, program.to_str().unwrap()]);
    }
    let said = || reviewers.run(&["working", "--allow-empty"], "").stdout;
    assert_lacks(&said(), &["submodules"]);
    reviewers.run(&[], "").ok();
    scratch.write("lib/a.txt", "other text\n");
    assert_contains(&said(), &["inside submodules", "lib"]);
    scratch.write("lib/a.txt", "inner text\n");
    scratch.write("lib/new.txt", "new text\n");
    assert_contains(&said(), &["inside submodules", "lib"]);
    assert!(!marker.exists());
}
