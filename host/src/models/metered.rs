//! The metered models of an agent CLI: those that can be billed by the token although the user has
//! a subscription.

use indexmap::IndexMap;
use serde::Deserialize;

use super::{ModelRow, Seller, Table, sellers};
use crate::text::matches_pattern;

/// Says which of a CLI's models are metered, and how to price them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metered {
    /// Patterns of the metered models' names.
    pub models: Vec<String>,
    /// For a name that only the CLI knows, the dearest model that it may stand for.
    pub priced_as: IndexMap<String, String>,
}

impl Metered {
    /// Returns true if `model` is metered. None stands for the CLI's default model.
    pub(super) fn includes(&self, model: Option<&str>) -> bool {
        let name = model.map_or("default".into(), plain_name);
        self.models.iter().any(|pattern| matches_pattern(pattern, &name))
    }

    /// Returns a row with the prices that the model's maker charges. It has no other facts, since
    /// the CLI has limits and settings of its own.
    pub(super) fn row(&self, table: &Table, model: &str) -> ModelRow {
        let name = plain_name(model);
        let listed = self.priced_as.get(&name).unwrap_or(&name);
        ModelRow::default().with_prices_of(&sellers::look_up(table, &Seller::Gateway, listed))
    }
}

/// Returns a model's name in lowercase, and without the window size that claude takes in brackets,
/// as in `fable[1m]`.
fn plain_name(model: &str) -> String {
    model.split_once('[').map_or(model, |(name, _)| name).to_lowercase()
}
