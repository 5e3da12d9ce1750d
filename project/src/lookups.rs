//! Answers the lookups that models ask for: reading a file, searching and listing a folder. A bad
//! lookup gets an answer that says so, and is never an error. This module reads files only through
//! [`Tree`], and knows nothing of who asked.

mod search;
#[cfg(test)]
mod tests;

use std::path::Path;

use brainstorm_core::limits::KB;
use brainstorm_core::lookup::{Lookup, LookupAnswer, without_whitespace};
use brainstorm_core::text::shorten;
use indexmap::IndexSet;

use crate::tree::FileText;
use crate::{Tree, admit};

/// The most that one read returns. Nearly every source file fits, so it comes whole.
const READ_BYTES: usize = 100 * KB;
const LINE_BYTES: usize = 2000;
const MOST_NAMES: usize = 300;
const MOST_SIMILAR_PATHS: usize = 10;
const MOST_QUOTED_LINES: usize = 20;
const QUOTED_LINE_BYTES: usize = 1000;
/// The answer is the same for a missing file and a withheld one, so it gives no name away.
const NO_SUCH_FILE: &str = "There is no such file among those that may be read. Paths start at the top of the project; list a folder to see them.";

/// Returns an answer with the masked `text`, which shows parts of `files`.
fn answer_showing(text: &str, files: Vec<String>) -> LookupAnswer {
    LookupAnswer { files, ..LookupAnswer::message(admit::masked_text(text)) }
}

/// Returns an answer with the masked `text`, which shows no file's contents.
fn message_answer(text: &str) -> LookupAnswer {
    answer_showing(text, Vec::new())
}

fn failure(error: &anyhow::Error) -> LookupAnswer {
    message_answer(&format!("The lookup failed: {error:#}"))
}

/// Returns the path of the file that a lookup reads, as the model wrote it. Returns None for a
/// search or a listing.
fn path_of(lookup: &Lookup) -> Option<&str> {
    match lookup {
        Lookup::Read { path, .. } | Lookup::Find { path, .. } | Lookup::Whole { path } => {
            Some(path)
        }
        Lookup::Search(_) | Lookup::Pattern(_) | Lookup::List(_) => None,
    }
}

impl Tree {
    /// Returns one answer for each of `lookups`, in their order. All the searches share one pass
    /// over the project, and a file that several lookups name is read once.
    pub fn answer(&self, lookups: &[Lookup]) -> Vec<LookupAnswer> {
        let paths =
            Vec::from_iter(lookups.iter().filter_map(path_of).map(|path| self.relative(path)));
        let files = self.files(&Vec::from_iter(paths.iter().map(String::as_str)));
        let searched = self.search(lookups);

        let answer = |lookup: &Lookup| {
            let path = path_of(lookup).map(|given| self.relative(given)).unwrap_or_default();
            let text = files.as_ref().map(|files| files.get(&path));
            match lookup {
                Lookup::Read { from, to, .. } => match text {
                    Ok(Some(text)) => excerpt(&path, text, from.unwrap_or(1), *to),
                    Ok(None) => self.no_such_file(&path),
                    Err(error) => failure(error),
                },
                Lookup::Find { code, .. } => {
                    text.map_or_else(failure, |text| find_quote(&path, text, code))
                }
                Lookup::Whole { .. } => text.map_or_else(failure, |text| whole_file(&path, text)),
                Lookup::Search(_) | Lookup::Pattern(_) => {
                    searched.as_ref().map_or_else(failure, |answers| answers[lookup].clone())
                }
                Lookup::List(folder) => {
                    self.list(&self.relative(folder)).unwrap_or_else(|error| failure(&error))
                }
            }
        };
        lookups.iter().map(answer).collect()
    }

    /// Returns the answer for a file that is missing or withheld. It names readable files that may
    /// have been meant, which saves the model a round of lookups.
    fn no_such_file(&self, path: &str) -> LookupAnswer {
        let asked = Path::new(path);
        let as_folder = asked.with_extension("");
        let all = self.all_entries().unwrap_or_default().iter().map(|entry| entry.path.as_str());
        let inside = all.clone().filter(|other| Path::new(other).parent() == Some(&as_folder));
        let elsewhere = all.filter(|other| Path::new(other).file_name() == asked.file_name());
        let similar = Vec::from_iter(inside.chain(elsewhere).take(MOST_SIMILAR_PATHS));
        if similar.is_empty() {
            return message_answer(NO_SUCH_FILE);
        }
        message_answer(&format!("{NO_SUCH_FILE} Some with similar paths:\n{}", similar.join("\n")))
    }

    /// Returns the names directly in `folder` that models may see, one a line. A subfolder's name
    /// ends in `/`.
    fn list(&self, folder: &str) -> anyhow::Result<LookupAnswer> {
        let entries = self.entries(&[folder])?;
        let names: IndexSet<_> = (entries.iter())
            .filter_map(|entry| entry.path.get(folder.len() + usize::from(!folder.is_empty())..))
            .filter_map(|below| below.split_inclusive('/').next())
            .collect();
        let shown = Vec::from_iter(names.iter().take(MOST_NAMES).copied()).join("\n");
        Ok(message_answer(&match names.len() {
            0 => "There is no such folder among those that may be read. The top is \".\".".into(),
            count if count > MOST_NAMES => format!("{shown}\n(And {} more.)", count - MOST_NAMES),
            _ => shown,
        }))
    }
}

/// Returns lines `from` to `to` of a file with their numbers, counted from 1, or to its end if `to`
/// is None. A long result stops at [`READ_BYTES`] and says where to go on. For a file that is not
/// sent, the answer gives the reason.
fn excerpt(path: &str, text: &FileText, from: u32, to: Option<u32>) -> LookupAnswer {
    let text = match text {
        Ok(text) => text,
        Err(reason) => {
            return message_answer(&format!("It is among the files that are left out, {reason}."));
        }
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
        shown += &format!("{number} {}\n", shorten(line, LINE_BYTES));
        last = number;
    }

    if last == 0 {
        return message_answer(&format!("The file has {count} lines, and none is in that range."));
    }
    answer_showing(&format!("{shown}(Lines {from} to {last} of {count}.{rest})"), vec![path.into()])
}

/// Returns a file's whole masked text, or an empty answer if it is missing or not sent.
fn whole_file(path: &str, text: Option<&FileText>) -> LookupAnswer {
    match text {
        Some(Ok(text)) => {
            LookupAnswer { files: vec![path.into()], ..LookupAnswer::message(text.clone()) }
        }
        _ => LookupAnswer::default(),
    }
}

/// Returns the numbered lines of a file that contain `code`, exact matches first, so that a model's
/// quote can be checked. Whitespace is ignored, and `code` must have none. A file that is missing
/// or not sent has no lines.
fn find_quote(path: &str, text: Option<&FileText>, code: &str) -> LookupAnswer {
    let text = text.and_then(|text| text.as_deref().ok()).unwrap_or_default();
    let mut lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| without_whitespace(line).contains(code))
        .collect();
    lines.sort_by_cached_key(|(_, line)| without_whitespace(line) != code);
    let lines = lines.into_iter().take(MOST_QUOTED_LINES);
    let lines = lines.map(|(number, line)| (number, shorten(line, QUOTED_LINE_BYTES).into_owned()));
    LookupAnswer { lines: lines.collect(), files: vec![path.into()], ..LookupAnswer::default() }
}
