//! The files in which a project tells reviewers what it expects.

use std::collections::HashSet;
use std::path::Path;

use brainstorm_core::flow::review::Rule;
use brainstorm_core::limits::{self, KB};
use brainstorm_core::text::{list_of_globs, shorten};
use indexmap::IndexMap;

use crate::admit::{self, Asked, Selection};
use crate::{Tree, slashed};

/// Of each, the nearest to a file applies.
const NAMES: [&str; 4] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"];
/// Each of Copilot's files in here names the paths that it applies to.
const BY_PATTERN: &str = ".github/instructions";
const RULE_BYTES: usize = 16 * KB;
const ALL_BYTES: usize = 48 * KB;

impl Tree {
    /// `notes` gets what was cut or left out.
    pub fn rules(&self, changed: &[&str], notes: &mut Vec<String>) -> anyhow::Result<Vec<Rule>> {
        let places = |path: &str, name: &str| {
            Vec::from_iter(
                Path::new(path).ancestors().skip(1).map(|folder| slashed(&folder.join(name))),
            )
        };
        let all: HashSet<_> = changed
            .iter()
            .flat_map(|path| NAMES.map(|name| places(path, name)))
            .flatten()
            .collect();
        let mut entries =
            self.entries(&Vec::from_iter(all.iter().map(String::as_str).chain([BY_PATTERN])))?;
        let present: HashSet<_> = entries.iter().map(|entry| entry.path.clone()).collect();
        let mut files_of: IndexMap<String, Vec<String>> = IndexMap::new();
        for (path, name) in changed.iter().flat_map(|path| NAMES.map(|name| (path, name))) {
            let nearest = places(path, name).into_iter().find(|place| present.contains(place));
            nearest
                .into_iter()
                .for_each(|place| files_of.entry(place).or_default().push(path.to_string()));
        }
        entries
            .retain(|it| files_of.contains_key(&it.path) || it.path.ends_with(".instructions.md"));
        let (mut rules, mut bytes) = (Vec::<Rule>::new(), 0);
        self.read(
            &entries,
            Asked::ByName,
            |_| true,
            |path, text| {
                let text = text.unwrap_or_default();
                let files = files_of.swap_remove(path).unwrap_or_else(|| applying(&text, changed));
                let kept = shorten(text.trim(), RULE_BYTES);
                match rules.iter_mut().find(|rule| *rule.text == *kept) {
                    _ if files.is_empty() || kept.is_empty() => {}
                    Some(same) => same.files.extend(files),
                    None if bytes + kept.len() > ALL_BYTES => {
                        notes.push(format!(
                            "{path} was left out, as the rules come to over {}",
                            limits::size(ALL_BYTES)
                        ));
                    }
                    None => {
                        let cut = format!(
                            "Only the first {} of {path} were sent",
                            limits::size(RULE_BYTES)
                        );
                        notes.extend((text.trim().len() > RULE_BYTES).then_some(cut));
                        bytes += kept.len();
                        rules.push(Rule { path: path.into(), text: admit::words(&kept), files });
                    }
                }
                true
            },
        )?;
        Ok(rules)
    }
}

/// The changed files that the `applyTo` line of a file's front matter names.
fn applying(text: &str, changed: &[&str]) -> Vec<String> {
    let Some(list) = text.lines().take(20).find_map(|line| line.strip_prefix("applyTo:")) else {
        return Vec::new();
    };
    let patterns = list_of_globs(list.trim().trim_matches(['"', '\'']));
    let named = Selection::new(&[], &patterns).unwrap_or_default();
    changed.iter().filter(|path| named.excludes(path)).map(|path| path.to_string()).collect()
}
