//! Defines findings, rulings and remarks as a review's result holds them, and as a later review
//! reads them back.
//!
//! These types are a stored format, and their doc comments are published in its JSON Schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Dismissal;
use crate::parse::finding::{Edit, Placement, Severity};
use crate::seat::model_of;
use crate::text::shorten;

/// The most bytes of a description or a suggestion that an abridged finding keeps.
const BRIEF_BYTES: usize = 400;

/// One fault, with who found it and how it stood up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReviewFinding {
    /// It names this fault at this grade. A re-review keeps it.
    pub id: String,
    pub title: String,
    pub severity: Severity,
    /// Its grade before the examiners lowered it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowered_from: Option<Severity>,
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
    /// The fix, as edits whose lines code has found in the project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fix: Vec<Edit>,
    /// The line that it points at, as the change or the file has it.
    pub code: String,
    pub source: FindingSource,
    /// The seats that reported it. The secret check has none.
    pub models: Vec<String>,
    /// Whether it points at the change, or at code in which its quote was found.
    pub grounded: bool,
    pub place: Placement,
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
    /// It is minor, and a re-review made it on code that had been reviewed before. It does not block.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    /// The change has been edited, and the panel has yet to rule whether that fixed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_ruling: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// Each reviewer's own version.
    pub members: Vec<Member>,
}

// Where a finding comes from.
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

// How a finding came out. `Upheld`: an examiner confirmed it. `Disputed`: an examiner refuted it,
// but that did not end it. `Refuted`: the examiners ended it. `Lone`: one model reported it, and no
// ruling settled it. `Dismissed`: a person dismissed it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Two or more models found it blind.
    Agreed,
    Upheld,
    Disputed,
    Refuted,
    /// The fault is older than the change.
    Preexisting,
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
    /// It is the same fault as another finding.
    Duplicate,
    Unsure,
    /// The fault is older than the change.
    Preexisting,
    Refuted,
    /// Only for a remark: it reports no fault.
    NoFault,
}

// One examiner's ruling on a finding or a remark.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    // The examiner's seat.
    pub model: String,
    pub ruling: Stance,
    /// The grade that the examiner would give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// For a duplicate, the title of the finding that it repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    pub reason: String,
    pub file: String,
    // The code in `file` that the examiner gives as proof.
    pub quote: String,
    // False if the ruling needed a quote to end the finding, and that quote proves nothing.
    pub counts: bool,
    /// Why its quote proves nothing.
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
    /// Returns how many distinct models reported or upheld the finding.
    pub fn support(&self) -> usize {
        self.agreement + self.upheld_by
    }

    /// Returns true if the finding is still open: it is not refuted, preexisting or dismissed.
    pub fn stands(&self) -> bool {
        !self.has_ended() && self.standing != Standing::Dismissed
    }

    /// Returns true if the panel has refuted the finding, or found it older than the change.
    pub fn has_ended(&self) -> bool {
        matches!(self.standing, Standing::Refuted | Standing::Preexisting)
    }

    /// Returns the finding without the parts that only a human reader needs, for storing compactly.
    /// The quotes that ended it are kept, since a later review checks that they still hold.
    pub fn abridged(mut self) -> Self {
        let has_ended = self.has_ended();
        self.rulings.retain(|ruling| has_ended && ruling.counts && !ruling.quote.is_empty());
        for ruling in &mut self.rulings {
            ruling.reason.clear();
        }
        for text in [&mut self.description, &mut self.suggestion] {
            *text = shorten(text, BRIEF_BYTES).into_owned();
        }
        Self { members: Vec::new(), dismissal: None, fix: Vec::new(), ..self }
    }

    /// Returns true if the examiners lowered the finding's grade all the way to low.
    pub(super) fn is_lowered_to_low(&self) -> bool {
        self.lowered_from.is_some() && self.severity == Severity::Low
    }

    /// Returns true if `seat`, or another seat of the same model, reported the finding.
    pub(super) fn is_found_by(&self, seat: &str) -> bool {
        self.models.iter().any(|finder| model_of(finder) == model_of(seat))
    }

    /// Returns true if the secret check made the finding.
    pub fn is_secret(&self) -> bool {
        self.source == FindingSource::SecretCheck
    }
}

impl Ruling {
    /// Returns true if the ruling speaks against a finding of this `grade`, doubts it, or gives it
    /// a milder grade.
    pub fn is_dissent(&self, grade: Severity) -> bool {
        match self.ruling {
            Stance::Upheld => self.severity.is_some_and(|given| given.is_milder_than(grade)),
            Stance::Duplicate => false,
            Stance::Refuted | Stance::Preexisting | Stance::Unsure | Stance::NoFault => true,
        }
    }
}
