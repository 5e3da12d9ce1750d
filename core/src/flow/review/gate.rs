//! What stops a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::read::finding::{Finding, Place, Severity};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gate {
    /// The least severity that blocks.
    pub fail_on: Severity,
    /// How many different models must have found or upheld a finding.
    pub min_agreement: usize,
    pub examine: Examine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Examine {
    /// Each finding of one model that is above low, or would block
    Notable,
    /// The blocking findings that only one model made
    Blocking,
    /// Every finding that only one model made
    All,
    /// None of them
    None,
    /// Only the serious findings that code could not place. A review that is not deep does this.
    #[schemars(skip)]
    Unplaced,
}

impl Default for Gate {
    fn default() -> Self {
        Self { fail_on: Severity::High, min_agreement: 1, examine: Examine::Unplaced }
    }
}

impl Gate {
    pub fn stops(&self, severity: Severity) -> bool {
        if severity == Severity::Ungraded {
            self.fail_on == Severity::Low
        } else {
            severity <= self.fail_on
        }
    }

    /// Whether its reviewer is asked again about a finding, for a grade or a place.
    pub fn doubts(&self, finding: &Finding) -> bool {
        match finding.severity {
            Severity::Ungraded => true,
            severity => self.stops(severity) && finding.place == Place::Unknown,
        }
    }

    /// The severities that block, as words before `finding`.
    pub fn words(&self) -> &'static str {
        match self.fail_on {
            Severity::Critical => "critical",
            Severity::High => "critical or high",
            Severity::Ungraded | Severity::Medium => "critical, high or medium",
            Severity::Low => "blocking",
        }
    }
}
