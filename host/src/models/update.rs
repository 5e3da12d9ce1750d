//! Refreshes the stored table from a public list of models, for `brainstorm models --update`. The
//! table changes whole or not at all.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use jiff::civil::Date;

use super::list::{self, ListedModel};
use super::table::{self, Rows};
use super::{ModelRow, Table};
use crate::config::Price;
use crate::{download, limits};

/// The list that is used unless the user names another.
pub const LIST_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";
/// The highest plausible rate, in dollars for a million tokens. It is several times the dearest
/// model's.
const MAX_PLAUSIBLE_USD: f64 = 5000.0;
/// The largest plausible factor between an old price and a new one. A price that moves by more has
/// changed its unit, or has been blanked.
const MAX_PLAUSIBLE_FACTOR: f64 = 50.0;

/// What an update did, counted in models.
#[derive(Default, serde::Serialize)]
pub struct UpdateSummary {
    pub listed: usize,
    pub added: usize,
    pub repriced: usize,
    /// The models whose figures can't be right. They stay as they were.
    pub left_out: Vec<String>,
}

/// Reads the list at `source`, which is a URL or a file, and stores it merged with the current
/// table in `data_dir`. A model or a fact that the list lacks is kept, with its date. On an error
/// nothing is stored.
pub async fn update(source: &str, data_dir: &Path) -> anyhow::Result<UpdateSummary> {
    let text = if download::is_address(source) {
        let fetched = download::file(source, limits::WIRE_BYTES).await;
        crate::text::decode(&fetched.context("Can't download the list")?).into_owned()
    } else {
        read(source).with_context(|| format!("Can't read {source}"))?
    };

    let table = Table::open(data_dir);
    let mut rows = table.rows();
    let merged = list::read(&text).and_then(|listed| merge(&mut rows, listed, table::today()));
    let changes = merged.context("The list of models can't be used")?;

    let path = Table::path(data_dir);
    let text = table::text(&rows, table.date);
    let stored = std::fs::create_dir_all(data_dir)
        .and_then(|()| crate::atomic::write(&path, text.as_bytes()));
    stored.with_context(|| format!("Can't write {}", path.display()))?;
    Ok(changes)
}

/// Merges the `listed` models into `rows`, and skips those whose figures are implausible. Fails if
/// the list is empty or over a tenth of it is implausible, and `rows` must then be discarded.
fn merge(rows: &mut Rows, listed: Vec<ListedModel>, today: Date) -> anyhow::Result<UpdateSummary> {
    ensure!(!listed.is_empty(), "it has no chat model of a provider that we know");

    let mut changes = UpdateSummary { listed: listed.len(), ..UpdateSummary::default() };
    for ListedModel { seller, id, row } in listed {
        let sellers_rows = rows.entry(seller.to_owned()).or_default();
        let is_new = !sellers_rows.contains_key(&id);
        let old = sellers_rows.get(&id).cloned().unwrap_or_default();
        let old_price = old.clone().priced_on(today).facts.price;
        let Some(mut row) =
            row.filter(|row| is_plausible(&row.clone().priced_on(today), old_price))
        else {
            changes.left_out.push(format!("{seller}:{id}"));
            continue;
        };

        // With a clock that is behind, the built-in row would otherwise count as the newer one.
        row.checked = old.checked.clone().max(Some(today.to_string()));
        let row = row.replacing(old);
        if is_new {
            changes.added += 1;
        }
        if old_price.is_some() && row.clone().priced_on(today).facts.price != old_price {
            changes.repriced += 1;
        }
        sellers_rows.insert(id, row);
    }

    let implausible = changes.left_out.len();
    let all = changes.listed;
    ensure!(
        implausible * 10 <= all,
        "{implausible} of its {all} models have a price or a window that can't be right, such as {}",
        changes.left_out[0]
    );
    Ok(changes)
}

/// Returns true if every price in `row` is within the plausible range, and within a plausible
/// factor of the model's `old_price` if it had one. Any price may follow one of 0.
fn is_plausible(row: &ModelRow, old_price: Option<Price>) -> bool {
    let is_near = |new: f64, old: f64| {
        old == 0.0 || (old / MAX_PLAUSIBLE_FACTOR..=old * MAX_PLAUSIBLE_FACTOR).contains(&new)
    };
    row.prices().into_iter().all(|price| {
        let is_in_range = price.rates().all(|rate| (0.0..=MAX_PLAUSIBLE_USD).contains(&rate));
        let is_near_old = old_price
            .is_none_or(|old| is_near(price.input, old.input) && is_near(price.output, old.output));
        is_in_range && is_near_old
    })
}

/// Reads a list's file as text. Fails if it is over the size limit.
fn read(path: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::WIRE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let limit = limits::size(limits::WIRE_BYTES);
    ensure!(bytes.len() <= limits::WIRE_BYTES, "it is over the limit of {limit}");
    Ok(crate::text::decode(&bytes).into_owned())
}
