//! Collects the rule files, such as `AGENTS.md`, in which a project tells reviewers what it
//! expects.
//!
//! [`places`] names the possible files between the top and each changed file, and [`scope`] says
//! which changed files each governs. [`gather`] reads them and follows their [`imports`]. This file
//! keeps the result within the size limits. The module reads only through [`Tree`], and does not
//! interpret the rules themselves.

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

use self::gather::ApplicableRule;
use self::unsent::{Unsent, UnsentReason};
use crate::{Tree, admit};

/// The most that is sent of one rule file, and of all of them together.
const RULE_BYTES: usize = 16 * KB;
const ALL_BYTES: usize = 48 * KB;

impl Tree {
    /// Returns the rules for the `changed` files, the most important first. `notes` gets a line on
    /// each kind of file that was cut or left out.
    pub fn rules(&self, changed: &[&str], notes: &mut Vec<String>) -> anyhow::Result<Vec<Rule>> {
        let (applicable, mut unsent) = gather::gather(self, changed)?;
        let rules = within_limits(without_copies(applicable), &mut unsent, notes);
        notes.extend(unsent.into_notes());
        Ok(rules)
    }
}

/// Merges the rule files that have the same text, since teams copy one text to each tool's file.
/// The first copy stays, and governs the files of all.
fn without_copies(applicable: Vec<ApplicableRule>) -> Vec<ApplicableRule> {
    let mut by_text: IndexMap<String, ApplicableRule> = IndexMap::new();
    for file in applicable {
        let text = file.text.trim().to_owned();
        match by_text.get_mut(&text) {
            Some(first) => first.files.extend(file.files),
            None => {
                by_text.insert(text, file);
            }
        }
    }
    by_text.into_values().collect()
}

/// Turns rule files into rules, in order, within the size limits. A long file is cut, with a line
/// in `notes`. One that no longer fits is added to `unsent`, though a smaller one after it may
/// still go.
fn within_limits(
    applicable: Vec<ApplicableRule>,
    unsent: &mut Unsent,
    notes: &mut Vec<String>,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut room = ALL_BYTES;
    for ApplicableRule { path, text, files, .. } in applicable {
        let text = text.trim();
        let bytes = text.len().min(RULE_BYTES);
        if bytes > room {
            unsent.add(UnsentReason::OverLimit, &path, None);
            continue;
        }

        room -= bytes;
        if bytes < text.len() {
            notes.push(format!("Only the first {} of {path} were sent", limits::size(RULE_BYTES)));
        }
        let text = admit::masked_text(&shorten(text, RULE_BYTES));
        rules.push(Rule { path, text, files: files.into_iter().map(String::from).collect() });
    }
    rules
}
