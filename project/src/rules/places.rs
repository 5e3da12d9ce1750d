//! Lists the locations at which coding tools look for rule files, and ranks them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::listing::{PathIndex, joined};

/// The kind of a rule file, which decides how it is read. In one folder, an earlier kind ranks
/// higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleKind {
    /// `REVIEW.md`, which is written for reviewers.
    Review,
    Bugbot,
    AgentsOverride,
    Agents,
    /// The standing instructions of Claude Code or Gemini CLI.
    Memory,
    /// A file with neither imports nor conditions.
    Plain,
    ClaudeRule,
    CursorRule,
    CopilotRule,
    /// A `.md` file among Cursor's rules, which Cursor passes over.
    CursorStray,
}

/// Each of these governs the folder that holds it, and all below that.
const FILES: [(&str, RuleKind); 9] = [
    ("REVIEW.md", RuleKind::Review),
    (".cursor/BUGBOT.md", RuleKind::Bugbot),
    ("AGENTS.override.md", RuleKind::AgentsOverride),
    ("AGENTS.md", RuleKind::Agents),
    ("CLAUDE.md", RuleKind::Memory),
    (".claude/CLAUDE.md", RuleKind::Memory),
    ("GEMINI.md", RuleKind::Memory),
    (".github/copilot-instructions.md", RuleKind::Plain),
    (".cursorrules", RuleKind::Plain),
];

/// Folders of rule files, each with the ending of the files' names.
const FOLDERS: [(&str, &str, RuleKind); 4] = [
    (".claude/rules", ".md", RuleKind::ClaudeRule),
    (".cursor/rules", ".mdc", RuleKind::CursorRule),
    (".cursor/rules", ".md", RuleKind::CursorStray),
    (".github/instructions", ".instructions.md", RuleKind::CopilotRule),
];

impl RuleKind {
    /// Returns whether `@path` in such a file is an import.
    pub fn has_imports(self) -> bool {
        matches!(self, Self::AgentsOverride | Self::Agents | Self::Memory | Self::ClaudeRule)
    }
}

/// A path at which a rule file may be.
pub struct RuleLocation<'a> {
    pub path: String,
    pub kind: RuleKind,
    /// The folder that the file governs, which is empty for the top.
    pub folder: &'a str,
    /// The changed files in that folder and below it.
    pub files: BTreeSet<&'a str>,
}

/// A rule file's priority for the limited room in a prompt. The least value goes first, and the
/// fields are compared in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// False for a `REVIEW.md`, which so comes before all others.
    is_for_other_tools: bool,
    /// The depth of the governed folder. A deeper one is nearer to the change, and comes first.
    depth: Reverse<usize>,
    kind: RuleKind,
    /// How many imports lead to the file.
    pub hops: usize,
}

impl RuleLocation<'_> {
    pub fn rank(&self) -> Rank {
        Rank {
            is_for_other_tools: self.kind != RuleKind::Review,
            depth: Reverse(self.folder.split_terminator('/').count()),
            kind: self.kind,
            hops: 0,
        }
    }
}

impl Rank {
    /// Returns the rank of a file that a file of this rank imports.
    pub fn for_import(self) -> Self {
        Self { hops: self.hops + 1, ..self }
    }
}

/// Returns the possible rule locations in every folder from the top down to each changed file. Most
/// of them hold no file.
pub fn on_the_way_to<'a>(changed: &[&'a str], listing: &PathIndex) -> Vec<RuleLocation<'a>> {
    let mut places = Vec::new();
    for (folder, files) in by_folder(changed) {
        let mut add =
            |path, kind| places.push(RuleLocation { path, kind, folder, files: files.clone() });
        for (name, kind) in FILES {
            add(joined(folder, name), kind);
        }
        for (name, ending, kind) in FOLDERS {
            // Copilot has one such folder, at the top.
            if kind == RuleKind::CopilotRule && !folder.is_empty() {
                continue;
            }
            for path in listing.below(&joined(folder, name), ending) {
                add(path, kind);
            }
        }
    }
    places
}

/// Maps each folder that holds a changed file, at any depth, to those files. The top is `""`.
fn by_folder<'a>(changed: &[&'a str]) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for &path in changed {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        for folder in folders.chain([""]) {
            files.entry(folder).or_default().insert(path);
        }
    }
    files
}
