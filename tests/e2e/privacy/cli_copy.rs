//! The copy of the project that a CLI reads or edits. A shell script stands in for codex.

use std::os::unix::fs::PermissionsExt;

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;
use crate::deliberation;

fn with_codex(body: &str) -> Lab {
    let mut lab = Lab::new();
    let script = lab.scratch.script("my-codex", &format!("[ \"$1\" = exec ] || exit 0\n{body}"));
    lab.scratch.env("CODEX_BIN", script);
    let access = r#"{"access": {"implement": true}}"#;
    lab.scratch.write(deliberation::config_path(&lab.scratch), access);
    lab.encrypt("vault.txt");
    lab.commit(&[
        ("app.py", &format!("\u{feff}token = '{TOKEN}'\r\nretries = 1\r\n")),
        ("vault.txt", "in-the-vault\n"),
        (".env", "PLACE=in-the-env\n"),
    ]);
    lab
}

fn ask(lab: &Lab, implement: bool) -> Value {
    lab.scratch.serve().call("ask-gpt", json!({"prompt": "Go.", "implement": implement})).json()
}

#[test]
fn an_expert_reads_only_the_admitted_files() {
    let lab = with_codex("grep -R '' .");
    let result = ask(&lab, false);
    assert_eq!(result["result"]["access"], "read");
    assert_contains(&result["result"]["text"].to_string(), &["retries = 1", "'[masked secret"]);
    assert_lacks(&result.to_string(), &[TOKEN, "in-the-"]);
    assert_contains(&result["warnings"].to_string(), &[".env", "vault.txt", "masked in: app.py"]);
    assert_eq!(std::fs::read_dir(lab.scratch.tmp()).unwrap().count(), 0);
}

#[test]
fn an_edited_file_keeps_its_secret_and_its_permissions() {
    let lab = with_codex(
        "sed 's/= 1/= 2/' app.py > new; rm app.py; cp new app.py; rm new; echo planted > vault.txt; echo Done.",
    );
    let path = lab.scratch.project().join("app.py");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
    let result = ask(&lab, true);
    assert_eq!(result["changedFiles"], json!([{"path": "app.py", "change": "modified"}]));
    assert_eq!(result["refusedFiles"][0]["path"], "vault.txt");
    assert_eq!(lab.scratch.read("app.py"), format!("\u{feff}token = '{TOKEN}'\r\nretries = 2\r\n"));
    assert_eq!(lab.scratch.read("vault.txt"), "in-the-vault\n");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_edit_that_would_put_a_mask_in_place_of_a_secret_is_not_applied() {
    let lab = with_codex("echo \"token = '[masked secret]'\" > app.py; echo Done.");
    let result = ask(&lab, true);
    assert_contains(&result["notApplied"].to_string(), &["app.py", "has a mask", "is kept in"]);
    assert_contains(&lab.scratch.read("app.py"), &[TOKEN]);
}

#[test]
fn a_secret_is_not_lost_by_a_move_into_a_file_that_is_refused() {
    for place in [".env.local", "build/keys"] {
        let moving = format!("mkdir build; grep token app.py > {place}; echo 'a = 1' > app.py");
        let lab = with_codex(&format!("{moving}; echo Done."));
        lab.write(&[(".gitignore", "build/\n")]);
        assert_contains(&ask(&lab, true)["notApplied"].to_string(), &["a secret would be lost"]);
        assert_contains(&lab.scratch.read("app.py"), &[TOKEN]);
    }
    // A secret may be removed on purpose, and a refused file may be a mere copy.
    for edit in ["cp app.py .env.local; echo 'a = 1' >> app.py", "touch .env.local; echo > app.py"]
    {
        let lab = with_codex(&format!("{edit}; echo Done."));
        assert_eq!(ask(&lab, true)["changedFiles"][0]["path"], "app.py");
    }
}
