//! The report goes to stdout, and all else to stderr. Neither gets a key or a control character.

use std::io::{self, ErrorKind, IsTerminal, Write};

use dialoguer::console::Term;

use crate::config::Config;
use crate::providers::Registry;
use crate::report::{Report, terminal};
use crate::secret::scrub;
use crate::text::controls_shown;

pub use crate::report::Format;

/// How a CI runner's commands of the older kind begin.
const OLD_COMMAND: &str = "##[";

pub fn print(text: &str) -> io::Result<()> {
    write(&controls_shown(&scrub(text)))
}

fn write(text: &str) -> io::Result<()> {
    unless_closed(writeln!(io::stdout().lock(), "{text}"))
}

/// A reader that has seen enough, as `head` does, is no error.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Bytes for another program, in which every line end counts. Only a terminal gets them as text.
fn print_exactly(bytes: &[u8]) -> io::Result<()> {
    if is_terminal() {
        return print(String::from_utf8_lossy(bytes).trim_end());
    }
    let mut stdout = io::stdout().lock();
    let mut write = |chunk: std::str::Utf8Chunk| {
        stdout.write_all(scrub(chunk.valid()).as_bytes())?;
        stdout.write_all(chunk.invalid())
    };
    unless_closed(bytes.utf8_chunks().try_for_each(&mut write))
}

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Markdown, for the terminal that stdout is.
pub fn render(markdown: &str, config: &Config) -> io::Result<()> {
    let has_colour =
        config.env.setting("NO_COLOR").is_none() && config.env.get("TERM") != Some("dumb");
    write(&terminal::render(markdown, Term::stdout().size().1.into(), has_colour))
}

pub fn report(report: &dyn Report, format: Format, config: &Config) -> anyhow::Result<()> {
    let text = report.whole(format);
    Ok(match format {
        Format::Markdown if is_terminal() => render(&text, config),
        Format::Json => print_json(&text),
        _ => print_markdown(&text, config),
    }?)
}

/// JSON in which a CI runner finds no command. Its values are unchanged.
pub fn print_json(json: &str) -> io::Result<()> {
    print(&json.replace(OLD_COMMAND, r"#\u0023["))
}

/// The same for a page.
pub fn print_html(page: &str) -> io::Result<()> {
    print(&without_commands(page, "&#58;", "#&#35;["))
}

/// The same for Markdown, which is changed only in a job.
pub fn print_markdown(text: &str, config: &Config) -> io::Result<()> {
    if is_runners(config) {
        return print(&without_commands(text, r"\:", r"##\["));
    }
    print(text)
}

/// The same for a patch. No byte of it may change, so the runner is told to obey nothing in it.
/// `git apply` passes over the two lines that say so.
pub fn print_patch(patch: &[u8], config: &Config) -> io::Result<()> {
    let text = String::from_utf8_lossy(patch);
    if !is_runners(config) || without_commands(&text, "", "") == text {
        return print_exactly(patch);
    }
    let token = uuid::Uuid::new_v4();
    let (stop, resume) = (format!("::stop-commands::{token}\n"), format!("::{token}::\n"));
    print_exactly(&[stop.as_bytes(), patch, resume.as_bytes()].concat())
}

fn is_runners(config: &Config) -> bool {
    ["GITHUB_ACTIONS", "GITEA_ACTIONS", "FORGEJO_ACTIONS"]
        .iter()
        .any(|it| config.env.get(it).is_some())
}

/// A runner obeys a line that starts with `::`, and `##[` anywhere. `colon` and `old_command` are
/// other spellings of a colon and of `##[`.
fn without_commands(text: &str, colon: &str, old_command: &str) -> String {
    let guarded = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen(':', colon, 1),
        false => line.to_owned(),
    };
    String::from_iter(text.split_inclusive('\n').map(guarded)).replace(OLD_COMMAND, old_command)
}

/// Only a yes is one.
pub fn confirm(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// A line on stderr, which may be closed.
pub fn tell(line: &str) {
    tell_runner(&without_commands(line, r"\:", r"##\["));
}

/// A line on stderr that a CI runner is meant to obey.
pub fn tell_runner(line: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", controls_shown(&scrub(line)));
}

/// Whether a person is likely to read stderr as it comes.
pub fn is_watched() -> bool {
    io::stderr().is_terminal()
}

pub fn warn(registry: &Registry) {
    registry.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
}
