//! Records the rule files that are not sent, and writes the notes that say why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use brainstorm_core::change::Reason;
use brainstorm_core::limits;

use super::ALL_BYTES;
use super::imports::MOST_HOPS;
use crate::notes::path_list;

/// Why a rule file is not sent. Its `Display` has the wording for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnsentReason {
    Policy(Reason),
    Missing,
    BrokenLink,
    Outside,
    TooDeep,
    Overridden,
    OnRequest,
    NotMdc,
    BadGlob,
    OverLimit,
}

/// The words that follow "Rule files left out".
impl fmt::Display for UnsentReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(reason) => reason.fmt(f),
            Self::Missing => f.write_str("as missing from the base revision"),
            Self::BrokenLink => f.write_str("as links that lead to no file"),
            Self::Outside => f.write_str("as outside the repository"),
            Self::TooDeep => write!(f, "as more than {MOST_HOPS} imports deep"),
            Self::Overridden => f.write_str("as an AGENTS.override.md replaces them"),
            Self::OnRequest => f.write_str("as their tool applies them only on request"),
            Self::NotMdc => f.write_str("as Cursor reads only .mdc files there"),
            Self::BadGlob => f.write_str("as their front matter has an invalid glob"),
            Self::OverLimit => write!(f, "as the rules come to over {}", limits::size(ALL_BYTES)),
        }
    }
}

/// The unsent rule files by path, each with its reason and the file that imports it, if any.
#[derive(Default)]
pub struct Unsent(BTreeMap<String, (UnsentReason, Option<String>)>);

impl Unsent {
    /// Records why the file at `path` is not sent. If it has a reason already, that one stays.
    pub fn add(&mut self, reason: UnsentReason, path: &str, importer: Option<&str>) {
        self.0.entry(path.to_owned()).or_insert((reason, importer.map(String::from)));
    }

    /// Forgets the reason for a file that turns out to apply in another way.
    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    /// Returns one note for each reason, which lists its files.
    pub fn into_notes(self) -> Vec<String> {
        let mut by_reason: BTreeMap<UnsentReason, BTreeSet<String>> = BTreeMap::new();
        for (path, (reason, importer)) in self.0 {
            let origin =
                importer.map(|importer| format!(" (imported by {importer})")).unwrap_or_default();
            by_reason.entry(reason).or_default().insert(path + &origin);
        }
        let note =
            |(reason, paths)| format!("Rule files left out, {reason}: {}", path_list(&paths));
        by_reason.into_iter().map(note).collect()
    }
}
