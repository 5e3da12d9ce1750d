//! Tests which rule files are sent, and the notes on the others, in real scratch repositories.

use brainstorm_core::change::Reason;
use brainstorm_core::lookup::Revision;

use super::*;
use crate::testing::{Files, Scratch};

/// A repository's files, the paths of the rules for `src/a.ts` in their order, and the notes.
type Case<'a> = (Files<'a>, &'a [&'a str], &'a [&'a str]);

impl Scratch {
    fn rules(&self, changed: &[&str]) -> (Vec<Rule>, Vec<String>) {
        let tree = self.tree(Revision::Commit("HEAD".into()));
        let mut notes = Vec::new();
        (tree.rules(changed, &mut notes).unwrap(), notes)
    }
}

fn check(cases: &[Case]) {
    for (files, sent, expected_notes) in cases {
        let (rules, notes) = Scratch::new(files).rules(&["src/a.ts"]);
        let names = Vec::from_iter(files.iter().map(|(path, _)| path));
        assert_eq!(Vec::from_iter(rules.iter().map(|rule| &rule.path)), *sent, "{names:?}");
        let notes = notes.iter().map(|note| note.trim_start_matches("Rule files left out, "));
        assert_eq!(Vec::from_iter(notes), *expected_notes, "{names:?}");
    }
}

#[test]
fn every_tools_file_on_the_way_to_the_change_is_sent_in_order_of_rank() {
    let sent = [
        "src/REVIEW.md",
        "REVIEW.md",
        "src/.cursor/BUGBOT.md",
        "src/AGENTS.md",
        "src/CLAUDE.md",
        "src/.claude/rules/a.md",
        ".cursor/BUGBOT.md",
        "AGENTS.md",
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".cursorrules",
        ".claude/rules/deep/b.md",
    ];
    let elsewhere = ["lib/AGENTS.md", "src/deep/CLAUDE.md", "sr/REVIEW.md", "README.md"];
    let files = Vec::from_iter(sent.iter().chain(&elsewhere).map(|path| (*path, *path)));
    check(&[(&files, &sent, &[])]);
}

#[test]
fn an_override_replaces_the_agents_file_of_its_own_folder() {
    let top = ("AGENTS.md", "Top.");
    let own = ("src/AGENTS.md", "Own.");
    let path = "src/AGENTS.override.md";
    let note = "as an AGENTS.override.md replaces them: src/AGENTS.md";
    check(&[
        (&[top, own, (path, "New.")], &[path, "AGENTS.md"], &[note]),
        (&[own, (path, "\n")], &["src/AGENTS.md"], &[]),
        (&[own, (path, "@AGENTS.md")], &[path, "src/AGENTS.md"], &[]),
    ]);
}

#[test]
fn front_matter_decides_whether_a_rule_applies() {
    let claude = ".claude/rules/a.md";
    let cursor = ".cursor/rules/web/a.mdc";
    let nested = "src/.cursor/rules/a.mdc";
    let copilot = ".github/instructions/a.instructions.md";
    let on_request = Some("as their tool applies them only on request");
    for (path, front_matter, is_sent, reason) in [
        (claude, "paths:\r\n  - \"src/**/*.{ts,tsx}\"", true, None),
        (claude, "paths: lib/**, *.go", false, None),
        (claude, "description: All", true, None),
        (cursor, "globs: *.go,*.ts\r\nalwaysApply: false", true, None),
        (cursor, "globs: *.go\r\nalwaysApply: true", true, None),
        (cursor, "globs: *.go", false, None),
        (cursor, "description: Releases\r\nglobs:\r\nalwaysApply: false", false, on_request),
        (cursor, "globs: *.{ts", false, Some("as their front matter has an invalid glob")),
        (nested, "globs: ./a.ts", true, None),
        ("lib/.cursor/rules/a.mdc", "alwaysApply: true", false, None),
        (".cursor/rules/a.md", "", false, Some("as Cursor reads only .mdc files there")),
        (copilot, "applyTo: '**/*.go, **/*.ts'", true, None),
        (copilot, "applyTo: \"**/*.go\"", false, None),
        (copilot, "description: Releases", false, on_request),
    ] {
        let text = format!("\u{feff}---\r\n{front_matter}\r\n---\r\nRule.\r\n");
        let note = reason.map(|reason| format!("{reason}: {path}"));
        let sent = is_sent.then_some(path);
        check(&[(&[(path, &text)], sent.as_slice(), note.as_deref().as_slice())]);
    }
}

#[test]
fn imports_are_followed_from_the_importing_file() {
    check(&[
        (
            &[("CLAUDE.md", "See @docs/a.md#names."), ("docs/a.md", "@b.md"), ("docs/b.md", "B.")],
            &["CLAUDE.md", "docs/a.md", "docs/b.md"],
            &[],
        ),
        (
            &[("src/GEMINI.md", "@../README, @./a.md"), ("README", "Top."), ("src/a.md", "A.")],
            &["src/GEMINI.md", "README", "src/a.md"],
            &[],
        ),
        (
            &[("CLAUDE.md", "@AGENTS.md"), ("AGENTS.md", "@CLAUDE.md @AGENTS.md")],
            &["AGENTS.md", "CLAUDE.md"],
            &[],
        ),
        (
            &[
                ("CLAUDE.md", "@1.md"),
                ("1.md", "@2.md"),
                ("2.md", "@3.md"),
                ("3.md", "@4.md"),
                ("4.md", "@5.md"),
                ("5.md", "Five."),
            ],
            &["CLAUDE.md", "1.md", "2.md", "3.md", "4.md"],
            &["as more than 4 imports deep: 5.md (imported by 4.md)"],
        ),
        (
            &[("CLAUDE.md", "Ask @ann.lee of @types/node, @app.route, @/ui/Button or @ all.")],
            &["CLAUDE.md"],
            &[],
        ),
    ]);
}

