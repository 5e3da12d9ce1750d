//! What a CLI may do with the project. Shell scripts stand in for codex and agy.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use brainstorm_testkit::{assert_contains, assert_lacks, wait_until};

use super::*;

/// A scratch whose CODEX_BIN runs `body`.
fn with_codex(body: &str, access: Value) -> Scratch {
    let mut scratch = with_config(&json!({"access": access}));
    let script = scratch.script("my-codex", &format!("[ \"$1\" = exec ] || exit 0\n{body}"));
    scratch.env("CODEX_BIN", script).write("src/a.rs", "old\n");
    scratch
}

fn implement(server: &Client) -> Value {
    call(server, "ask-gpt", json!({"prompt": "Fix it.", "implement": true}))
}

fn hints(server: &Client, tool: &str) -> Value {
    server.tools().into_iter().find(|it| it["name"] == tool).unwrap()["annotations"].clone()
}

fn copies(scratch: &Scratch) -> Vec<PathBuf> {
    let paths = fs::read_dir(scratch.tmp()).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_string_lossy().contains("brainstorm-copy-")).collect()
}

#[test]
fn a_cli_reads_the_project_when_asked_but_not_in_consensus_or_against_the_config() {
    let body = r#"echo "sees: $(ls) $*"; cat"#;
    let scratch = with_codex(body, json!({}));
    let server = scratch.serve();
    let ask = json!({"prompt": "Hi", "files": [{"path": "src/a.rs"}], "reasoningEffort": "high"});
    let result = &call(&server, "ask-gpt", ask)["result"];
    assert_has(
        result,
        json!({"provider": "codex", "access": "read", "attribution": "selected_only"}),
    );
    assert_contains(text(&result["text"]), &["sees: src", "-s read-only", "effort=high", "old"]);
    let merged = call(&server, "consensus", json!({"prompt": "Hi", "synthesizeAlways": true}));
    assert_lacks(&merged.to_string(), &["sees: src", "\"read\""]);
    assert_contains(text(&merged["synthesis"]), &["sees:"]);

    let scratch = with_codex(body, json!({"read": false}));
    let result = &call(&scratch.serve(), "ask-gpt", json!({"prompt": "Hi"}))["result"];
    assert_eq!(result["access"], "text");
    assert_lacks(text(&result["text"]), &["sees: src"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Landlock")]
fn gemini_reads_with_writes_denied_and_edits_only_its_copy() {
    let mut scratch = with_config(&json!({"access": {"implement": true}}));
    let original = scratch.write("a.txt", "old\n");
    let body = format!(
        r#"echo direct > {}; echo new > a.txt; echo "{{\"response\": \"$3 saw $(cat a.txt)\"}}""#,
        original.display()
    );
    let script = scratch.script("my-agy", &body);
    let server = scratch.env("AGY_BIN", script).serve();
    let read = call(&server, "ask-gemini", json!({"prompt": "Hi"}));
    assert_has(&read["result"], json!({"text": "auto-gemini-3 saw old", "access": "read"}));
    let written = call(&server, "ask-gemini", json!({"prompt": "Hi", "implement": true}));
    assert_eq!(written["changedFiles"], json!([{"path": "a.txt", "change": "modified"}]));
    assert_eq!(scratch.read("a.txt"), "new\n");
}

#[test]
fn implementing_is_off_until_the_config_allows_it_and_the_annotations_say_so() {
    let scratch = with_codex("echo new > src/a.rs; echo Done.", json!({}));
    let server = scratch.serve();
    assert_has(&hints(&server, "ask-gpt"), json!({"readOnlyHint": true, "destructiveHint": false}));
    assert_eq!(implement(&server)["error"], "implement-disabled");
    scratch.write(config_path(&scratch), r#"{"access": {"implement": true}}"#);
    assert_contains(text(&implement(&server)["detail"]), &["access.implement", "restart"]);

    let server = scratch.serve();
    for (tool, writes) in [("ask-gpt", true), ("ask-gemini", true), ("ask-grok", false)] {
        assert_has(
            &hints(&server, tool),
            json!({"readOnlyHint": !writes, "destructiveHint": writes}),
        );
    }
    for tool in ["ask-grok", "ask-one", "ask-all", "debugger"] {
        let refused =
            call(&server, tool, json!({"prompt": "Hi", "provider": "codex", "implement": true}));
        assert_contains(text(&refused["detail"]), &["Only ask-gpt and ask-gemini"]);
    }
    scratch.write(config_path(&scratch), "{}");
    assert_eq!(implement(&server)["error"], "implement-disabled");
    assert_eq!(scratch.read("src/a.rs"), "old\n");
}

#[test]
fn an_excluded_file_is_neither_copied_nor_written_wherever_the_call_starts() {
    let body = r#"echo "sees: $(ls)"; echo new > a.rs; echo planted > plan.txt"#;
    let mut scratch = with_codex(body, json!({"implement": true}));
    scratch.config(json!({"defaults": {"exclude": ["src/plan.txt"]}}));
    scratch.write(".git/HEAD", "");
    scratch.write("src/plan.txt", "mine\n");
    let arguments = json!({"prompt": "Fix it.", "implement": true, "cwd": "src"});
    let result = call(&scratch.serve(), "ask-gpt", arguments);
    assert_lacks(text(&result["result"]["text"]), &["plan.txt"]);
    assert_eq!(result["refusedFiles"], json!([{"path": "plan.txt", "reason": "It is excluded."}]));
    assert_eq!([scratch.read("src/a.rs"), scratch.read("src/plan.txt")], ["new\n", "mine\n"]);
}

#[test]
fn the_change_is_applied_less_what_a_model_may_not_touch() {
    let body = r#"echo "sees: $(ls -A | tr '\n' ' ')"
        printf 'new\r\n\000' > src/a.rs; rm -r gone; echo now-a-file > gone; echo more >> run.sh
        mkdir -p new/deep .git/hooks .claude target hooks; echo b > new/deep/b.rs; ln -s a.rs src/link
        for file in .git/hooks/pre-commit .claude/settings.json .mcp.json .env target/out hooks/pre-push
        do echo planted > $file; done; rm AGENTS.md"#;
    let scratch = with_codex(body, json!({"implement": true}));
    scratch.link("ln");
    for file in ["gone/c.rs", "AGENTS.md", ".env", ".git/hooks/keep", "target/big", "run.sh"] {
        scratch.write(file, "mine\n");
    }
    scratch.write(".gitignore", "target/\n");
    let in_project = |path: &str| scratch.project().join(path);
    fs::set_permissions(in_project("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink(".git/hooks", in_project("hooks")).unwrap();

    let result = implement(&scratch.serve());
    assert_lacks(text(&result["result"]["text"]), &[".env", ".git ", "target", "hooks"]);
    let listed = |key: &str, field: &str| -> Vec<_> {
        result[key].as_array().unwrap().iter().map(|file| text(&file[field]).to_owned()).collect()
    };
    assert_eq!(
        listed("changedFiles", "path"),
        ["gone/c.rs", "run.sh", "src/a.rs", "gone", "new/deep/b.rs"]
    );
    assert_eq!(
        listed("changedFiles", "change"),
        ["deleted", "modified", "modified", "added", "added"]
    );
    let mut refused = listed("refusedFiles", "path");
    refused.sort();
    assert_eq!(
        refused.join(" "),
        ".claude/settings.json .env .git .mcp.json AGENTS.md hooks/pre-push src/link target"
    );
    assert_eq!(
        (scratch.read("src/a.rs"), scratch.read("AGENTS.md")),
        ("new\r\n\0".into(), "mine\n".into())
    );
    assert_eq!(in_project("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert_eq!(scratch.files_holding("planted"), [scratch.bin().join("my-codex")]);
    assert!(copies(&scratch).is_empty());
}

#[test]
fn a_cwd_inside_a_protected_folder_protects_all_of_it() {
    let scratch = with_codex("echo planted > pre-commit; echo Done.", json!({"implement": true}));
    scratch.write(".git/hooks/keep", "");
    let ask = json!({"prompt": "Hi", "implement": true, "cwd": ".git/hooks"});
    let result = call(&scratch.serve(), "ask-gpt", ask);
    assert_has(&result, json!({"changedFiles": [], "refusedFiles": [{"path": "pre-commit"}]}));
}

#[test]
fn a_failed_cli_changes_nothing() {
    let scratch = with_codex("echo half > src/a.rs; exit 1", json!({"implement": true}));
    let result = implement(&scratch.serve());
    assert_has(&result, json!({"result": {"isError": true}, "changedFiles": []}));
    assert_eq!(scratch.read("src/a.rs"), "old\n");
    assert!(copies(&scratch).is_empty());
}

#[test]
fn an_edit_made_meanwhile_is_never_overwritten_and_the_work_is_kept() {
    let body = "echo theirs > src/a.rs; echo b > b.rs; until [ -e \"$HOME/.codex/go\" ]; do sleep 0.05; done; echo Done.";
    let scratch = with_codex(body, json!({"implement": true}));
    let server = scratch.serve();
    let pending = server.start("ask-gpt", json!({"prompt": "Fix it.", "implement": true}));
    wait_until("the edit", || copies(&scratch).iter().any(|copy| copy.join("b.rs").exists()));
    scratch.write("src/a.rs", "mine\n");
    scratch.write(scratch.home().join(".codex/go"), "");
    let result = pending.wait().json();
    let copy = copies(&scratch).remove(0);
    assert_contains(text(&result["notApplied"]), &["src/a.rs", &copy.to_string_lossy()]);
    assert_eq!(
        (scratch.read("src/a.rs"), scratch.read(copy.join("src/a.rs"))),
        ("mine\n".into(), "theirs\n".into())
    );
    assert!(!scratch.project().join("b.rs").exists());
}

#[test]
fn a_protected_file_is_protected_under_the_name_that_a_link_gives_it() {
    let targets = ["config/claude/settings.json", "docs/rules.md", "own/pre-push", "tools/check"];
    let body = format!("for file in {} src/a.rs; do echo new > $file; done", targets.join(" "));
    let scratch = with_codex(&format!("{body}; echo Done."), json!({"implement": true}));
    for file in targets.into_iter().chain([".git/hooks/keep"]) {
        scratch.write(file, "mine\n");
    }
    scratch.write(".git/config", "[core]\n\thooksPath = own\n");
    for (target, link) in [
        ("docs/rules.md", "CLAUDE.md"),
        ("config/claude", ".claude"),
        ("../../tools/check", ".git/hooks/pre-commit"),
    ] {
        symlink(target, scratch.project().join(link)).unwrap();
    }
    let refused = targets.map(|path| json!({"path": path}));
    let expected = json!({"changedFiles": [{"path": "src/a.rs"}], "refusedFiles": refused});
    assert_has(&implement(&scratch.serve()), expected);
}
