//! Words the fates of a change's files: which were read, which were not, and why.

use std::collections::BTreeMap;

use brainstorm_core::change::{Fate, Reason};
use brainstorm_core::flow::review::{Coverage, Omission};

use crate::text::{count, some_of};

/// The most paths that one group lists. The rest are counted.
const MOST_NAMED: usize = 50;

/// The files that share a fate and a reason.
pub struct FateGroup {
    pub fate: Fate,
    /// What follows the fate, such as `, as lock files: Cargo.lock`.
    pub detail: String,
}

impl FateGroup {
    /// Formats the group as an item of a Markdown list. `escape` keeps a path from being read as
    /// markup.
    pub fn item(&self, escape: impl Fn(&str) -> String) -> String {
        format!("- **{}**{}", self.fate, escape(&self.detail))
    }
}

/// Counts the files by fate, as in `The change has 5 files: 3 read, 2 skipped.` Returns `None` for
/// plain code, which has no files.
pub fn headline(coverage: &Coverage) -> Option<String> {
    let fates = &coverage.files_by_fate;
    let counts = [
        ("read", &fates.read),
        ("excluded", &fates.excluded),
        ("skipped", &fates.skipped),
        ("unread", &fates.unread),
    ];
    let counts = counts.iter().filter(|(_, paths)| !paths.is_empty());
    let counts: Vec<_> = counts.map(|(fate, paths)| format!("{} {fate}", paths.len())).collect();

    let parts = if coverage.parts > 1 {
        format!(" It was sent in {} parts.", coverage.parts)
    } else {
        String::new()
    };
    let files = count(fates.total(), "file");
    (!counts.is_empty()).then(|| format!("The change has {files}: {}.{parts}", counts.join(", ")))
}

/// Groups the files that were not read by their reason, and adds one group for those that were. The
/// worst fate comes first.
pub fn groups(coverage: &Coverage) -> Vec<FateGroup> {
    let mut by_reason: BTreeMap<Reason, Vec<String>> = BTreeMap::new();
    for omission in &coverage.omissions {
        by_reason.entry(omission.reason).or_default().push(described(omission));
    }
    let group = |(reason, paths): (Reason, Vec<String>)| FateGroup {
        fate: reason.fate(),
        detail: format!(", {reason}: {}", some_of(&paths, MOST_NAMED)),
    };
    let mut groups: Vec<_> = by_reason.into_iter().map(group).collect();

    let read = &coverage.files_by_fate.read;
    if !read.is_empty() {
        groups.push(FateGroup {
            fate: Fate::Read,
            detail: format!(": {}", some_of(read, MOST_NAMED)),
        });
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.fate));
    groups
}

/// Formats all [`groups`] as a Markdown list. `escape` keeps a path from being read as markup.
pub fn list(coverage: &Coverage, escape: impl Fn(&str) -> String) -> String {
    Vec::from_iter(groups(coverage).iter().map(|group| group.item(&escape))).join("\n")
}

/// Returns the path of a file that was not read and, if someone accepted that, who did and why.
fn described(Omission { path, accepted, .. }: &Omission) -> String {
    let Some(accepted) = accepted else { return path.clone() };
    let by = accepted.by.as_ref().map(|who| format!(" by {who}")).unwrap_or_default();
    format!("{path} (accepted{by}: {})", accepted.reason)
}