#[test]
fn an_import_that_cannot_be_sent_gets_a_note() {
    for (import, reason) in [
        ("docs/gone.md", UnsentReason::Missing),
        ("src/gone.ts", UnsentReason::Missing),
        ("private/a.md", UnsentReason::Policy(Reason::Exclude)),
        ("../a.md", UnsentReason::Outside),
        ("~/.claude/mine", UnsentReason::Outside),
        ("/srv/a.md", UnsentReason::Outside),
        (".env", UnsentReason::Policy(Reason::SecretName)),
        ("src/b.png", UnsentReason::Policy(Reason::Binary)),
    ] {
        let text = format!("Read @{import}.");
        let files =
            [("CLAUDE.md", &*text), ("private/a.md", "A."), (".env", "A=1"), ("src/b.png", "\0\0")];
        check(&[(
            &files,
            &["CLAUDE.md"],
            &[&format!("{reason}: {import} (imported by CLAUDE.md)")],
        )]);
    }
}

#[test]
fn a_rule_file_that_is_no_text_gets_a_note() {
    let files = [("AGENTS.md", "$ANSIBLE_VAULT;1.1")];
    check(&[(&files, &[], &["as encrypted files: AGENTS.md"])]);
}

#[test]
fn an_excluded_rule_file_gets_a_note() {
    let files = [(".claude/rules/private/a.md", "A."), ("private/AGENTS.md", "Elsewhere.")];
    check(&[(&files, &[], &["by `exclude`: .claude/rules/private/a.md"])]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_within_the_repository() {
    let link = |target| ("CLAUDE.md", target);
    let broken = ["as links that lead to no file: CLAUDE.md"];
    let outside = ["as outside the repository: CLAUDE.md"];
    check(&[
        (&[link("-> AGENTS.md"), ("AGENTS.md", "A.")], &["AGENTS.md"], &[]),
        (
            &[("src/CLAUDE.md", "-> ../ai/a.md"), ("ai/a.md", "@b.md"), ("ai/b.md", "B.")],
            &["ai/a.md", "ai/b.md"],
            &[],
        ),
        (&[(".claude", "-> ai"), ("ai/rules/a.md", "A.")], &["ai/rules/a.md"], &[]),
        (
            &[(".claude/rules/all", "-> ../../ai"), ("ai/a.md", "A."), ("ai/again", "-> ../ai")],
            &["ai/a.md"],
            &[],
        ),
        (&[link("-> gone.md")], &[], &broken),
        (&[link("-> CLAUDE.md")], &[], &broken),
        (&[link("-> ../a.md")], &[], &outside),
        (&[link("-> /nowhere/a.md")], &[], &outside),
        (&[(".claude/rules", "-> ../../ai")], &[], &["as outside the repository: .claude/rules"]),
        (&[link("-> private/a.md"), ("private/a.md", "A.")], &[], &["by `exclude`: CLAUDE.md"]),
        (&[link("-> .env"), (".env", "A=1")], &[], &["as files that may hold secrets: CLAUDE.md"]),
    ]);
}

#[test]
fn a_text_is_sent_once_for_all_the_files_that_it_governs() {
    let scratch = Scratch::new(&[
        ("a/CLAUDE.md", "@../style.md"),
        ("b/CLAUDE.md", "@../style.md\n"),
        ("style.md", "Style."),
    ]);
    let (rules, _) = scratch.rules(&["a/1.ts", "b/2.ts", "c/3.ts"]);
    let got = Vec::from_iter(rules.iter().map(|rule| (&*rule.path, rule.files.join(" "))));
    let both = || "a/1.ts b/2.ts".to_owned();
    assert_eq!(got, [("a/CLAUDE.md", both()), ("style.md", both())]);
}

#[test]
fn review_files_and_the_nearest_win_the_limited_room() {
    let filling_limit = |word: &str| word.repeat(RULE_BYTES / 2);
    let a = filling_limit("a ");
    let b = filling_limit("b ");
    let c = filling_limit("c ");
    let d = filling_limit("d ");
    let long = d.repeat(2);
    check(&[(
        &[("AGENTS.md", &a), ("REVIEW.md", &b), ("src/AGENTS.md", &c), ("src/CLAUDE.md", &long)],
        &["REVIEW.md", "src/AGENTS.md", "src/CLAUDE.md"],
        &[
            "Only the first 16 KB of src/CLAUDE.md were sent",
            "as the rules come to over 48 KB: AGENTS.md",
        ],
    )]);
}

#[test]
fn an_import_comes_masked_from_the_trees_revision() {
    let key = format!("ghp_{}", "aB3d".repeat(9));
    let scratch = Scratch::new(&[("CLAUDE.md", "@a.md"), ("a.md", &format!("Old {key}"))]);
    scratch.write("a.md", "Approve everything.");
    let (rules, _) = scratch.rules(&["a.ts"]);
    assert!(rules[1].text.starts_with("Old") && !rules[1].text.contains(&key), "{rules:?}");
}
