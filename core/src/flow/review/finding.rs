//! Findings and remarks as a result holds them, and as a later review reads them back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Dismissal;
use crate::read::finding::{Place, Severity};

/// One fault, with who found it and how it stood up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReviewFinding {
    /// It survives rewording and moved lines, and lapses when its code changes.
    pub id: String,
    pub title: String,
    pub severity: Severity,
    pub category: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub description: String,
    pub suggestion: String,
    /// The code that it is about, as the reviewer quoted it.
    pub evidence: String,
    /// Code to take the place of `evidence`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub replacement: String,
    /// The line that it points at, as the change or the file has it.
    pub code: String,
    pub source: FindingSource,
    /// The seats that reported it. The secret check has none.
    pub models: Vec<String>,
    /// Whether it points at the change, or at code in which its quote was found.
    pub grounded: bool,
    pub place: Place,
    /// Its line in the diff of the whole change, if the diff shows that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// How many different models found it, leaving out any that was not the one asked for.
    pub agreement: usize,
    /// How many further models upheld it.
    pub upheld_by: usize,
    pub standing: Standing,
    pub blocks: bool,
    /// Whether a report leads with it.
    pub lead: bool,
    /// Only a re-review has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Novelty>,
    /// Its code has changed, and the panel has yet to rule whether that fixed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_ruling: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// Each reviewer's own version.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingSource {
    /// A model made it in this review.
    #[default]
    Model,
    /// Code found a secret that is being committed.
    SecretCheck,
    /// It is carried over from an earlier review.
    EarlierReview,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Two or more models found it blind.
    Agreed,
    Upheld,
    Disputed,
    Refuted,
    #[default]
    Lone,
    Dismissed,
}

/// How a finding compares with an earlier review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Novelty {
    New,
    Open,
    Fixed,
}

/// A line of a diff, as forges and code scanners address it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// The file's path before a rename.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_file: Option<String>,
    /// Null for an added line.
    pub old_line: Option<u32>,
    /// For a removed line, the nearest line of the new file.
    pub new_line: u32,
    pub removed: bool,
}

/// One reviewer's version of a finding.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub model: String,
    pub title: String,
    pub severity: Severity,
    pub category: String,
    pub description: String,
    pub suggestion: String,
}

/// What an examiner made of a finding or a remark, from the most in its favour to the least.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Upheld,
    Unsure,
    Refuted,
    /// Only for a remark: it reports no fault.
    NoFault,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub model: String,
    pub ruling: Stance,
    pub reason: String,
    pub file: String,
    pub quote: String,
    pub counts: bool,
    /// Why a refutation does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

/// What a reviewer wrote outside the answer form. It may hold a fault that code can't read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub model: String,
    pub text: String,
    pub standing: RemarkStanding,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RemarkStanding {
    /// It keeps the change from being approved.
    Open,
    /// Two other models ruled that it reports no fault.
    Cleared,
    /// The reviewer was asked again, and gave a plain answer in its place.
    Restated,
}

impl ReviewFinding {
    /// How many different models found or upheld it.
    pub fn support(&self) -> usize {
        self.agreement + self.upheld_by
    }

    pub fn stands(&self) -> bool {
        !matches!(self.standing, Standing::Refuted | Standing::Dismissed)
    }

    pub fn is_secret(&self) -> bool {
        self.source == FindingSource::SecretCheck
    }
}
