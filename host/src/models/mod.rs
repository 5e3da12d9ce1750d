//! The facts and prices of models. They come from one table of dated rows, which the user's own
//! settings override. Each provider has a [`Catalog`] that combines the two.
//!
//! This module must not know about adapters, the registry of providers or runs. It calls no model.

mod list;
mod metered;
mod row;
mod sellers;
mod table;
mod update;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

pub use metered::Metered;
pub use row::ModelRow;
pub use table::{Table, today};
pub use update::{LIST_URL, update};

use crate::config::{ModelFacts, ProviderEntry};
use crate::text::matches_pattern;

/// The facts about one provider's models: what the user's entry states, and then what the table
/// has.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The facts that the user states, each with a pattern of model names. An earlier one wins.
    users_facts: Vec<(String, ModelFacts)>,
    /// The provider's place in the table. None for a CLI, whose models go by its own names.
    listing: Option<Listing>,
    /// For a CLI, the models that a subscription may not cover, and the data folder with the table
    /// that prices them.
    metered: Option<(Metered, PathBuf)>,
}

/// A provider's place in the table.
#[derive(Clone, Debug)]
struct Listing {
    data_dir: PathBuf,
    seller: Seller,
}

/// Says whose rows in the table apply to a provider.
#[derive(Clone, Debug)]
pub enum Seller {
    /// The seller with this name in the table.
    Named(String),
    /// A gateway, which is taken to charge what each model's maker does.
    Gateway,
    /// The table knows neither its prices nor its limits, as with the user's own server.
    Unlisted,
}

impl Catalog {
    /// Returns a catalog of what the user states, which doesn't use the table yet. Facts for an
    /// exact name in the entry's `models` win over those for a pattern. Last come the entry's
    /// `price` and the reasoning settings in `options`, which apply to all its models.
    pub fn new(entry: &ProviderEntry, options: &Map<String, Value>) -> Self {
        let levels = options.get("effort_levels").cloned().map(serde_json::from_value);
        let for_all_models = ModelFacts {
            reasoning: options.get("reasoning").and_then(Value::as_bool),
            effort_levels: levels.and_then(Result::ok),
            price: entry.price,
            ..ModelFacts::default()
        };

        let mut users_facts: Vec<_> =
            entry.models.iter().map(|(name, facts)| (name.to_lowercase(), facts.clone())).collect();
        users_facts.sort_by_key(|(pattern, _)| pattern.contains('*'));
        users_facts.push(("*".into(), for_all_models));
        Self { users_facts, listing: None, metered: None }
    }

    /// Lets the table's rows for `seller` supply what the user doesn't state. The table in
    /// `data_dir` is not opened until a fact is needed.
    pub fn use_table(&mut self, seller: Seller, data_dir: &Path) {
        self.listing = Some(Listing { data_dir: data_dir.to_owned(), seller });
    }

    /// Records which of a CLI's models are billed by the token, so that the table in `data_dir`
    /// prices them.
    pub fn set_metered(&mut self, metered: Metered, data_dir: &Path) {
        self.metered = Some((metered, data_dir.to_owned()));
    }

    /// Returns true if a CLI's model is billed by the token: the user states a price for it, or it
    /// is among the CLI's metered models. None stands for the default model.
    pub fn is_metered(&self, model: Option<&str>) -> bool {
        self.stated(model).price.is_some()
            || self.metered.as_ref().is_some_and(|(metered, _)| metered.includes(model))
    }

    /// Returns all that is known of `model`, with the prices that are in force today. What the user
    /// states wins over the table. For None, only what the user states for `default` is known.
    pub fn row(&self, model: Option<&str>) -> ModelRow {
        let listed = model.and_then(|model| self.table_row(model)).unwrap_or_default();
        listed.overridden_by(self.stated(model)).priced_on(today())
    }

    /// Returns what the table has on `model`. For a CLI that is only the price of a metered model,
    /// and None for any other.
    fn table_row(&self, model: &str) -> Option<ModelRow> {
        if let Some(Listing { data_dir, seller }) = &self.listing {
            return Some(sellers::look_up(Table::open(data_dir), seller, model));
        }
        let (metered, data_dir) = self.metered.as_ref()?;
        metered.includes(Some(model)).then(|| metered.row(Table::open(data_dir), model))
    }

    /// Returns the facts that the user states for `model`, merged from every pattern that matches
    /// it. None stands for the name `default`.
    pub fn stated(&self, model: Option<&str>) -> ModelFacts {
        let name = model.unwrap_or("default").to_lowercase();
        let matching =
            self.users_facts.iter().filter(|(pattern, _)| matches_pattern(pattern, &name));
        matching.fold(ModelFacts::default(), |known, (_, facts)| known.or(facts.clone()))
    }

    /// Returns the names of the models that the user lists, and of those that the table has for
    /// this seller. Patterns are left out.
    pub fn names(&self) -> Vec<String> {
        let named = self.users_facts.iter().map(|(name, _)| name.as_str());
        let mut names: Vec<_> = named.collect();
        if let Some(Listing { data_dir, seller: Seller::Named(seller) }) = &self.listing {
            names.extend(Table::open(data_dir).ids(seller));
        }
        names.into_iter().filter(|name| !name.contains('*')).map(String::from).collect()
    }
}
