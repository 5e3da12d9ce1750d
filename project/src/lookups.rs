//! The host's answers to what models look up. A bad lookup gets an answer that says so.

mod search;

use std::fmt::Write;

use brainstorm_core::limits::KB;
use brainstorm_core::look::{Look, Seen, squeezed};
use brainstorm_core::text::shorten;
use indexmap::IndexSet;

use crate::{Tree, admit};

/// Nearly every source file fits, so it comes whole.
const READ_BYTES: usize = 100 * KB;
const LINE_BYTES: usize = 2000;
const MOST_NAMES: usize = 300;
const MOST_QUOTED_LINES: usize = 20;
const QUOTED_LINE_BYTES: usize = 1000;
/// The same for a file that is missing and one that is withheld.
const NO_SUCH_FILE: &str = "There is no such file among those that may be read. Paths start at the top of the project; list a folder to see them.";

/// An answer that shows parts of `files`.
fn seen(text: &str, files: Vec<String>) -> Seen {
    Seen { files, ..Seen::saying(admit::words(text)) }
}

fn saying(text: &str) -> Seen {
    seen(text, Vec::new())
}

impl Tree {
    pub fn answer(&self, look: &Look) -> Seen {
        let answer = match look {
            Look::Read { path, from, to } => {
                self.excerpt(&self.relative(path), from.unwrap_or(1), *to)
            }
            Look::Search(text) => self.search_text(text),
            Look::Pattern(pattern) => self.search_pattern(pattern),
            Look::List(folder) => self.list(&self.relative(folder)),
            Look::Find { path, code } => self.find(&self.relative(path), code),
            Look::Whole { path } => self.whole(&self.relative(path)),
        };
        answer.unwrap_or_else(|error| saying(&format!("The lookup failed: {error:#}")))
    }

    fn excerpt(&self, path: &str, from: u32, to: Option<u32>) -> anyhow::Result<Seen> {
        let text = match self.text(path)? {
            Some(Ok(text)) => text,
            Some(Err(reason)) => {
                return Ok(saying(&format!("It is among the files that are left out, {reason}.")));
            }
            None => return Ok(saying(NO_SUCH_FILE)),
        };
        let count = text.lines().count();
        let wanted = from..=to.unwrap_or(u32::MAX);
        let mut shown = String::new();
        let mut last = 0;
        let mut rest = String::new();
        for (line, number) in text.lines().zip(1..).filter(|(_, number)| wanted.contains(number)) {
            if shown.len() >= READ_BYTES {
                rest = format!(" For the rest, read from {number}.");
                break;
            }
            writeln!(shown, "{number} {}", shorten(line, LINE_BYTES))?;
            last = number;
        }
        if last == 0 {
            return Ok(saying(&format!("The file has {count} lines, and none is in that range.")));
        }
        write!(shown, "(Lines {from} to {last} of {count}.{rest})")?;
        Ok(seen(&shown, vec![path.into()]))
    }

    fn list(&self, folder: &str) -> anyhow::Result<Seen> {
        let entries = self.entries(&[folder])?;
        let names: IndexSet<_> = (entries.iter())
            .filter_map(|entry| entry.path.get(folder.len() + usize::from(!folder.is_empty())..))
            .filter_map(|below| below.split_inclusive('/').next())
            .collect();
        let shown = Vec::from_iter(names.iter().take(MOST_NAMES).copied()).join("\n");
        Ok(saying(&match names.len() {
            0 => "There is no such folder among those that may be read. The top is \".\".".into(),
            count if count > MOST_NAMES => format!("{shown}\n(And {} more.)", count - MOST_NAMES),
            _ => shown,
        }))
    }

    fn whole(&self, path: &str) -> anyhow::Result<Seen> {
        let text = self.text(path)?.and_then(Result::ok);
        Ok(text
            .map(|text| Seen { files: vec![path.into()], ..Seen::saying(text) })
            .unwrap_or_default())
    }

    fn find(&self, path: &str, code: &str) -> anyhow::Result<Seen> {
        let text = self.text(path)?.and_then(Result::ok).unwrap_or_default();
        let mut lines: Vec<_> =
            (1..).zip(text.lines()).filter(|(_, line)| squeezed(line).contains(code)).collect();
        lines.sort_by_cached_key(|(_, line)| squeezed(line) != code);
        let lines = lines.into_iter().take(MOST_QUOTED_LINES);
        let lines =
            lines.map(|(number, line)| (number, shorten(line, QUOTED_LINE_BYTES).into_owned()));
        Ok(Seen { lines: lines.collect(), files: vec![path.into()], ..Seen::default() })
    }
}
