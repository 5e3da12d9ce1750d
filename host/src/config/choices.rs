//! What a config file says beside its providers.

use anyhow::{Context, ensure};
use brainstorm_core::name::Name;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Defaults;
use super::settings::switch;
use crate::text::{given, shorten};

/// In a project's file that the user has not approved, only those that restrict count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// None leaves it to each call's `save`.
    pub history: Option<bool>,
    pub monthly_budget_usd: Option<f64>,
    pub panels: IndexMap<String, Vec<String>>,
    pub defaults: Defaults,
}

impl Choices {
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

    /// The models of the panel with this name.
    pub fn panel(&self, name: &str) -> anyhow::Result<&[String]> {
        let found = self.panels.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        let known = || match Vec::from_iter(self.panels.keys().map(String::as_str)).join(", ") {
            none if none.is_empty() => {
                "The config has no `panels`; `brainstorm setup` makes one.".into()
            }
            names => format!("The config has {names}."),
        };
        let missing = || format!("There is no panel `{}`. {}", shorten(name.trim(), 80), known());
        Ok(found.with_context(missing)?.1)
    }

    /// Who answers a call that names nobody. Empty if `defaults` doesn't say.
    pub fn default_models(&self) -> anyhow::Result<&[String]> {
        given(&self.defaults.panel).map_or(Ok(&self.defaults.models), |name| self.panel(name))
    }

    /// Whether a panel or a default asks the provider of this name.
    pub fn asks(&self, provider: &str) -> bool {
        self.names().any(|name| name.provider.eq_ignore_ascii_case(provider.trim()))
    }

    /// The participants that the panels and the defaults name.
    pub fn names(&self) -> impl Iterator<Item = Name<'_>> {
        let Defaults { models, synthesizer, .. } = &self.defaults;
        let written = self.panels.values().flatten().chain(models).chain(synthesizer);
        written.filter_map(|it| Name::parse(it).ok())
    }

    /// A project can neither turn on what the user turned off, nor raise their budget.
    pub fn add_projects(&mut self, project: &Self) {
        self.history = self.history.into_iter().chain(project.history).min();
        let budgets = self.monthly_budget_usd.into_iter().chain(project.monthly_budget_usd);
        self.monthly_budget_usd = budgets.reduce(f64::min);
        self.panels.extend(project.panels.clone());
        self.defaults = self.defaults.under(&project.defaults);
    }

    /// Takes from an unapproved project's file the settings that can only send less, spend less or
    /// block more. Returns the names of the others.
    pub fn add_restrictions(&mut self, project: &Self) -> Vec<String> {
        let restrictions = Self {
            history: project.history.filter(|is_on| !is_on),
            monthly_budget_usd: project.monthly_budget_usd,
            panels: IndexMap::new(),
            defaults: self.defaults.restrictions_in(&project.defaults),
        };
        self.add_projects(&restrictions);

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

    /// For the user who is asked to approve them.
    pub fn describe(&self) -> Vec<String> {
        let history = self.history.map(|on| if on { "saves every run" } else { "saves no run" });
        let history = history.map(|effect| format!("history, which {effect} in this project"));
        let budget = self.monthly_budget_usd.map(|usd| format!("a monthly budget of ${usd}"));
        let panels = self
            .panels
            .iter()
            .map(|(name, models)| format!("the panel {name}: {}", models.join(", ")));
        let defaults = self
            .defaults
            .stated()
            .into_iter()
            .map(|(name, value)| format!("the default {name}: {value}"));
        history.into_iter().chain(budget).chain(panels).chain(defaults).collect()
    }
}

/// `true` and `false`, or the words of the command and the variable.
pub(super) fn on_or_off<'de, D: Deserializer<'de>>(input: D) -> Result<Option<bool>, D::Error> {
    let wanted = || D::Error::custom("expected true or false");
    match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::Bool(on) => Ok(Some(on)),
        Value::String(word) => switch(word.trim()).map(Some).map_err(|_| wanted()),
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
