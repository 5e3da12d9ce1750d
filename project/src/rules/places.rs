//! Where each tool looks for its rule files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::listing::{Listing, joined};

/// The way in which a rule file is read. Of the files of one folder, an earlier kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Review,
    Bugbot,
    AgentsOverride,
    Agents,
    /// The standing instructions of Claude Code or Gemini CLI.
    Memory,
    Plain,
    ClaudeRule,
    CursorRule,
    CopilotRule,
    /// A `.md` file among Cursor's rules, which Cursor passes over.
    CursorStray,
}

/// Each of these governs the folder that holds it, and all below that.
const FILES: [(&str, Kind); 9] = [
    ("REVIEW.md", Kind::Review),
    (".cursor/BUGBOT.md", Kind::Bugbot),
    ("AGENTS.override.md", Kind::AgentsOverride),
    ("AGENTS.md", Kind::Agents),
    ("CLAUDE.md", Kind::Memory),
    (".claude/CLAUDE.md", Kind::Memory),
    ("GEMINI.md", Kind::Memory),
    (".github/copilot-instructions.md", Kind::Plain),
    (".cursorrules", Kind::Plain),
];

/// Folders of rule files, each with the ending of the files' names.
const FOLDERS: [(&str, &str, Kind); 4] = [
    (".claude/rules", ".md", Kind::ClaudeRule),
    (".cursor/rules", ".mdc", Kind::CursorRule),
    (".cursor/rules", ".md", Kind::CursorStray),
    (".github/instructions", ".instructions.md", Kind::CopilotRule),
];

impl Kind {
    /// Whether `@path` in such a file is an import.
    pub fn has_imports(self) -> bool {
        matches!(self, Self::AgentsOverride | Self::Agents | Self::Memory | Self::ClaudeRule)
    }
}

/// A path at which a rule file may be.
pub struct Place<'a> {
    pub path: String,
    pub kind: Kind,
    /// The folder that it governs. The top is empty.
    pub folder: &'a str,
    /// The changed files in that folder and below it.
    pub files: BTreeSet<&'a str>,
}

/// A rule's claim to the limited room. The least goes first, and fields count in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_for_other_tools: bool,
    depth: Reverse<usize>,
    kind: Kind,
    /// How many imports lead to the file.
    pub hops: usize,
}

impl Place<'_> {
    pub fn rank(&self) -> Rank {
        Rank {
            is_for_other_tools: self.kind != Kind::Review,
            depth: Reverse(self.folder.split_terminator('/').count()),
            kind: self.kind,
            hops: 0,
        }
    }
}

impl Rank {
    /// The rank of a file that this one imports.
    pub fn of_import(self) -> Self {
        Self { hops: self.hops + 1, ..self }
    }
}

/// The places in every folder between the top and a changed file.
pub fn on_the_way_to<'a>(changed: &[&'a str], listing: &Listing) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for (folder, files) in by_folder(changed) {
        let mut add = |path, kind| places.push(Place { path, kind, folder, files: files.clone() });
        for (name, kind) in FILES {
            add(joined(folder, name), kind);
        }
        for (name, ending, kind) in FOLDERS {
            // Copilot has one such folder, at the top.
            if kind == Kind::CopilotRule && !folder.is_empty() {
                continue;
            }
            for path in listing.below(&joined(folder, name), ending) {
                add(path, kind);
            }
        }
    }
    places
}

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
