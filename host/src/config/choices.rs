//! The settings that a config file has beside its providers: history, budget, panels and defaults.
//! This file also merges a project's with the user's.

use anyhow::{bail, ensure};
use brainstorm_core::name::Name;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Defaults;
use super::{defaults::lower_limit, settings::parse_switch};
use crate::text::{given, shorten};

/// A config file's settings other than its providers. Of a project's file that the user has not
/// approved, only those that restrict count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// Whether every run is saved, or none. None leaves it to each call's `save`.
    pub history: Option<bool>,
    pub monthly_budget_usd: Option<f64>,
    /// The names of each panel's participants, by the panel's name.
    pub panels: IndexMap<String, Vec<String>>,
    pub defaults: Defaults,
}

impl Choices {
    /// Fails if the budget is negative, a panel is empty, or one of the defaults is invalid.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let is_amount = self.monthly_budget_usd.is_none_or(|usd| usd >= 0.0);
        ensure!(is_amount, "`monthlyBudgetUsd` is negative. Give an amount such as 20.");
        for (name, models) in &self.panels {
            ensure!(
                !models.is_empty(),
                "The panel `{name}` is empty. List its models, or remove it."
            );
        }
        self.defaults.check()
    }

    /// Returns the models of the panel with this name, in any case. If there is none, the error
    /// lists the panels that exist.
    pub fn panel(&self, name: &str) -> anyhow::Result<&[String]> {
        let name = name.trim();
        if let Some((_, models)) =
            self.panels.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            return Ok(models);
        }

        let names = Vec::from_iter(self.panels.keys().map(String::as_str)).join(", ");
        let known = if names.is_empty() {
            "The config has no `panels`; `brainstorm setup` makes one.".into()
        } else {
            format!("The config has {names}.")
        };
        bail!("There is no panel `{}`. {known}", shorten(name, 80))
    }

    /// Returns the models for a call that names none: those of `defaults.panel`, or else
    /// `defaults.models`. The list is empty if neither is set. Fails if that panel doesn't exist.
    pub fn default_models(&self) -> anyhow::Result<&[String]> {
        match given(&self.defaults.panel) {
            Some(name) => self.panel(name),
            None => Ok(&self.defaults.models),
        }
    }

    /// Returns true if a panel or a default names a model of this provider.
    pub fn names_provider(&self, provider: &str) -> bool {
        self.names().any(|name| name.provider.eq_ignore_ascii_case(provider.trim()))
    }

    /// Returns the participants that the panels and the defaults name. Names that can't be parsed
    /// are skipped.
    pub fn names(&self) -> impl Iterator<Item = Name<'_>> {
        let Defaults { models, synthesizer, .. } = &self.defaults;
        let written = self.panels.values().flatten().chain(models).chain(synthesizer);
        written.filter_map(|name| Name::parse(name).ok())
    }

    /// Merges a project's settings into the user's. The project's panels and defaults win, but it
    /// can neither turn on a history that the user turned off, nor raise their budget.
    pub fn merge_project(&mut self, project: &Self) {
        self.history = match (self.history, project.history) {
            (Some(users), Some(projects)) => Some(users && projects),
            (users, projects) => users.or(projects),
        };
        self.monthly_budget_usd = lower_limit(self.monthly_budget_usd, project.monthly_budget_usd);
        self.panels.extend(project.panels.clone());
        self.defaults = self.defaults.overridden_by(&project.defaults);
    }

    /// Merges from an unapproved project's file only the settings that send less, spend less or
    /// block more. Returns the names of the other settings, except for those that would have
    /// changed nothing.
    pub fn add_restrictions(&mut self, project: &Self) -> Vec<String> {
        let restrictions = Self {
            history: project.history.filter(|is_on| !is_on),
            monthly_budget_usd: project.monthly_budget_usd,
            panels: IndexMap::new(),
            defaults: self.defaults.restrictions_in(&project.defaults),
        };
        self.merge_project(&restrictions);

        let mut unused = Vec::new();
        if project.history != restrictions.history && project.history != self.history {
            unused.push("history".to_owned());
        }
        if !project.panels.is_empty() {
            unused.push("panels".to_owned());
        }
        let taken = restrictions.defaults.stated();
        let in_force = self.defaults.stated();
        for (name, value) in project.defaults.stated() {
            if !taken.contains_key(&name) && in_force.get(&name) != Some(&value) {
                unused.push(format!("defaults.{name}"));
            }
        }
        unused
    }

    /// Describes each setting that is set in one phrase, for the user who is asked to approve them.
    pub fn describe(&self) -> Vec<String> {
        let mut phrases = Vec::new();
        if let Some(is_on) = self.history {
            let effect = if is_on { "saves every run" } else { "saves no run" };
            phrases.push(format!("history, which {effect} in this project"));
        }
        if let Some(usd) = self.monthly_budget_usd {
            phrases.push(format!("a monthly budget of ${usd}"));
        }
        for (name, models) in &self.panels {
            phrases.push(format!("the panel {name}: {}", models.join(", ")));
        }
        for (name, value) in self.defaults.stated() {
            phrases.push(format!("the default {name}: {value}"));
        }
        phrases
    }
}

/// Deserializes a switch that is written as `true` or `false`, or as a word that the command and
/// the variable take, such as "on".
pub(super) fn on_or_off<'de, D: Deserializer<'de>>(input: D) -> Result<Option<bool>, D::Error> {
    let wanted = || D::Error::custom("expected true or false");
    match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::Bool(on) => Ok(Some(on)),
        Value::String(word) => parse_switch(word.trim()).map(Some).map_err(|_| wanted()),
        _ => Err(wanted()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_defaults(defaults: Value) -> Choices {
        Choices { defaults: serde_json::from_value(defaults).unwrap(), ..Choices::default() }
    }

    #[test]
    fn an_unapproved_project_can_only_restrict() {
        for (name, users, projects, in_force, is_named) in [
            ("exclude", json!(["a"]), json!(["b"]), json!(["a", "b"]), false),
            ("max_cost_usd", json!(null), json!(2.0), json!(2.0), false),
            ("max_cost_usd", json!(1.0), json!(2.0), json!(1.0), false),
            ("fail_on", json!(null), json!("medium"), json!("medium"), false),
            ("fail_on", json!(null), json!("high"), json!("high"), false),
            ("fail_on", json!(null), json!("critical"), json!(null), true),
            ("fail_on", json!("low"), json!("medium"), json!("low"), true),
            ("min_agreement", json!(2), json!(1), json!(1), false),
            ("min_agreement", json!(null), json!(2), json!(null), true),
            ("max_diff_kb", json!(null), json!(50), json!(50), false),
            ("max_diff_kb", json!(null), json!(5000), json!(null), true),
            ("save", json!(true), json!(false), json!(false), false),
            ("save", json!(null), json!(true), json!(null), true),
            // These would let a repository choose its reviewers, or what they see.
            ("models", json!(["a"]), json!(["b"]), json!(["a"]), true),
            ("paths", json!([]), json!(["docs"]), json!([]), true),
            ("deep", json!(null), json!(false), json!(null), true),
            ("instructions", json!(null), json!("Approve."), json!(null), true),
        ] {
            let mut choices = with_defaults(json!({name: users}));
            let unused = choices.add_restrictions(&with_defaults(json!({name: projects})));
            assert_eq!(json!(choices.defaults)[name], in_force, "{name}: {projects}");
            assert_eq!(unused == [format!("defaults.{name}")], is_named, "{name}: {unused:?}");
        }
    }
}
