//! The config's `defaults`, which are arguments for the calls and commands that leave them out.
//! This file also says how a project's defaults combine with the user's.

use std::num::NonZeroU8;

use anyhow::ensure;
use brainstorm_core::flow::debate::{Form, Stop, Style};
use brainstorm_core::flow::review::{Examine, FOCUSES, Gate};
use brainstorm_core::parse::finding::Severity;
use brainstorm_project::SizeLimit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::limits::ROUNDS;

/// Each is the tools' argument of that name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Defaults {
    pub panel: Option<String>,
    pub models: Vec<String>,
    #[schemars(range(min = 0))]
    pub max_cost_usd: Option<f64>,
    pub save: Option<bool>,
    pub deep: Option<bool>,
    #[schemars(range(max = ROUNDS))]
    pub rounds: Option<NonZeroU8>,
    pub style: Option<Style>,
    pub synthesis: Option<Form>,
    pub synthesizer: Option<String>,
    pub participate: Option<bool>,
    pub stop: Option<Stop>,
    pub focus: Vec<String>,
    pub instructions: Option<String>,
    pub base: Option<String>,
    pub paths: Vec<String>,
    /// It also holds for `files` and for the lookups of debates, and a call's own `exclude` adds to it.
    pub exclude: Vec<String>,
    pub max_diff_kb: Option<usize>,
    pub examine: Option<Examine>,
    pub fail_on: Option<FailOn>,
    pub min_agreement: Option<NonZeroU8>,
}

// The least severity of a finding that blocks approval, as users write it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    Critical,
    High,
    Medium,
    Low,
}

impl From<FailOn> for Severity {
    fn from(least: FailOn) -> Self {
        match least {
            FailOn::Critical => Self::Critical,
            FailOn::High => Self::High,
            FailOn::Medium => Self::Medium,
            FailOn::Low => Self::Low,
        }
    }
}

impl Defaults {
    /// Fails if a default is out of range, or if both `panel` and `models` are set.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.panel.is_none() || self.models.is_empty(),
            "`defaults` has both `panel` and `models`. Keep one."
        );
        ensure!(
            self.rounds.is_none_or(|rounds| usize::from(rounds.get()) <= ROUNDS),
            "`defaults.rounds` must be from 1 to {ROUNDS}."
        );
        ensure!(
            self.max_cost_usd.is_none_or(|usd| usd >= 0.0),
            "`defaults.max_cost_usd` is negative."
        );
        ensure!(
            self.focus.iter().all(|focus| FOCUSES.contains(&focus.as_str())),
            "`defaults.focus` takes {}.",
            FOCUSES.join(", ")
        );
        Ok(())
    }

    /// Returns the defaults that are set, as JSON values by name.
    pub(super) fn stated(&self) -> Map<String, Value> {
        let mut all = json!(self).as_object().cloned().unwrap_or_default();
        all.retain(|_, value| !value.is_null() && *value != json!([]));
        all
    }

    /// Returns those of a project's defaults that can only restrict, and so need no approval:
    /// exclusions, a cost cap, not saving, and a gate or a size limit that is at least as strict as
    /// the user's, which are `self`.
    pub(super) fn restrictions_in(&self, project: &Self) -> Self {
        let fail_on = self.fail_on.map_or(Gate::default().fail_on, Severity::from);
        let min_agreement = self.min_agreement.unwrap_or(NonZeroU8::MIN);
        let max_diff_kb = self.max_diff_kb.unwrap_or(SizeLimit::DEFAULT_KB);
        Self {
            exclude: project.exclude.clone(),
            max_cost_usd: project.max_cost_usd,
            save: project.save.filter(|saves| !saves),
            // Severities are ordered from the worst, so a greater one blocks more findings.
            fail_on: project.fail_on.filter(|least| Severity::from(*least) >= fail_on),
            min_agreement: project.min_agreement.filter(|needed| *needed <= min_agreement),
            max_diff_kb: project.max_diff_kb.filter(|most| *most <= max_diff_kb),
            ..Self::default()
        }
    }

    /// Returns the user's defaults, which are `self`, with those that a project sets in their
    /// place. The exceptions are that the lower cost cap holds, and that both lists of exclusions
    /// do.
    pub(super) fn overridden_by(&self, project: &Self) -> Self {
        let mut merged = self.stated();
        // `panel` and `models` exclude each other, so either of the project's replaces both.
        if project.panel.is_some() || !project.models.is_empty() {
            merged.retain(|key, _| key != "panel" && key != "models");
        }
        merged.extend(project.stated());
        Self {
            max_cost_usd: lower_limit(self.max_cost_usd, project.max_cost_usd),
            exclude: [&self.exclude[..], &project.exclude].concat(),
            ..serde_json::from_value(merged.into()).expect("both sides have this type")
        }
    }
}

/// Returns the lower of two optional limits, or the one that is set.
pub(super) fn lower_limit(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}
