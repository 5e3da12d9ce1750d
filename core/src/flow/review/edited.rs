//! Works out which lines of a change are new since an earlier review.
//!
//! A result stores a short hash of each changed line. A re-review compares its own lines with
//! those, so that a minor finding on code that has already passed need not block.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::ReviewFinding;
use super::since::{Basis, hunk_digests};
use crate::change::hunks::{self, Line};
use crate::change::{Change, ChangedFile};
use crate::text::digest;

/// The number of hex digits in a line's hash. A collision only makes a minor finding look old, so a
/// short hash is enough.
const LINE_HASH_DIGITS: usize = 4;
/// The most line hashes that a result stores. A file whose lines don't fit gets none, and counts as
/// edited throughout once it changes.
const MAX_LINE_HASHES: usize = 2000;

/// The files that differ from what the earlier review read, by path. Each has the numbers of its
/// new lines, or None if those are not known.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EditedLines(BTreeMap<String, Option<BTreeSet<u32>>>);

/// Returns the lines that the diff of `file` adds or removes.
fn changed_lines(file: &ChangedFile) -> impl Iterator<Item = Line<'_>> {
    hunks::lines(&file.diff).filter(Line::is_changed)
}

/// Returns a short hash of a diff line, including its sign.
fn line_hash(line: &Line) -> String {
    digest(&[line.raw.trim_end()])[..LINE_HASH_DIGITS].to_owned()
}

/// Returns, by path, the concatenated hashes of each file's added and removed lines. A file is left
/// out if it would take the total past [`MAX_LINE_HASHES`].
pub(super) fn line_hashes(change: &Change) -> BTreeMap<String, String> {
    let mut room = MAX_LINE_HASHES;
    let mut hashes = BTreeMap::new();
    for file in change.numbered_files() {
        let line_count = changed_lines(file).take(room + 1).count();
        if line_count <= room {
            room -= line_count;
            hashes.insert(
                file.path.clone(),
                changed_lines(file).map(|line| line_hash(&line)).collect(),
            );
        }
    }
    hashes
}

impl EditedLines {
    /// Compares `change` with the hashes in `basis`, which an earlier review stored.
    pub(super) fn new(basis: &Basis, change: &Change) -> Self {
        let digests = hunk_digests(change);
        let mut edited = BTreeMap::new();
        for file in change.numbered_files() {
            if basis.files.get(&file.path) != digests.get(&file.path) {
                let lines = basis.lines.get(&file.path).map(|hashes| new_lines(file, hashes));
                edited.insert(file.path.clone(), lines);
            }
        }
        // A diff with no line numbers can't be compared, so all of it counts as new.
        for file in change.sent_files().filter(|file| file.is_loose) {
            edited.insert(file.path.clone(), None);
        }
        Self(edited)
    }

    /// Returns true if `finding` may be on a new line. It is false only if the finding is known to
    /// be on code that the earlier review read.
    pub(super) fn may_touch(&self, finding: &ReviewFinding) -> bool {
        let file = finding.file.as_deref().filter(|_| finding.grounded);
        file.is_none_or(|file| self.has(file, finding.line))
    }

    /// Returns true if `line` of `file` is new. Where the file has been edited, but `line` or the
    /// file's new lines are not known, the line counts as new.
    pub(super) fn has(&self, file: &str, line: Option<u32>) -> bool {
        match (self.0.get(file), line) {
            (None, _) => false,
            (Some(Some(lines)), Some(line)) => lines.contains(&line),
            (Some(_), _) => true,
        }
    }
}

/// Returns the numbers of the changed lines of `file` whose hash occurs more often now than in
/// `earlier_hashes`. A line that has gained a copy is new wherever it occurs, since nothing says
/// which copy came first.
fn new_lines(file: &ChangedFile, earlier_hashes: &str) -> BTreeSet<u32> {
    let hashed = Vec::from_iter(changed_lines(file).map(|line| (line_hash(&line), line)));
    let mut gained: HashMap<&[u8], isize> = HashMap::new();
    for (hash, _) in &hashed {
        *gained.entry(hash.as_bytes()).or_default() += 1;
    }
    for hash in earlier_hashes.as_bytes().chunks(LINE_HASH_DIGITS) {
        *gained.entry(hash).or_default() -= 1;
    }

    let new = hashed.iter().filter(|(hash, _)| gained[hash.as_bytes()] > 0);
    new.filter_map(|(_, line)| line.number()).collect()
}
