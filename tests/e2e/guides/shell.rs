//! Runs a page's commands in one bash process, in a scratch home.
//!
//! The output goes to a terminal, as a reader's does. Stdin is empty, so no command asks a question.

use std::fs;

use brainstorm_testkit::{Endpoint, Scratch};

use super::compare::GAP;
use super::models;
use crate::BINARY;
use crate::docs::root;
use crate::terminal::screen::Screen;

/// The terminal's width, at which reports wrap their lines.
const COLUMNS: u16 = 100;
/// The terminal's height, which must hold the output of a whole page.
const ROWS: u16 = 2000;

/// Ends each command's output. The command's exit code and a newline follow it.
const END_OF_OUTPUT: &str = "@@ end of output, exit code ";

/// The shell of a reader who has installed the binary, and is in a clone of the repository.
pub struct Shell {
    scratch: Scratch,
    /// Pairs of a text that the pages show, and the text that it stands for in this test.
    stand_ins: Vec<(&'static str, String)>,
    _models: Endpoint,
}

impl Shell {
    pub fn new() -> Self {
        let models = models::start();
        let mut scratch = Scratch::new(BINARY);
        for program in [BINARY, "git", "chmod", "mv", "sort", "tail"] {
            scratch.link(program);
        }
        fs::create_dir(scratch.project().join("scripts")).unwrap();
        scratch.symlink(root().join("scripts/example-project"), "scripts/example-project");

        let home = scratch.home().display().to_string();
        let stand_ins = vec![
            // This address is as long as the real one, so that the tables that hold it stay aligned.
            ("https://ai.example.com", models.url()),
            ("/home/you", home),
            ("/home/you/brainstorm", scratch.project().display().to_string()),
        ];
        scratch.env("GIT_PAGER", "cat");
        scratch.env("MODELS_URL", models.url());
        scratch.env("SETUP", root().join("tests/e2e/guides/setup"));
        Self { scratch, stand_ins, _models: models }
    }

    /// Makes the Gitea that the pages name lead to the one that `scripts/with-gitea` started.
    pub fn with_gitea(mut self) -> Self {
        let setting = |name| std::env::var(name).expect("a variable that scripts/with-gitea sets");
        self.stand_ins.push(("https://gitea.example.com", setting("GITEA_URL")));
        self.stand_ins.push(("YOUR_PASSWORD", setting("GITEA_PASSWORD")));
        for program in ["curl", "jq", "openssl"] {
            self.scratch.link(program);
        }
        self
    }

    /// Runs the page's file in `setup/`, or else `default.sh`, and then the commands. Returns the
    /// lines that each command left on the screen, with the stand-ins put back.
    pub fn run(&self, page_name: &str, commands: &[String]) -> Vec<Vec<String>> {
        let script = self
            .scratch
            .write(self.scratch.tmp().join("page.sh"), self.script(page_name, commands));
        let mut bash = self.scratch.program("bash");
        bash.arg(script);
        let written = Screen::spawn(bash, COLUMNS).end().raw;

        let mut transcript = text_on_screen(&written);
        for (shown, real) in &self.stand_ins {
            transcript = transcript.replace(real, shown);
        }

        let mut outputs = Vec::new();
        let mut rest = transcript.as_str();
        for command in commands {
            let Some((printed, after)) = rest.split_once(END_OF_OUTPUT) else {
                panic!("the shell ended at `{command}`:\n{rest}");
            };
            let (exit_code, after) = after.split_once('\n').unwrap();
            // A review exits with 1 or 2 if it does not approve. Anything else is a broken command.
            assert!(["0", "1", "2"].contains(&exit_code), "`{command}` failed:\n{printed}");
            outputs
                .push(printed.trim_end().lines().map(|line| line.trim_end().to_owned()).collect());
            rest = after;
        }
        outputs
    }

    /// Returns the bash script that runs the setup and the commands, and marks each output's end.
    fn script(&self, page_name: &str, commands: &[String]) -> String {
        let has_own_setup = root().join(format!("tests/e2e/guides/setup/{page_name}.sh")).exists();
        let setup = if has_own_setup { page_name } else { "default" };
        let mut script = format!("exec < /dev/null\nsource \"$SETUP/{setup}.sh\" || exit\n");

        // The function hands the exit code on, for a page that shows `echo $?`.
        script +=
            &format!("end() {{ local code=$?; echo \"{END_OF_OUTPUT}$code\"; return $code; }}\n");
        for command in commands {
            let mut command = command.clone();
            for (shown, real) in &self.stand_ins {
                command = command.replace(shown, real);
            }
            script += &format!("{command}\nend\n");
        }
        script
    }
}

/// Returns the text that these bytes leave on a terminal, with no colours, and with the lines that
/// the terminal wrapped joined again. Each run of progress lines becomes a gap, because models
/// finish in any order.
fn text_on_screen(written: &str) -> String {
    let mut terminal = vt100::Parser::new(ROWS, COLUMNS, 0);
    terminal.process(written.as_bytes());
    let screen = terminal.screen();

    let gap_line = format!("{GAP}\n");
    let mut text = String::new();
    for (index, row) in (0..ROWS).zip(screen.rows(0, COLUMNS)) {
        let is_wrapped = screen.row_wrapped(index);
        // The progress display ends a line by padding it with spaces up to the terminal's width.
        let is_progress = is_wrapped && row.ends_with("    ");
        if !is_progress {
            text += &row;
            if !is_wrapped {
                text.push('\n');
            }
        } else if !text.ends_with(&gap_line) {
            text += &gap_line;
        }
    }
    text
}
