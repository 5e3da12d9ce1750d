//! Writes to the terminal. A command's result goes to stdout, and everything else to stderr.
//!
//! Secrets are masked and control characters made visible on the way. CI runners obey workflow
//! commands such as `::error::` in a job's output, so those are also defused in models' text.

use std::io::{self, ErrorKind, IsTerminal, Write};

use dialoguer::console::Term;

use crate::config::Config;
use crate::providers::Registry;
use crate::report::{Report, terminal};
use crate::secret::scrub;
use crate::text::controls_shown;

pub use crate::report::Format;

/// The start of a workflow command in the older syntax. A CI runner obeys it anywhere in a line.
const OLD_COMMAND: &str = "##[";

/// Prints `text` and a newline on stdout, with secrets masked and control characters made visible.
pub fn print(text: &str) -> io::Result<()> {
    print_unfiltered(&controls_shown(&scrub(text)))
}

/// Prints `text` and a newline on stdout as it is. The caller must have masked its secrets.
fn print_unfiltered(text: &str) -> io::Result<()> {
    ignore_broken_pipe(writeln!(io::stdout().lock(), "{text}"))
}

/// Turns a broken pipe into success, since a reader such as `head` may stop once it has enough.
fn ignore_broken_pipe(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes `bytes` to stdout for another program, changing nothing but masking secrets. If stdout is
/// a terminal, they are printed as ordinary text instead.
fn print_exactly(bytes: &[u8]) -> io::Result<()> {
    if stdout_is_terminal() {
        return print(String::from_utf8_lossy(bytes).trim_end());
    }
    let mut stdout = io::stdout().lock();
    let write_chunk = |chunk: std::str::Utf8Chunk| {
        stdout.write_all(scrub(chunk.valid()).as_bytes())?;
        stdout.write_all(chunk.invalid())
    };
    ignore_broken_pipe(bytes.utf8_chunks().try_for_each(write_chunk))
}

pub fn stdout_is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Prints Markdown rendered for the terminal on stdout: wrapped to its width, and in colour unless
/// `NO_COLOR` is set or the terminal is dumb.
pub fn print_rendered(markdown: &str, config: &Config) -> io::Result<()> {
    let has_colour =
        config.env.setting("NO_COLOR").is_none() && config.env.get("TERM") != Some("dumb");
    let (_, columns) = Term::stdout().size();
    print_unfiltered(&terminal::render(markdown, columns.into(), has_colour))
}

/// Prints the whole of `report` on stdout in `format`. Markdown is rendered if stdout is a
/// terminal.
pub fn print_report(report: &dyn Report, format: Format, config: &Config) -> anyhow::Result<()> {
    let text = report.full_text(format);
    match format {
        Format::Markdown if stdout_is_terminal() => print_rendered(&text, config)?,
        Format::Json => print_json(&text)?,
        _ => print_markdown(&text, config)?,
    }
    Ok(())
}

/// Prints JSON so that a CI runner finds no workflow command in it. `##[` is written with a `\u`
/// escape, which leaves the values unchanged.
pub fn print_json(json: &str) -> io::Result<()> {
    print(&json.replace(OLD_COMMAND, r"#\u0023["))
}

/// Prints an HTML page, with character references that defuse any workflow command in it.
pub fn print_html(page: &str) -> io::Result<()> {
    print(&without_commands(page, "&#58;", "#&#35;["))
}

/// Prints Markdown. In a CI job, any workflow command in it is defused with a backslash.
pub fn print_markdown(text: &str, config: &Config) -> io::Result<()> {
    if is_actions_job(config) {
        return print(&without_commands(text, r"\:", r"##\["));
    }
    print(text)
}

/// Prints a patch byte for byte.
///
/// A workflow command in a patch can't be escaped. So in a CI job, such a patch is put between two
/// lines that tell the runner to obey nothing in it, which `git apply` passes over.
pub fn print_patch(patch: &[u8], config: &Config) -> io::Result<()> {
    let text = String::from_utf8_lossy(patch);
    let needs_guard = is_actions_job(config) && without_commands(&text, "", "") != text;
    if !needs_guard {
        return print_exactly(patch);
    }

    let token = uuid::Uuid::new_v4();
    let stop = format!("::stop-commands::{token}\n");
    let resume = format!("::{token}::\n");
    print_exactly(&[stop.as_bytes(), patch, resume.as_bytes()].concat())
}

/// Returns true in a job of GitHub, Gitea or Forgejo Actions, whose runners obey workflow commands.
fn is_actions_job(config: &Config) -> bool {
    ["GITHUB_ACTIONS", "GITEA_ACTIONS", "FORGEJO_ACTIONS"]
        .iter()
        .any(|variable| config.env.get(variable).is_some())
}

/// Defuses the workflow commands in `text`, which are lines that start with `::`, and `##[`
/// anywhere.
///
/// The first colon of such a line becomes `escaped_colon`, and each `##[` becomes
/// `escaped_old_command`. The caller picks spellings that mean the same in its format.
fn without_commands(text: &str, escaped_colon: &str, escaped_old_command: &str) -> String {
    let mut defused = String::new();
    for line in text.split_inclusive('\n') {
        if line.trim_start().starts_with("::") {
            defused += &line.replacen(':', escaped_colon, 1);
        } else {
            defused += line;
        }
    }
    defused.replace(OLD_COMMAND, escaped_old_command)
}

/// Asks `question` on stderr, and reads a line from stdin. Returns true only for `y` or `yes`.
pub fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// Prints a line on stderr, with secrets masked and workflow commands defused. A failure to write
/// is ignored, since stderr may be closed.
pub fn eprint(line: &str) {
    eprint_workflow_command(&without_commands(line, r"\:", r"##\["));
}

/// Prints a line on stderr with secrets masked, and leaves a workflow command in it for a CI runner
/// to obey.
pub fn eprint_workflow_command(line: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", controls_shown(&scrub(line)));
}

/// Returns true if stderr is a terminal, so that a person is likely to read it as it comes.
pub fn stderr_is_terminal() -> bool {
    io::stderr().is_terminal()
}

/// Prints on stderr the warnings from loading the config and the providers.
pub fn show_config_warnings(registry: &Registry) {
    for warning in &registry.warnings {
        eprint(&format!("warning: {warning}"));
    }
}
