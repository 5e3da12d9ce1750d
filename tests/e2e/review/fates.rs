//! Each path in a change has a fate, which caps the verdict and which every report shows.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::deep::review;
use super::*;

const PAYLOAD: &str = "wipe(home_folder)";
const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

/// Two clean reviewers, and a repository whose branch `start` holds `files`.
pub fn project(files: &[(&str, &str)]) -> Reviewers {
    let reviewers = Reviewers::giving([clean(), clean()]);
    reviewers.commit(&[files, &[("README.md", "Hello.\n")]].concat());
    reviewers.git(&["branch", "start"]);
    reviewers
}

/// Reviews the branch, since the last time that this was called.
pub fn again(reviewers: &Reviewers, arguments: &[&str]) -> Value {
    let path = reviewers.scratch.tmp().join("last.json");
    let since = ["--since", path.to_str().unwrap()];
    let result = review(reviewers, &[arguments, if path.exists() { &since } else { &[] }].concat());
    reviewers.scratch.write(&path, result.to_string());
    result
}

#[track_caller]
fn assert_fate(result: &Value, path: &str, fate: &str, verdict: &str) {
    let paths = result["coverage"]["files_by_fate"][fate].as_array().unwrap();
    assert!(paths.contains(&json!(path)), "{path} is not {fate}: {:#}", result["coverage"]);
    assert_eq!(result["verdict"], verdict, "{}", result["reason"]);
}

