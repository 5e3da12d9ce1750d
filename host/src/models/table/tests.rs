//! Tests of the built-in table's contents, and of how a stored table merges with it.

use serde_json::{Value, json};

use super::*;
use crate::models::{Seller, sellers};

const PRESETS: &str = include_str!("../../providers/presets.json");
const RELEASED: &str = include_str!("../../../../tests/fixtures/released/models.json");

fn with_stored(text: &'static str) -> Table {
    let mut table = Table::built_in();
    table.add(text).unwrap();
    table
}

/// Returns the dollars for a million tokens of input and of output on `day`.
fn price_on(table: &Table, seller: &str, model: &str, day: Date) -> Option<(f64, f64)> {
    let row = sellers::look_up(table, &Seller::Named(seller.into()), model);
    row.priced_on(day).facts.price.map(|price| (price.input, price.output))
}

#[test]
fn every_built_in_row_is_read_whole() {
    let table = Table::built_in();
    let own_date = format!(",\"checked\":\"{}\"", table.date);
    let written = text(&table.rows(), table.date).replace(&own_date, "");
    assert!(written == BUILT_IN.replace("\r\n", "\n"));
}

#[test]
fn gemini_flash_doubles_on_new_years_day_even_under_a_table_that_a_release_stored() {
    let last_day = Date::constant(2026, 12, 31);
    let first_day = Date::constant(2027, 1, 1);
    for table in [Table::built_in(), with_stored(RELEASED)] {
        for seller in ["google", "vertex"] {
            for model in ["gemini-3.6-flash", "gemini-3.7-flash", "gemini-3.8-flash"] {
                assert_eq!(price_on(&table, seller, model, last_day), Some((0.75, 3.75)));
                assert_eq!(price_on(&table, seller, model, first_day), Some((1.5, 7.5)));
            }
        }
    }
}

#[test]
fn the_row_that_was_checked_later_counts_and_no_stored_model_is_lost() {
    let price = json!({"price": {"input": 7, "output": 7}});
    for (date, expected) in [("2000-01-01", (2.5, 10.0)), ("2999-01-01", (7.0, 7.0))] {
        let sellers = json!({"openai": {"gpt-4o": price, "gpt-own": price}});
        let stored = json!({"version": 1, "date": date, "sellers": sellers});
        let table = with_stored(stored.to_string().leak());
        assert_eq!(price_on(&table, "openai", "gpt-4o", table.date), Some(expected));
        assert_eq!(price_on(&table, "openai", "gpt-own", table.date), Some((7.0, 7.0)));
    }
}

#[test]
fn every_model_that_we_name_as_a_default_or_a_successor_has_a_price() {
    let table = Table::built_in();
    let mut named = Vec::new();
    for preset in serde_json::from_str::<Vec<Value>>(PRESETS).unwrap() {
        let panel = preset["panel"].as_array().into_iter().flatten();
        let models = panel.chain([&preset["model"]]).filter_map(Value::as_str);
        // OpenRouter's default is a router, which chooses a model for each request.
        for model in models.filter(|model| *model != "openrouter/auto") {
            named.push((preset["price_id"].as_str().unwrap().to_owned(), model.to_owned()));
        }
    }
    assert!(!named.is_empty());
    for (seller, rows) in table.rows() {
        let successors = rows.into_values().filter_map(|row| row.successor);
        named.extend(successors.map(|model| (seller.clone(), model)));
    }
    named.retain(|(seller, model)| price_on(&table, seller, model, table.date).is_none());
    assert!(named.is_empty(), "give these a price, or stop naming them: {named:?}");
}

#[test]
fn the_newest_models_have_a_price_at_their_makers_and_on_the_clouds() {
    let table = Table::built_in();
    for (seller, model, expected) in [
        ("anthropic", "claude-opus-5-6", (4.0, 20.0)),
        ("anthropic", "claude-sonnet-5-6", (2.0, 10.0)),
        ("openai", "gpt-6.3-astra", (8.0, 40.0)),
        ("aws", "global.anthropic.claude-sonnet-5-6", (2.0, 10.0)),
        ("aws", "eu.anthropic.claude-opus-5-6", (4.4, 22.0)),
        ("aws", "us.openai.gpt-6.3-astra", (8.8, 44.0)),
        ("vertex", "claude-opus-5-6", (4.0, 20.0)),
        ("openrouter", "anthropic/claude-sonnet-5.6", (2.0, 10.0)),
    ] {
        assert_eq!(price_on(&table, seller, model, table.date), Some(expected), "{model}");
    }
}
