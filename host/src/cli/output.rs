//! The report goes to stdout, and all else to stderr. Neither gets a key or a control character.

use std::io::{self, ErrorKind, IsTerminal, Write};

use dialoguer::console::Term;

use crate::config::Config;
use crate::providers::Registry;
use crate::report::{Report, terminal};
use crate::secret::scrub;
use crate::text::controls_shown;

pub use crate::report::Format;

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
pub fn print_exactly(bytes: &[u8]) -> io::Result<()> {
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
    Ok(if format == Format::Markdown && is_terminal() {
        render(&text, config)
    } else {
        print(&text)
    }?)
}

/// GitHub's runner obeys commands in what a step prints, and a model's text must be none.
pub fn without_commands(text: String, config: &Config) -> String {
    if config.env.get("GITHUB_ACTIONS").is_none() {
        return text;
    }
    let lead = |line: &str| if line.trim_start().starts_with("::") { "\\" } else { "" };
    text.split_inclusive('\n')
        .flat_map(|line| [lead(line), line])
        .collect::<String>()
        .replace("##[", "##\\[")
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
    let _ = writeln!(io::stderr().lock(), "{}", controls_shown(&scrub(line)));
}

/// Whether a person is likely to read stderr as it comes.
pub fn is_watched() -> bool {
    io::stderr().is_terminal()
}

pub fn warn(registry: &Registry) {
    registry.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
}
