//! Which lines of a change are new since an earlier review.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::ReviewFinding;
use super::since::{Basis, hunk_digests};
use crate::change::hunks::{self, Line};
use crate::change::{Change, ChangedFile};
use crate::text::digest;

/// Two lines with one mark only make a minor finding look old, so a short one does.
const MARK_DIGITS: usize = 4;
/// A result holds no more marks than this. Beyond them, a file counts as edited as a whole.
const MOST_MARKS: usize = 2000;

/// The files that differ from what the earlier review read, each with its new lines where those are known.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Edited(BTreeMap<String, Option<BTreeSet<u32>>>);

fn changed_lines(file: &ChangedFile) -> impl Iterator<Item = Line<'_>> {
    hunks::lines(&file.diff).filter(Line::is_changed)
}

fn mark(line: &Line) -> String {
    digest(&[line.raw.trim_end()])[..MARK_DIGITS].to_owned()
}

/// For each file, a mark of each added or removed line.
pub(super) fn marks(change: &Change) -> BTreeMap<String, String> {
    let mut room = MOST_MARKS;
    let mut marks = BTreeMap::new();
    for file in change.numbered_files() {
        if let Some(left) = room.checked_sub(changed_lines(file).take(room + 1).count()) {
            room = left;
            marks.insert(file.path.clone(), changed_lines(file).map(|it| mark(&it)).collect());
        }
    }
    marks
}

impl Edited {
    pub(super) fn new(basis: &Basis, change: &Change) -> Self {
        let digests = hunk_digests(change);
        let differs = |file: &&ChangedFile| basis.files.get(&file.path) != digests.get(&file.path);
        let lines = |file: &ChangedFile| Some(new_lines(file, basis.lines.get(&file.path)?));
        let edited = change.numbered_files().filter(differs).map(|it| (it.path.clone(), lines(it)));
        let unnumbered =
            change.sent_files().filter(|it| it.is_loose).map(|it| (it.path.clone(), None));
        Self(edited.chain(unnumbered).collect())
    }

    /// False only if the finding is known to be on code that the earlier review has read.
    pub(super) fn may_touch(&self, finding: &ReviewFinding) -> bool {
        let file = finding.file.as_deref().filter(|_| finding.grounded);
        file.is_none_or(|file| self.has(file, finding.line))
    }

    pub(super) fn has(&self, file: &str, line: Option<u32>) -> bool {
        match (self.0.get(file), line) {
            (None, _) => false,
            (Some(Some(lines)), Some(line)) => lines.contains(&line),
            (Some(_), _) => true,
        }
    }
}

/// A line that has gained a copy is new in all its places, since nothing says which came first.
fn new_lines(file: &ChangedFile, earlier_marks: &str) -> BTreeSet<u32> {
    let marked = Vec::from_iter(changed_lines(file).map(|line| (mark(&line), line)));
    let mut gained: HashMap<&[u8], isize> = HashMap::new();
    for (mark, _) in &marked {
        *gained.entry(mark.as_bytes()).or_default() += 1;
    }
    for mark in earlier_marks.as_bytes().chunks(MARK_DIGITS) {
        *gained.entry(mark).or_default() -= 1;
    }
    let new = marked.iter().filter(|(mark, _)| gained[mark.as_bytes()] > 0);
    new.filter_map(|(_, line)| line.number()).collect()
}
