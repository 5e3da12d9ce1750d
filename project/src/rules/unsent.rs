//! The rule files that are not sent, and the notes that say why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use brainstorm_core::change::Reason;
use brainstorm_core::limits;

use super::ALL_BYTES;
use super::imports::MOST_HOPS;
use crate::notes::named;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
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
impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(reason) => reason.fmt(f),
            Self::Missing => f.write_str("as missing from the base revision"),
            Self::BrokenLink => f.write_str("as links that lead to no file"),
            Self::Outside => f.write_str("as outside the repository"),
            Self::TooDeep => write!(f, "as more than {MOST_HOPS} imports deep"),
            Self::Overridden => f.write_str("as an AGENTS.override.md replaces them"),
            Self::OnRequest => f.write_str("as only an agent or a person picks them"),
            Self::NotMdc => f.write_str("as Cursor reads only .mdc files there"),
            Self::BadGlob => f.write_str("as their front matter has an invalid glob"),
            Self::OverLimit => write!(f, "as the rules come to over {}", limits::size(ALL_BYTES)),
        }
    }
}

/// Each path with its reason, and with the file that imports it, if any does.
#[derive(Default)]
pub struct Unsent(BTreeMap<String, (Why, Option<String>)>);

impl Unsent {
    /// The first reason for a path stands.
    pub fn add(&mut self, why: Why, path: &str, importer: Option<&str>) {
        self.0.entry(path.to_owned()).or_insert((why, importer.map(String::from)));
    }

    /// Takes back a reason, for a file that applies by another route.
    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    /// One note for each reason.
    pub fn into_notes(self) -> Vec<String> {
        let mut by_reason: BTreeMap<Why, BTreeSet<String>> = BTreeMap::new();
        for (path, (why, importer)) in self.0 {
            let origin = importer.map(|it| format!(" (imported by {it})")).unwrap_or_default();
            by_reason.entry(why).or_default().insert(path + &origin);
        }
        let note = |(why, paths)| format!("Rule files left out, {why}: {}", named(&paths));
        by_reason.into_iter().map(note).collect()
    }
}
