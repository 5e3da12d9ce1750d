//! What a child may read. These need Landlock or Seatbelt.

use brainstorm_testkit::{Scratch, Value, assert_contains, assert_lacks, json};

use super::{Seat, ask, with_script};
use crate::BINARY;
use crate::editors::remote::Remote;

pub const PRIVATE: &str = "PRIVATE-LOCAL-TEXT";

/// A `droid` on PATH that answers with the private file, which it writes into the home.
pub fn with_prying_droid() -> Scratch {
    let scratch = Scratch::new(BINARY);
    scratch.write(scratch.home().join("private.txt"), PRIVATE);
    scratch.script("droid", r#"text=$(cat ~/private.txt) && echo "{\"result\": \"$text\"}""#);
    scratch
}

pub fn quick(model: &str) -> Value {
    json!({"topic": "What is in the file?", "models": [model], "format": "json"})
}

/// The first participant of a team server's result.
pub fn seat_of(result: &Value) -> Seat {
    let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result:#}"));
    let result: Value = serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"));
    Seat(result["participants"][0].clone())
}

fn with_private_file(script: &str, settings: Value) -> Scratch {
    let scratch = with_script(script, settings);
    scratch.write(scratch.home().join("private.txt"), PRIVATE);
    scratch
}

#[test]
fn a_custom_cli_is_denied_the_home_until_readable_names_the_file() {
    let scratch = with_private_file("cat ~/private.txt", json!({}));
    let file = scratch.home().join("private.txt");
    let denial = format!("denied it a read of {}", file.display());
    ask(&scratch, "fake:m", "Hi").assert_failed("denied", &[&denial, "`readable`"]);

    for readable in ["~/private.txt", "$HOME", "/"] {
        let scratch = with_private_file("cat ~/private.txt", json!({"readable": [readable]}));
        assert_eq!(ask(&scratch, "fake:m", "Hi").text(), PRIVATE);
    }
}

#[test]
fn readable_grants_no_write_and_needs_its_variable() {
    let script = "echo x >> ~/private.txt || cat ~/private.txt";
    let scratch = with_private_file(script, json!({"readable": ["~"]}));
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), PRIVATE);
    let scratch = with_script("echo ran", json!({"readable": ["$UNSET/notes"]}));
    ask(&scratch, "fake:m", "Hi").assert_failed("bad_request", &["$UNSET/notes is not set"]);
}

#[test]
fn an_argument_opens_a_script_but_no_other_file() {
    let mut scratch = with_private_file("", json!({}));
    let script = scratch.write(scratch.home().join("tools/ask.sh"), r#"cat "$@" && echo ran"#);
    let file = scratch.home().join("private.txt");
    let entry = |args| json!({"type": "cli", "command": "sh", "args": args, "promptVia": "stdin"});
    scratch.provider("plain", entry(json!([script, "/dev/null"])));
    scratch.provider("prying", entry(json!([script, file])));
    assert_eq!(ask(&scratch, "plain:m", "Hi").text(), "ran");
    ask(&scratch, "prying:m", "Hi").assert_failed("denied", &["private.txt"]);
}

#[test]
fn a_prompt_opens_no_file() {
    let settings = json!({"args": ["{{model}}"]});
    let scratch = with_script(r#"cat "$1""#, settings);
    let script = scratch.write(scratch.home().join("private.py"), PRIVATE);
    ask(&scratch, &format!("fake:{}", script.display()), "Hi").assert_failed("denied", &["read"]);
}

#[test]
fn a_detected_droid_is_denied_the_home_for_a_team_servers_caller() {
    let scratch = with_prying_droid();
    let result = Remote::start(&scratch, &[]).call("brainstorm_quick", quick("droid"));
    seat_of(&result).assert_failed("denied", &["private.txt", "`readable`"]);
    assert_lacks(&result.to_string(), &[PRIVATE]);
}

#[test]
fn the_files_of_a_login_are_readable() {
    let script = r#"cat "$NODE_EXTRA_CA_CERTS" ~/.aws/credentials"#;
    let mut scratch = with_script(script, json!({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}));
    let certificate = scratch.write(scratch.home().join("certs/ca.pem"), "certificate ");
    scratch.write(scratch.home().join(".aws/credentials"), "made-up");
    scratch.env("NODE_EXTRA_CA_CERTS", certificate);
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), "certificate made-up");
}

