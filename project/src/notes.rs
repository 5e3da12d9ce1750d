//! Collects the notes that tell the user which files were left out or masked. It only records those
//! facts, and decides none of them.

use std::collections::{BTreeMap, BTreeSet};

use brainstorm_core::Admitted;
use brainstorm_core::change::Reason;
use brainstorm_core::text::some_of;

use crate::admit;

const NAMES_IN_A_NOTE: usize = 50;

/// The files that were left out, by reason, and the texts in which something was masked.
#[derive(Debug, Default)]
pub struct Notes {
    left_out: BTreeMap<Reason, BTreeSet<String>>,
    masked: BTreeSet<String>,
}

impl Notes {
    /// Records that the file at `path` was left out for `reason`.
    pub fn left_out(&mut self, reason: Reason, path: &str) {
        self.left_out.entry(reason).or_default().insert(path.to_owned());
    }

    /// Records that something was masked in the file at `path`.
    pub fn masked(&mut self, path: &str) {
        self.masked.insert(path.to_owned());
    }

    /// Masks a caller's own text for a prompt. If that changes it, `name` is recorded as masked.
    pub fn admit_text(&mut self, name: &str, text: &str) -> Admitted {
        let admitted = admit::masked_text(text);
        if *admitted != *text {
            self.masked(name);
        }
        admitted
    }

    /// Returns one line for each reason to leave files out, and then one for the masked files.
    pub fn into_lines(self) -> Vec<String> {
        let mut lines = Vec::new();
        for (reason, paths) in &self.left_out {
            lines.push(format!("Left out, {reason}: {}", path_list(paths)));
        }
        if !self.masked.is_empty() {
            lines.push(format!("Key-shaped strings were masked in: {}", path_list(&self.masked)));
        }
        lines
    }
}

/// Joins `paths` into one line for a note. It escapes newlines, and names at most
/// [`NAMES_IN_A_NOTE`].
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    let paths = Vec::from_iter(paths.into_iter().map(|path| path.replace('\n', "\\n")));
    some_of(&paths, NAMES_IN_A_NOTE)
}
