//! The files in which a project tells reviewers what it expects.
//!
//! [`places`] names the files on the way to the change, and [`scope`] says which changed files each
//! governs. [`gather`] reads them and follows their [`imports`]. This file keeps the result within
//! the limits.

mod front_matter;
mod gather;
mod imports;
mod listing;
mod places;
mod scope;
#[cfg(test)]
mod tests;
mod unsent;

use brainstorm_core::flow::review::Rule;
use brainstorm_core::limits::{self, KB};
use brainstorm_core::text::shorten;
use indexmap::IndexMap;

use self::gather::Applying;
use self::unsent::{Unsent, Why};
use crate::{Tree, admit};

const RULE_BYTES: usize = 16 * KB;
const ALL_BYTES: usize = 48 * KB;

impl Tree {
    /// The rules for the `changed` files, the most important first. `notes` gets what was cut or
    /// left out.
    pub fn rules(&self, changed: &[&str], notes: &mut Vec<String>) -> anyhow::Result<Vec<Rule>> {
        let (applying, mut unsent) = gather::gather(self, changed)?;
        let rules = within_limits(without_copies(applying), &mut unsent, notes);
        notes.extend(unsent.into_notes());
        Ok(rules)
    }
}

/// Teams copy one text to each tool's file. The first copy stands for all of them.
fn without_copies(applying: Vec<Applying>) -> Vec<Applying> {
    let mut by_text: IndexMap<String, Applying> = IndexMap::new();
    for file in applying {
        let text = file.text.trim().to_owned();
        match by_text.get_mut(&text) {
            Some(first) => first.files.extend(file.files),
            None => drop(by_text.insert(text, file)),
        }
    }
    by_text.into_values().collect()
}

fn within_limits(
    applying: Vec<Applying>,
    unsent: &mut Unsent,
    notes: &mut Vec<String>,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut room = ALL_BYTES;
    for Applying { path, text, files, .. } in applying {
        let text = text.trim();
        let bytes = text.len().min(RULE_BYTES);
        if bytes > room {
            unsent.add(Why::OverLimit, &path, None);
            continue;
        }
        room -= bytes;
        if bytes < text.len() {
            notes.push(format!("Only the first {} of {path} were sent", limits::size(RULE_BYTES)));
        }
        let text = admit::words(&shorten(text, RULE_BYTES));
        rules.push(Rule { path, text, files: files.into_iter().map(String::from).collect() });
    }
    rules
}
