//! Finds a model's row at a seller, and decides what can be borrowed from another seller's row when
//! it has none of its own.

use super::{ModelRow, Seller, Table};
use crate::config::ModelFacts;

/// The sellers that make their own models, in the order in which they are searched. The last two
/// sell other makers' models too.
const MAKERS: &[&str] = &[
    "openai",
    "anthropic",
    "google",
    "x-ai",
    "deepseek",
    "moonshotai",
    "minimax",
    "zai",
    "meta",
    "cohere",
    "zhipuai",
    "cursor",
    "mistral",
    "qwen",
];
/// The sellers that pass on makers' models at about the makers' prices.
const RESELLERS: &[&str] = &["aws", "azure", "google", "openrouter", "vertex"];
/// The sellers that list the open models that no maker sells.
const HOSTS: &[&str] = &["groq", "together"];
/// The starts of model ids that give away their seller, each with that seller.
const ID_PREFIXES: &[(&str, &str)] = &[
    ("accounts/fireworks/", "fireworks"),
    ("@cf/", "cloudflare"),
    ("cerebras", "cerebras"),
    ("databricks-", "databricks"),
    ("system.ai.", "databricks"),
];

/// Returns what the table knows of `model` at `seller`. The row is empty if it knows nothing.
///
/// The seller's own row comes first. For a reseller or a gateway, the maker's row fills its gaps or
/// stands in for it. Any other seller without a row borrows only whether the model reasons.
pub fn look_up(table: &Table, seller: &Seller, model: &str) -> ModelRow {
    let (seller_name, resells) = match seller {
        Seller::Named(name) => (Some(name.as_str()), RESELLERS.contains(&name.as_str())),
        Seller::Gateway => {
            let by_id = ID_PREFIXES.iter().find(|(prefix, _)| model.starts_with(prefix));
            (by_id.map(|(_, seller)| *seller), true)
        }
        Seller::Unlisted => (None, false),
    };

    let sellers_row = seller_name.and_then(|seller| table.find(seller, model));
    let makers_row = if resells { makers_row(table, model) } else { None };
    let row = match (sellers_row, makers_row) {
        (Some(row), makers_row) if resells => row.or(makers_row.unwrap_or_default()),
        (Some(row), _) => row,
        // Each seller retires a model in its own time.
        (None, Some(makers_row)) => ModelRow { retires: None, successor: None, ..makers_row },
        (None, None) => reasoning_only(table, model),
    };

    match seller_name {
        Some(seller) => with_defaults(table, seller, row),
        None => row,
    }
}

/// Returns the row of `model` at the first maker that lists it, with that maker's defaults.
fn makers_row(table: &Table, model: &str) -> Option<ModelRow> {
    MAKERS.iter().find_map(|maker| Some(with_defaults(table, maker, table.find(maker, model)?)))
}

/// Returns a row that says only whether `model` reasons, if any maker or host says so. Windows,
/// effort levels and prices differ from server to server, but that doesn't.
fn reasoning_only(table: &Table, model: &str) -> ModelRow {
    let mut sellers = MAKERS.iter().chain(HOSTS);
    let reasoning = sellers.find_map(|seller| table.find(seller, model)?.facts.reasoning);
    ModelRow { facts: ModelFacts { reasoning, ..ModelFacts::default() }, ..ModelRow::default() }
}

/// Returns `row` with its unknown facts taken from the seller's row `*`, which holds what is true
/// of all that seller's models, the unlisted ones too.
fn with_defaults(table: &Table, seller: &str, row: ModelRow) -> ModelRow {
    ModelRow { facts: row.facts.or(table.get(seller, "*").unwrap_or_default().facts), ..row }
}
