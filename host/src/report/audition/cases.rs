//! The report of `audition --list`, which shows the past commits that an audition would use.

use std::path::{Path, PathBuf};

use brainstorm_core::audition::{Case, short_id};
use serde::Serialize;
use serde_json::{Value, json};

use super::words;
use crate::report::common::note_lines;
use crate::report::{Document, Report};
use crate::text::markdown::{self, fenced_as, inline};

/// The cases that were found for an audition, before any model is called.
#[derive(Serialize)]
pub struct CaseList {
    pub cases: Vec<Case>,
    /// The file that holds the cases, for the user to edit. None if it could not be written.
    pub file: Option<PathBuf>,
    pub notes: Vec<String>,
    /// The flags that the list was made with, which its audition needs too.
    #[serde(skip)]
    pub flags: Vec<String>,
}

impl Report for CaseList {
    /// Lists the faults and the controls, and ends with the command that auditions them.
    fn markdown(&self) -> Document {
        let head = vec![
            "# Cases for an audition".into(),
            format!("The list has {}. No model was called.", words::kinds(self.cases.iter())),
        ];

        let mut body = Vec::new();
        let (faults, controls): (Vec<_>, Vec<_>) =
            self.cases.iter().partition(|case| case.fix.is_some());
        for (title, cases) in [("## Faults", faults), ("## Controls", controls)] {
            if !cases.is_empty() {
                body.push(title.to_owned());
                body.push(Vec::from_iter(cases.into_iter().map(list_item)).join("\n"));
            }
        }

        let mut conclusion = Vec::from_iter(note_lines(&self.notes));
        if let Some(file) = &self.file {
            conclusion.push(
                "The cases are in the file that the command below names. Remove any that is not a \
                 real fault, add your own, and run:"
                    .into(),
            );
            conclusion.push(fenced_as("sh", &audition_command(file, &self.flags)));
        }
        Document { head, body, conclusion, ..Document::default() }
    }

    fn json(&self) -> Value {
        json!(self)
    }

    fn is_error(&self) -> bool {
        false
    }
}

/// Returns the shell command, properly quoted, that auditions the cases in `file` with `flags`.
fn audition_command(file: &Path, flags: &[String]) -> String {
    let path = file.to_string_lossy();
    let mut words = vec!["brainstorm", "audition", "--cases", &path];
    words.extend(flags.iter().map(String::as_str));
    let quoted = words.into_iter().map(|word| shlex::try_quote(word).unwrap_or(word.into()));
    Vec::from_iter(quoted).join(" ")
}

/// Renders a case as a list item: its commit, the commit that fixed it, and why it was picked.
fn list_item(case: &Case) -> String {
    let mut lines = vec![format!(
        "- **{}** {}",
        short_id(&case.commit),
        markdown::inline_with_code(&case.subject)
    )];
    if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
        lines.push(format!(
            "  - Fixed by {} {}",
            short_id(fix),
            markdown::inline_with_code(subject)
        ));
    }
    lines.push(format!("  - {}", inline(&case.reason)));
    lines.join("\n")
}