#[track_caller]
fn assert_read(reviewers: &Reviewers, result: &Value, path: &str) {
    assert_fate(result, path, "read", "approve");
    assert_contains(&reviewers.last_prompt(), &[PAYLOAD]);
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn text_is_read_whatever_the_change_says_of_it() {
    let plain = format!("{PAYLOAD}\n");
    for (contents, attributes) in [
        (format!("# @generated\n{plain}").into_bytes(), ""),
        (format!("{plain}# \0\n").into(), ""),
        ([b"# caf\xe9\n", plain.as_bytes()].concat(), ""),
        (utf16(&plain), ""),
        (plain.clone().into(), "*.py linguist-generated"),
        (plain.clone().into(), "*.py binary"),
        (plain.clone().into(), "*.py filter=lfs"),
    ] {
        let reviewers = project(&[]);
        reviewers.scratch.write("tool.py", contents);
        reviewers.scratch.write(".gitattributes", attributes);
        reviewers.scratch.write("README.md", "Changed.\n");
        assert_read(&reviewers, &review(&reviewers, &[]), "tool.py");
        reviewers.commit(&[]);
        assert_read(&reviewers, &review(&reviewers, &["start..HEAD"]), "tool.py");
    }
}

#[test]
fn a_mark_from_an_earlier_push_of_the_same_change_hides_nothing() {
    for mark in [(".gitattributes", "tool.py linguist-generated\n"), ("tool.py", "# @generated\n")]
    {
        let reviewers = project(&[("tool.py", "")]);
        reviewers.commit(&[mark]);
        again(&reviewers, &["start..HEAD"]);
        reviewers
            .commit(&[("tool.py", &format!("{}{PAYLOAD}\n", reviewers.scratch.read("tool.py")))]);
        assert_read(&reviewers, &again(&reviewers, &["start..HEAD"]), "tool.py");
    }
}

#[test]
fn a_file_that_was_left_out_is_read_once_it_is_saved_as_utf_8() {
    let reviewers = project(&[]);
    let text = format!("{PAYLOAD}\n");
    reviewers.scratch.write("tool.py", &utf16(&text)[2..]);
    reviewers.commit(&[("README.md", "Changed.\n")]);
    assert_fate(&again(&reviewers, &["start..HEAD"]), "tool.py", "unread", "inconclusive");
    reviewers.commit(&[("tool.py", &text)]);
    assert_read(&reviewers, &again(&reviewers, &["start..HEAD"]), "tool.py");
}

#[test]
fn an_edit_in_a_legacy_encoding_is_read_though_git_converts_line_ends() {
    let reviewers = project(&[(".gitattributes", "* text=auto\n")]);
    reviewers.scratch.write("tool.py", [PAYLOAD.as_bytes(), b" # \xe4\xe0\n"].concat());
    reviewers.commit(&[]);
    reviewers.scratch.write("tool.py", [PAYLOAD.as_bytes(), b" # \xed\xe5\r\n"].concat());
    assert_read(&reviewers, &review(&reviewers, &[]), "tool.py");
}

#[test]
fn a_filter_that_the_change_names_does_not_keep_the_rules_back() {
    let reviewers = project(&[("REVIEW.md", "Never wipe.")]);
    reviewers.commit(&[(".gitattributes", "* filter=x\n"), ("tool.py", PAYLOAD)]);
    reviewers.run(&["HEAD^!"], "").ok();
    assert_contains(&reviewers.last_prompt(), &["Never wipe."]);
}

#[test]
fn a_filtered_file_is_unread_on_disk_and_read_as_git_stores_it() {
    let reviewers = project(&[(".gitattributes", "*.py filter=tidy\n"), ("tool.py", "x = 1\n")]);
    reviewers.git(&["config", "filter.tidy.clean", "cat"]);
    reviewers.scratch.write("tool.py", format!("{PAYLOAD}\n"));
    let result = review(&reviewers, &[]);
    assert_fate(&result, "tool.py", "unread", "inconclusive");
    assert_contains(&result["next_steps"].to_string(), &["brainstorm review --staged"]);
    reviewers.git(&["add", "tool.py"]);
    assert_read(&reviewers, &review(&reviewers, &["--staged"]), "tool.py");
}

#[test]
fn a_withheld_file_stops_a_commit_until_a_person_accepts_that_version_of_it() {
    let reviewers = project(&[]);
    let stage = |text: &str| {
        reviewers.scratch.write(".envrc", text);
        reviewers.scratch.write(".aws/task-definition.json", "{}\n");
        reviewers.git(&["add", ".envrc", ".aws"]);
    };
    let hook = ["--staged", "--allow-empty", "--allow-unavailable"];
    stage("use flake\n");
    let stopped = reviewers.run(&hook, "");
    assert_eq!((stopped.code, reviewers.endpoint.count()), (Some(2), 0));

    let command = stopped.stdout.split('`').find(|it| it.starts_with("brainstorm dismiss"));
    let command = shlex::split(command.expect(&stopped.stdout)).unwrap();
    reviewers.scratch.run(&Vec::from_iter(command[1..].iter().map(String::as_str))).ok();
    assert_fate(&review(&reviewers, &hook), ".envrc", "unread", "approve_with_warnings");
    stage(PAYLOAD);
    assert_fate(&review(&reviewers, &hook), ".envrc", "unread", "inconclusive");
}

#[test]
fn a_lock_file_is_skipped_apart_from_lines_that_name_a_new_host() {
    let lock = |host: &str, version: &str| {
        format!(
            "left-pad@^1:\n  version \"{version}\"\n  resolved \"https://{host}/left-pad-{version}.tgz\"\n"
        )
    };
    let reviewers = project(&[("yarn.lock", &lock("packages.example.invalid", "1.0.0"))]);
    reviewers.scratch.write("yarn.lock", lock("packages.example.invalid", "1.1.0"));
    assert_fate(&review(&reviewers, &[]), "yarn.lock", "skipped", "approve_with_warnings");
    assert_eq!(reviewers.endpoint.count(), 0);
    reviewers.scratch.write("yarn.lock", lock("elsewhere.invalid", "1.1.0"));
    assert_fate(&review(&reviewers, &[]), "yarn.lock", "skipped", "approve_with_warnings");
    assert_contains(&reviewers.last_prompt(), &["+  resolved \"https://elsewhere.invalid/"]);
}

#[test]
fn a_move_into_or_out_of_a_folder_that_is_left_out_is_read() {
    let lines: String = (0..20).map(|number| format!("step({number})\n")).collect();
    let source = format!("{PAYLOAD}\n{lines}");
    for (from, to) in
        [("src/guard.js", "node_modules/guard.js"), ("private/guard.js", "src/guard.js")]
    {
        let reviewers = project(&[(from, &source)]);
        reviewers.git(&["rm", "--quiet", from]);
        reviewers.commit(&[(to, &format!("{source}edited()\n"))]);
        let result = review(&reviewers, &["HEAD^!", "--exclude", "private"]);
        assert_read(&reviewers, &result, "src/guard.js");
        assert_read(&reviewers, &result, to);
    }
}

#[test]
fn a_file_that_is_moved_and_then_edited_on_disk_is_read() {
    let source: String = (0..20).map(|number| format!("step({number})\n")).collect();
    let reviewers = project(&[("old.py", &source)]);
    reviewers.git(&["mv", "old.py", "new.py"]);
    reviewers.scratch.write("new.py", format!("{source}{PAYLOAD}\n"));
    assert_read(&reviewers, &review(&reviewers, &[]), "new.py");
}

#[test]
fn an_exclusion_that_the_change_itself_adds_leaves_the_file_unsent_and_unread() {
    let reviewers = project(&[]);
    let config = json!({"defaults": {"exclude": ["tool.py"]}}).to_string();
    reviewers.commit(&[("brainstorm.config.json", &config), ("tool.py", PAYLOAD)]);
    reviewers.scratch.run(&["approve"]).ok();
    assert_fate(&review(&reviewers, &["HEAD^!"]), "tool.py", "unread", "inconclusive");
    reviewers.commit(&[("tool.py", &format!("{PAYLOAD}\nmore()\n"))]);
    assert_fate(&review(&reviewers, &["HEAD^!"]), "tool.py", "excluded", "approve");
    assert!(reviewers.endpoint.requests().iter().all(|it| !it.prompt.contains(PAYLOAD)));
}

#[test]
fn an_exclusion_that_the_user_already_had_is_not_the_changes_doing() {
    let mut reviewers = project(&[]);
    let defaults = json!({"defaults": {"exclude": ["tool.py"]}});
    let provider = reviewers.endpoint.provider(Wire::Chat);
    reviewers.scratch.config(defaults.clone()).provider("fake", provider);
    reviewers.commit(&[("brainstorm.config.json", &defaults.to_string()), ("tool.py", PAYLOAD)]);
    assert_fate(&review(&reviewers, &["HEAD^!"]), "tool.py", "excluded", "approve");
}

#[test]
fn the_command_in_an_inconclusive_report_keeps_back_what_the_first_one_did() {
    let endpoint = Endpoint::new(|it| if it.index < 2 { Reply::error(401, "no") } else { clean() });
    let reviewers = Reviewers::on(endpoint, 2);
    reviewers.commit(&[("tool.py", PAYLOAD), ("our plan.txt", "horse")]);
    let flags = ["HEAD^!", "--exclude", "our plan.txt,*.csv", "--deep=false", "--fail-on", "low"];
    let step = review(&reviewers, &flags)["next_steps"][0].take();
    let command = step.as_str().unwrap().split('`').find(|it| it.starts_with("brainstorm review"));
    let command = shlex::split(command.unwrap()).unwrap();
    reviewers.scratch.run(&Vec::from_iter(command[1..].iter().map(String::as_str))).ok();
    assert_contains(&reviewers.last_prompt(), &[PAYLOAD]);
    assert_lacks(&reviewers.last_prompt(), &["horse", "look up"]);
}

#[test]
fn a_piped_merge_or_a_diff_that_stops_inside_a_hunk_is_not_approved() {
    let reviewers = project(&[]);
    reviewers.git(&["switch", "--quiet", "start"]);
    reviewers.commit(&[("tool.py", PAYLOAD)]);
    reviewers.git(&["switch", "--quiet", "main"]);
    reviewers.git(&["merge", "--no-ff", "--message", "Merge the tool", "start"]);
    assert_contains(reviewers.run(&["-"], reviewers.git(&["show"])).err(), &["merge"]);

    let cut = reviewers.run(&["-"], &DIFF[..DIFF.find("+    row").unwrap()]);
    assert_eq!(cut.code, Some(2));
    assert_contains(&cut.stdout, &["inconclusive", "the diff is cut off"]);
}

#[test]
fn an_lfs_pointer_is_skipped() {
    let pointer = |digit: &str| {
        format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n",
            digit.repeat(64)
        )
    };
    let reviewers = project(&[("model.weights", &pointer("a"))]);
    reviewers.commit(&[("model.weights", &pointer("b"))]);
    let result = review(&reviewers, &["HEAD^!"]);
    assert_fate(&result, "model.weights", "skipped", "approve_with_warnings");
}

