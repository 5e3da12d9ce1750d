//! The cases that `audition --list` has found.

use std::path::PathBuf;

use brainstorm_core::audition::{Case, short_id};
use serde::Serialize;
use serde_json::{Value, json};

use super::words;
use crate::report::common::note_lines;
use crate::report::{Document, Report};
use crate::text::markdown::{self, fenced_as, inline};

#[derive(Serialize)]
pub struct CaseList {
    pub cases: Vec<Case>,
    /// The file that holds them. None if it could not be written.
    pub file: Option<PathBuf>,
    pub notes: Vec<String>,
    /// The flags that the list was made with, which its audition needs too.
    #[serde(skip)]
    pub flags: Vec<String>,
}

impl Report for CaseList {
    fn markdown(&self) -> Document {
        let head = vec![
            "# Cases for an audition".into(),
            format!("The list has {}. No model was called.", words::kinds(self.cases.iter())),
        ];
        let mut body = Vec::new();
        let (faults, controls): (Vec<_>, Vec<_>) =
            self.cases.iter().partition(|it| it.fix.is_some());
        for (title, cases) in [("## Faults", faults), ("## Controls", controls)] {
            if !cases.is_empty() {
                body.extend([
                    title.to_owned(),
                    Vec::from_iter(cases.into_iter().map(item)).join("\n"),
                ]);
            }
        }
        let mut conclusion = Vec::from_iter(note_lines(&self.notes));
        if let Some(file) = &self.file {
            let path = file.to_string_lossy();
            let words = ["brainstorm", "audition", "--cases", &path].into_iter();
            let words = words.chain(self.flags.iter().map(String::as_str));
            let quoted = words.map(|word| shlex::try_quote(word).unwrap_or(word.into()));
            conclusion.push(
                "Remove from this file any pair that is no real fault, add your own, and run:"
                    .into(),
            );
            conclusion.push(fenced_as("sh", &Vec::from_iter(quoted).join(" ")));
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

fn item(case: &Case) -> String {
    let mut lines =
        vec![format!("- **{}** {}", short_id(&case.commit), markdown::words(&case.subject))];
    if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
        lines.push(format!("  - Fixed by {} {}", short_id(fix), markdown::words(subject)));
    }
    lines.push(format!("  - {}", inline(&case.reason)));
    lines.join("\n")
}