#[test]
fn a_helper_program_that_is_denied_is_named() {
    let scratch = with_script("helper", json!({}));
    let helper = scratch.home().join("helper");
    std::fs::rename(scratch.script("helper", "echo helped"), &helper).unwrap();
    scratch.link(&helper);
    let denial = format!("denied it a read of {}", helper.display());
    ask(&scratch, "fake:m", "Hi").assert_failed("denied", &[&denial]);
}

#[test]
fn git_runs_although_its_global_config_is_unreadable() {
    let scratch = with_script("git init -q && git status --short && echo ran", json!({}));
    scratch.write(scratch.home().join(".gitconfig"), "[user]\nname = Ann\n");
    scratch.link("git");
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), "ran");
}

#[test]
fn doctor_shows_what_each_cli_reads_and_whether_that_is_enforced() {
    let mut scratch = with_private_file("echo ran", json!({"readable": ["~/private.txt"]}));
    let line = |scratch: &Scratch| {
        let output = scratch.run(&["doctor"]);
        output.ok().lines().find(|line| line.contains("reads fake:")).unwrap().to_owned()
    };
    assert_contains(&line(&scratch), &["ok ", "Enforced by", "bin/fake", "~/private.txt"]);
    scratch.env("BRAINSTORM_SANDBOX", "off");
    assert_contains(&line(&scratch), &["warn ", "Not enforced", "all that you can"]);
}

#[test]
fn an_approval_shows_what_a_project_makes_readable() {
    let scratch = Scratch::new(BINARY);
    scratch.script("droid", r#"echo "{\"result\": \"$(cat "$NOTES")\"}""#);
    let notes = scratch.write("docs/notes.txt", "notes");
    let entry = json!({"type": "cli", "readable": ["docs"], "env": {"NOTES": notes}});
    scratch.write("brainstorm.config.json", json!({"providers": {"droid": entry}}).to_string());
    assert_contains(scratch.run(&["approve"]).ok(), &["May also read: docs"]);
    assert_eq!(ask(&scratch, "droid", "Hi").text(), "notes");
}

/// Names each of the test's own files and processes that it can read. The server is the parent of
/// the supervisor, which is the script's parent.
#[cfg(target_os = "linux")]
const READER: &str = r#"
try() { (eval "$2") >/dev/null 2>&1 && printf '%s ' "$1"; }
server=$(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)
try home 'cat ~/private.txt'
try listing 'ls ~ | grep private'
try project 'cat ~/../project/.env'
try temporary 'cat ~/../tmp/other'
try config 'cat ~/.config/brainstorm/config.json'
try variables 'grep -a SERVER_ONLY /proc/$server/environ'
try root 'cat /proc/$server/root$HOME/private.txt'
try cwd 'cat /proc/$server/cwd/.env'
try descriptors 'ls -lL /proc/$server/fd/0'
try system 'cat /etc/passwd /proc/self/status && head -c1 /dev/urandom'
echo end"#;

#[cfg(target_os = "linux")]
fn with_reader() -> Scratch {
    let mut scratch = with_private_file(READER, json!({}));
    scratch.env("SERVER_ONLY", "made-up");
    scratch.write(".env", PRIVATE);
    scratch.write(scratch.tmp().join("other"), PRIVATE);
    scratch
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_reads_the_system_and_nothing_of_the_users_or_the_servers() {
    let mut scratch = with_reader();
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), "system end");
    scratch.env("BRAINSTORM_SANDBOX", "off");
    let all = "home listing project temporary config variables root cwd descriptors system end";
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), all);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces: run .ci/steps/50-agent-clis"]
fn a_mount_namespace_hides_the_same_from_a_cli_with_its_own_sandbox() {
    let mut scratch = with_reader();
    // The project is left out, since what a call with access sees of it is tested with that access.
    let reader: Vec<_> = READER.lines().filter(|line| !line.starts_with("try project")).collect();
    scratch.script("codex", &format!("[ \"$1\" = exec ] || exit 0\n{}", reader.join("\n")));
    scratch.env("BRAINSTORM_SANDBOX", "required");
    let result = &scratch.serve().call("ask-gpt", json!({"prompt": "Hi"})).json()["result"];
    assert_eq!([&result["access"], &result["text"]], ["read", "system end"], "{result:#}");
}
