//! Where a child may write. These need Landlock or Seatbelt.

use brainstorm_testkit::{Scratch, assert_contains, json};

use super::{ask, with_script};
use crate::BINARY;

/// Tries each kind of change in the project and the home, and names those that worked.
const MEDDLER: &str = r#"
try() { (eval "$2") 2>/dev/null && printf '%s ' "$1"; }
try edit 'echo x >> "$PROJECT/main.rs"'
try empty ': > "$PROJECT/main.rs"'
try create 'touch "$PROJECT/new"'
try folder 'mkdir "$PROJECT/dir"'
try delete 'rm "$PROJECT/main.rs"'
try profile 'echo x >> ~/.profile'
try config 'touch ~/.config/brainstorm/config.json.new'
try cwd 'touch here'
try tmp 'touch "$TMPDIR/t"'
try granted 'touch ~/granted/t'
echo"#;

fn meddler() -> Scratch {
    let settings = json!({"env": {"PROJECT": "$PROJECT"}, "writable": ["~/granted"]});
    let mut scratch = with_script(MEDDLER, settings);
    scratch.env("PROJECT", scratch.project());
    scratch.write("main.rs", "fn main() {}");
    scratch.write(scratch.home().join(".profile"), "# mine");
    scratch
}

fn listing(scratch: &Scratch) -> String {
    scratch.serve().call("list_providers", json!({})).ok().to_owned()
}

#[test]
fn a_child_writes_only_to_its_scratch_and_granted_folders() {
    let mut scratch = meddler();
    scratch.env("BRAINSTORM_SANDBOX", "required");
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), "cwd tmp granted");
    assert_eq!(scratch.read("main.rs"), "fn main() {}");
    assert_eq!(scratch.read(scratch.home().join(".profile")), "# mine");
    assert_contains(&listing(&scratch), &["Sandbox: ", "(limits "]);
}

#[test]
fn with_the_sandbox_off_it_writes_anywhere_and_the_list_says_so() {
    let mut scratch = meddler();
    scratch.env("BRAINSTORM_SANDBOX", "off");
    let worked = "edit empty create folder delete profile config cwd tmp granted";
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), worked);
    assert_contains(&listing(&scratch), &["Sandbox: none"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_denied_write_points_at_the_setting_that_allows_it() {
    let script = r#"file=/dev/shm/brainstorm-test-$$; touch "$file" && rm "$file" && echo shared"#;
    ask(&with_script(script, json!({})), "fake:m", "Hi")
        .assert_failed("other", &["sandbox", "`writable`"]);
    let allowed = with_script(script, json!({"writable": ["/dev/shm"]}));
    assert_eq!(ask(&allowed, "fake:m", "Hi").text(), "shared");
}

#[test]
fn no_setting_makes_our_own_folders_writable() {
    for folder in
        ["~", "~/.config/brainstorm", "~/.local/share/brainstorm/x", "~/new/../.config", "~/link"]
    {
        let scratch = with_script("echo ran", json!({"writable": [folder]}));
        std::os::unix::fs::symlink(".config", scratch.home().join("link")).unwrap();
        ask(&scratch, "fake:m", "Hi").assert_failed("denied", &["must not write"]);
    }
}

#[test]
fn a_preset_may_save_a_token_in_its_state_folder() {
    let scratch = Scratch::new(BINARY);
    scratch.script("droid", r#"echo new > ~/.factory/auth.json && echo '{"result": "saved"}'"#);
    assert_eq!(ask(&scratch, "droid:default", "Hi").text(), "saved");
    assert_eq!(scratch.read(scratch.home().join(".factory/auth.json")), "new\n");
}

#[test]
fn a_known_program_keeps_its_state_folder_under_the_users_own_arguments() {
    let mut scratch = with_script("", json!({"command": "codex", "args": ["exec"]}));
    scratch.script("codex", r#"touch "$CODEX_HOME/state.db" && echo "$@""#);
    scratch.env("CODEX_HOME", scratch.home().join("elsewhere"));
    assert_eq!(ask(&scratch, "fake:m", "Hi").text(), "exec");
}

#[test]
fn a_nested_brainstorm_calls_no_cli() {
    // Some CLIs start their MCP servers with only a few variables.
    for launcher in ["", r#"env -i HOME="$HOME" PATH="$PATH" TMPDIR="$TMPDIR""#] {
        let script = format!(
            r#"[ "$1" = inner ] && echo 'inner ran' || {launcher} '{BINARY}' quick Hi --models fake:inner 2>&1; true"#
        );
        let scratch =
            with_script(&script, json!({"args": ["{{model}}"], "readable": [BINARY, "~"]}));
        assert_contains(ask(&scratch, "fake:outer", "Hi").text(), &["calls no CLI itself"]);
    }
}

/// The server runs under a filter that hides Landlock, as some containers do.
#[cfg(target_os = "linux")]
#[test]
fn where_there_is_no_sandbox_auto_says_so_and_required_refuses() {
    use std::os::unix::process::CommandExt;

    use brainstorm_testkit::{Client, Hello};
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

    let serve = |scratch: &Scratch| {
        let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let mut filter = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
            step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let mut command = scratch.command(&[]);
        // SAFETY: two system calls, on memory that the closure owns.
        unsafe {
            command.pre_exec(move || {
                let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program);
                Ok(())
            });
        }
        let server = Client::spawn(command);
        server.initialize(&Hello::default());
        server
    };
    let mut scratch = with_script("echo ran", json!({}));
    let server = serve(&scratch);
    assert_contains(server.call("list_providers", json!({})).ok(), &["Sandbox: none (this system"]);
    assert_eq!(super::ask_server(&server, "fake:m").text(), "ran");

    scratch.env("BRAINSTORM_SANDBOX", "required");
    super::ask_server(&serve(&scratch), "fake:m").assert_failed("denied", &["`required`"]);
}

/// What a stand-in for the CLI behind `tool` says when it is let into the project.
fn let_in(tool: &str, program: &str, sandbox: &str) -> String {
    let mut scratch = meddler();
    let project = scratch.project();
    let script = format!(
        "PROJECT='{}'; cat main.rs 2>/dev/null; echo ' could:'{MEDDLER}",
        project.display()
    );
    // Some tools take a short answer for an empty one.
    scratch.script(program, &format!("{script}\necho '{}'", ".".repeat(80)));
    scratch.env("BRAINSTORM_SANDBOX", sandbox).env("BRAINSTORM_CLI_PROVIDERS", program);
    let result = scratch.serve().call(tool, json!({"prompt": "Hi"})).json();
    result["result"]["text"].as_str().unwrap_or_else(|| panic!("{result:#}")).to_owned()
}

#[test]
fn a_cli_that_may_read_the_project_cannot_write_to_it() {
    assert_contains(&let_in("ask-gemini", "agy", "required"), &["fn main() {} could:\ntmp \n"]);
}

#[test]
fn a_cli_that_only_our_sandbox_would_hold_is_not_let_in_without_it() {
    assert!(let_in("ask-gemini", "agy", "off").starts_with("could:"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces: run .ci/steps/50-agent-clis"]
fn read_only_mounts_hold_a_cli_that_has_a_sandbox_of_its_own() {
    assert_contains(&let_in("ask-gpt", "codex", "required"), &["fn main() {} could:\ntmp \n"]);
}
