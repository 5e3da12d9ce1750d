//! The notes that say which files were left out or masked.

use std::collections::{BTreeMap, BTreeSet};

use brainstorm_core::Admitted;
use brainstorm_core::change::Reason;
use brainstorm_core::text::some_of;

use crate::admit;

const NAMES_IN_A_NOTE: usize = 50;

#[derive(Debug, Default)]
pub struct Notes {
    left_out: BTreeMap<Reason, BTreeSet<String>>,
    masked: BTreeSet<String>,
}

impl Notes {
    pub fn left_out(&mut self, reason: Reason, path: &str) {
        self.left_out.entry(reason).or_default().insert(path.to_owned());
    }

    pub fn masked(&mut self, path: &str) {
        self.masked.insert(path.to_owned());
    }

    /// Admits a caller's own text, and notes under `name` if anything in it was masked.
    pub fn words(&mut self, name: &str, text: &str) -> Admitted {
        let admitted = admit::words(text);
        if *admitted != *text {
            self.masked(name);
        }
        admitted
    }

    pub fn into_lines(self) -> Vec<String> {
        let left_out =
            self.left_out.iter().map(|(why, it)| format!("Left out, {why}: {}", named(it)));
        let mut lines: Vec<_> = left_out.collect();
        if !self.masked.is_empty() {
            lines.push(format!("Key-shaped strings were masked in: {}", named(&self.masked)));
        }
        lines
    }
}

/// The paths on one line.
pub fn named<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    let paths = Vec::from_iter(paths.into_iter().map(|path| path.replace('\n', "\\n")));
    some_of(&paths, NAMES_IN_A_NOTE)
}