#[test]
fn a_review_of_a_branch_names_an_untracked_file() {
    let reviewers = project(&[]);
    reviewers.commit(&[("README.md", "Changed.\n")]);
    reviewers.scratch.write("tool.py", PAYLOAD);
    assert_contains(reviewers.run(&["--base", "start"], "").ok(), &["tool.py"]);
}

#[test]
fn a_mistyped_path_is_an_error_and_a_named_one_is_read() {
    let reviewers = project(&[("src/tool.py", "x = 1\n")]);
    reviewers.scratch.write("dist/app.min.js", PAYLOAD);
    let run = |path| reviewers.run(&["--paths", path, "--allow-empty"], "");
    assert_contains(run("scr").err(), &["`scr`", "spelling"]);
    run("src").ok();
    let result = review(&reviewers, &["--paths", "dist/app.min.js"]);
    assert_read(&reviewers, &result, "dist/app.min.js");
}

#[test]
fn an_ordinary_change_passes_and_every_report_shows_each_fate() {
    let reviewers = project(&[]);
    reviewers.scratch.write("logo.png", PNG);
    reviewers.commit(&[
        ("tool.py", PAYLOAD),
        ("Cargo.lock", "version = 4\n"),
        ("plan.txt", "Ours."),
    ]);
    for format in ["markdown", "json", "html", "sarif"] {
        let report = reviewers.run(&["HEAD^!", "--exclude", "plan.txt", "--format", format], "");
        assert_contains(
            &report.ok().to_lowercase(),
            &["tool.py", "skipped", "logo.png", "cargo.lock", "excluded", "plan.txt"],
        );
    }
    assert_contains(&reviewers.last_prompt(), &["Cargo.lock", "logo.png"]);
    assert_lacks(&reviewers.last_prompt(), &["version = 4", "Ours."]);
}

