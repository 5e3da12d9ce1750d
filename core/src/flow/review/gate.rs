//! Defines the gate: the user's settings that decide which findings block a change, and which
//! findings other models examine first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parse::finding::{Finding, Placement, Severity};

/// The settings that decide what blocks a change.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gate {
    /// The mildest severity that blocks.
    pub fail_on: Severity,
    /// How many distinct models must have reported or upheld a finding for it to block.
    pub min_agreement: usize,
    /// Which findings the other models are asked to rule on.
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
    /// Returns true if a finding of this `severity` is serious enough to block. An ungraded finding
    /// is so only if every grade blocks.
    pub fn stops(&self, severity: Severity) -> bool {
        if severity == Severity::Ungraded {
            self.fail_on == Severity::Low
        } else {
            severity.is_at_least(self.fail_on)
        }
    }

    /// Returns true if the reviewer should be asked again about `finding`: it has no grade, or it
    /// would block but could not be located.
    pub fn doubts(&self, finding: &Finding) -> bool {
        match finding.severity {
            Severity::Ungraded => true,
            severity => self.stops(severity) && finding.place == Placement::Unknown,
        }
    }

    /// Returns the adjective for the findings that block, such as "critical or high" in "2 critical
    /// or high findings".
    pub fn words(&self) -> &'static str {
        match self.fail_on {
            Severity::Critical => "critical",
            Severity::High => "critical or high",
            Severity::Ungraded | Severity::Medium => "critical, high or medium",
            Severity::Low => "blocking",
        }
    }
}
