//! Runs the commands that the guides and the README show, and checks the output that they show.
//!
//! In a page's `console` blocks, a line that starts with `$ ` is a command, and the lines below it
//! are its output. All commands of a page run in order in one shell, with the real binary, a scratch
//! home and scripted models. A line of `…` stands for any number of lines that the page leaves out.
//! To add an example, write only its command, have the output filled in as below, and then replace
//! the lines that don't matter with `…`.
//!
//! After a change to a message, repair the pages with this command, and read the diff:
//! `INSTA_UPDATE=always cargo test --workspace --test e2e -- guides::`. For the guide to pull
//! requests, run `INSTA_UPDATE=always .ci/steps/65-gitea`.
//!
//! The files in `setup/` and `answers/`, and `varying.txt`, are read when a test runs, so a change
//! to them needs no new build.

mod compare;
mod models;
mod page;
mod shell;

use std::fs;
use std::path::Path;

use brainstorm_testkit::Scratch;

use self::compare::Comparer;
use self::page::Page;
use self::shell::Shell;
use crate::BINARY;
use crate::docs::{pages_under, root};

/// Reads a file of this module's folder.
fn read_data(name: &str) -> String {
    fs::read_to_string(root().join("tests/e2e/guides").join(name)).unwrap()
}

/// Runs the commands of the page at this path, and fails with a diff if its output is stale.
/// With `INSTA_UPDATE=always`, rewrites the stale output instead.
fn check_page(path: &str, shell: Shell) {
    let file = root().join(path);
    let mut page = Page::parse(&fs::read_to_string(&file).unwrap());
    let commands: Vec<String> = page.examples().map(|example| example.command.clone()).collect();
    assert!(!commands.is_empty(), "{path} has no command in a console block");

    let page_name = file.file_stem().unwrap().to_str().unwrap();
    let outputs = shell.run(page_name, &commands);

    let comparer = Comparer::new(&read_data("varying.txt"));
    let mut is_stale = false;
    for (example, printed) in page.examples().zip(outputs) {
        if !comparer.matches(&example.output, &printed) {
            example.output = comparer.repair(&example.output, &printed);
            is_stale = true;
        }
    }
    if !is_stale {
        return;
    }

    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::write(&file, page.render()).unwrap();
    } else {
        let diff = diff_against(&file, &page.render());
        panic!(
            "{path} shows output (-) that differs from what is printed (+).\n\
             If the change is meant, run this test again with INSTA_UPDATE=always.\n\n{diff}"
        );
    }
}

/// Returns the unified diff from a file to a new text for it.
fn diff_against(file: &Path, new_text: &str) -> String {
    let scratch = Scratch::new(BINARY);
    let new_file = scratch.write("printed.md", new_text);
    let mut git = scratch.git_command();
    let output = git.args(["diff", "--no-index"]).arg(file).arg(new_file).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// Defines a test for each page, and `TESTED_PAGES` as the list of their paths.
macro_rules! page_tests {
    ($($test:ident: $path:literal,)*) => {
        const TESTED_PAGES: &[&str] = &[$($path),*];
        $(
            #[test]
            fn $test() {
                check_page($path, Shell::new());
            }
        )*
    };
}

page_tests! {
    readme: "README.md",
    getting_started: "docs/guides/getting-started.md",
    review_a_branch: "docs/guides/review-a-branch.md",
    make_a_decision: "docs/guides/make-a-decision.md",
    reach_consensus: "docs/guides/reach-consensus.md",
    choose_a_panel: "docs/guides/choose-a-panel.md",
    use_in_an_editor: "docs/guides/use-in-an-editor.md",
    connect_providers: "docs/guides/connect-providers.md",
    keep_history: "docs/guides/keep-history.md",
    run_a_team_server: "docs/guides/run-a-team-server.md",
    migrate: "docs/guides/migrate.md",
    write_an_adapter: "docs/guides/write-an-adapter.md",
}

const PULL_REQUEST_GUIDE: &str = "docs/guides/review-pull-requests.md";

#[test]
#[ignore = "needs a real Gitea: run .ci/steps/65-gitea"]
fn review_pull_requests_on_gitea() {
    check_page(PULL_REQUEST_GUIDE, Shell::new().with_gitea());
}

#[test]
fn every_guide_with_a_console_block_has_a_test() {
    for guide in pages_under(&root().join("docs/guides")) {
        let mut page = Page::parse(&fs::read_to_string(&guide).unwrap());
        let has_test = guide.ends_with(PULL_REQUEST_GUIDE)
            || TESTED_PAGES.iter().any(|path| guide.ends_with(path));
        assert!(has_test || page.examples().count() == 0, "{} has no test", guide.display());
    }
}

/// Returns the arguments of each call of `brainstorm` in a line of shell.
fn brainstorm_calls(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_default();
    let commands = words.split(|word| ["|", "&&", ">", "<", "exec"].contains(&word.as_str()));
    commands
        .filter_map(|command| command.split_first())
        .filter(|(program, _)| *program == "brainstorm")
        .map(|(_, arguments)| arguments.to_vec())
        .collect()
}

/// A `sh` block holds commands that a test can't run, such as those that need an editor.
#[test]
fn the_commands_that_are_not_run_have_real_subcommands_and_flags() {
    let scratch = Scratch::new(BINARY);
    let mut files = pages_under(&root().join("docs/guides"));
    files.push(root().join("README.md"));

    let mut checked = 0;
    for file in files {
        let page = Page::parse(&fs::read_to_string(&file).unwrap());
        for arguments in page.unrun_lines.iter().flat_map(|line| brainstorm_calls(line)) {
            // The parser refuses an unknown word before it reaches `--help`, which runs nothing.
            let output = scratch.command(&[]).args(&arguments).arg("--help").output().unwrap();
            let error = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{}: {arguments:?}: {error}", file.display());
            checked += 1;
        }
    }
    assert!(checked > 0, "no command was found in any sh block");
}