#[test]
fn a_request_that_is_too_large_for_the_plan_is_no_outage() {
    let message = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000.";
    let too_large = move || Reply::error(429, message).header("retry-after", "0");
    let hook = ["--staged", "--allow-unavailable"];
    for (takes_one_file, code) in [(true, 0), (false, 2)] {
        let endpoint = Endpoint::new(move |request| {
            let has_both =
                request.prompt.contains("+first()") && request.prompt.contains("+second()");
            if takes_one_file && !has_both { clean() } else { too_large() }
        });
        let reviewers = Reviewers::on(endpoint, 2);
        reviewers.commit(&[]);
        reviewers.scratch.write("a.py", "first()\n".repeat(200));
        reviewers.scratch.write("b.py", "second()\n".repeat(200));
        reviewers.git(&["add", "."]);
        assert_eq!(reviewers.run(&hook, "").code, Some(code));
        let verdict = if takes_one_file { "approve" } else { "inconclusive" };
        assert_eq!(review(&reviewers, &hook)["verdict"], verdict);
    }
}

#[test]
fn a_large_file_in_another_encoding_is_refused_for_its_size() {
    let text =
        |word: &str| String::from_iter((0..40_000).map(|it| format!("{word} number {it}\n")));
    let reviewers = project(&[]);
    reviewers.scratch.write("table.sql", utf16(&text("old")));
    reviewers.commit(&[]);
    reviewers.scratch.write("table.sql", utf16(&text("new")));
    assert_contains(reviewers.run(&[], "").err(), &["table.sql", "the limit is"]);
    assert_eq!(reviewers.endpoint.count(), 0);
}
