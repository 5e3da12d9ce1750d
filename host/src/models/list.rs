//! Converts LiteLLM's public list of models and prices into rows of our table, for `brainstorm
//! models --update`.

use std::collections::BTreeMap;

use anyhow::Context;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use super::row::{ModelRow, OffPeak, PriceChange};
use crate::config::{ModelFacts, Price};
use crate::text::matches_pattern;

/// Patterns of the list's provider names, each with our name for that seller.
const SELLERS: &[(&str, &str)] = &[
    ("anthropic", "anthropic"),
    ("azure", "azure"),
    ("azure_ai", "azure"),
    ("bedrock", "aws"),
    ("bedrock_converse", "aws"),
    ("cohere_chat", "cohere"),
    ("dashscope", "qwen"),
    ("deepseek", "deepseek"),
    ("gemini", "google"),
    ("groq", "groq"),
    ("meta", "meta"),
    ("minimax", "minimax"),
    ("mistral", "mistral"),
    ("moonshot", "moonshotai"),
    ("openai", "openai"),
    ("openrouter", "openrouter"),
    ("together_ai", "together"),
    ("vertex_ai*", "vertex"),
    ("xai", "x-ai"),
    ("zai", "zai"),
];
/// The sellers whose ids have no slash. A slash there marks the list's own variant for a region or
/// a contract, which we skip.
const WITHOUT_SLASHES: &[&str] = &["aws", "azure", "openai"];
const MAX_ID_BYTES: usize = 200;
const MINUTES_PER_DAY: i64 = 24 * 60;

/// One model in the list.
pub struct ListedModel {
    pub seller: &'static str,
    pub id: String,
    /// None if the list gives a price, a price's date or a window that can't be right.
    pub row: Option<ModelRow>,
}

/// Parses the list's JSON, and returns the chat models of the sellers that we know.
pub fn read(text: &str) -> anyhow::Result<Vec<ListedModel>> {
    let list: Map<String, Value> =
        serde_json::from_str(text).context("it is not one whole JSON object")?;
    Ok(list.iter().filter_map(|(key, entry)| listed_model(key, entry)).collect())
}

/// Converts the list's `entry` under `key`. Returns None unless it is a chat model of a seller that
/// we know, with a plain id.
fn listed_model(key: &str, entry: &Value) -> Option<ListedModel> {
    let provider = entry["litellm_provider"].as_str()?;
    let (_, seller) = SELLERS.iter().find(|(pattern, _)| matches_pattern(pattern, provider))?;
    let id = model_id(key, provider)?;

    let is_chat = entry["mode"] == "chat" || entry["mode"] == "responses";
    let is_variant = id.contains('/') && WITHOUT_SLASHES.contains(seller);
    if !is_chat || is_variant {
        return None;
    }
    Some(ListedModel { seller, id, row: to_row(entry, provider) })
}

/// Returns the model's id, which is the list's `key` without a prefix for the provider. Ids are
/// printed, so this returns None for one that is empty, very long or has unusual characters.
fn model_id(key: &str, provider: &str) -> Option<String> {
    let id = match key.split_once('/') {
        Some((prefix, id)) if provider.starts_with(prefix) => id,
        _ => key,
    };
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@+~".contains(c));
    (is_plain && (1..=MAX_ID_BYTES).contains(&id.len())).then(|| id.to_owned())
}

/// Converts one of the list's entries into a row. Returns None if a rate is not a number, the
/// window is absurd, or the schedule of prices can't be read.
fn to_row(entry: &Value, provider: &str) -> Option<ModelRow> {
    if !has_numbers_for_rates(entry.as_object()?) {
        return None;
    }
    let window = match &entry["max_input_tokens"] {
        Value::Null => None,
        tokens => Some(tokens.as_f64().filter(|count| (1.0..1e9).contains(count))? as u32),
    };
    let modalities = entry["supported_modalities"].as_array();
    let lists_images = modalities.map(|all| all.iter().any(|modality| modality == "image"));
    let (price, above) = base_price_and_tiers(entry);

    let facts = ModelFacts {
        window,
        reasoning: entry["supports_reasoning"].as_bool(),
        effort_levels: effort_levels(entry),
        images: entry["supports_vision"].as_bool().or(lists_images),
        pdf: entry["supports_pdf_input"].as_bool(),
        cache_options: entry["supports_prompt_cache_breakpoint"].as_bool(),
        limit_covers_reasoning: None,
        price,
    };
    let retires = entry["deprecation_date"].as_str().and_then(|day| day.parse().ok());
    Some(ModelRow {
        facts,
        above,
        off_peak: off_peak(&entry["off_peak_pricing"]),
        changes: scheduled_changes(entry)?,
        retires: retires.map(|day: jiff::civil::Date| day.to_string()),
        successor: entry["successor_model"].as_str().and_then(|key| model_id(key, provider)),
        ..ModelRow::default()
    })
}

/// Returns true if every field that is named like a rate for a token holds a number or null.
fn has_numbers_for_rates(fields: &Map<String, Value>) -> bool {
    let is_rate = |name: &str| name.ends_with("cost_per_token") || name.ends_with("token_cost");
    fields.iter().all(|(name, value)| !is_rate(name) || value.is_null() || value.is_number())
}

/// Returns all of an entry's prices after each step of its `scheduled_pricing`, by the step's day
/// in UTC. Returns None if a step is malformed or leaves no price.
///
/// Each step names only the fields that it replaces, and null removes one, so the steps are applied
/// in order.
fn scheduled_changes(entry: &Value) -> Option<BTreeMap<String, PriceChange>> {
    let mut changes = BTreeMap::new();
    let Some(schedule) = entry["scheduled_pricing"].as_array() else { return Some(changes) };

    let mut steps = Vec::new();
    for step in schedule {
        let start: Timestamp = step["effective_at"].as_str()?.parse().ok()?;
        let fields = step.as_object().filter(|fields| has_numbers_for_rates(fields))?;
        steps.push((start, fields));
    }
    steps.sort_by_key(|(start, _)| *start);

    let mut in_force = entry.clone();
    for (start, fields) in steps {
        in_force.as_object_mut()?.extend(fields.clone());
        let (price, above) = base_price_and_tiers(&in_force);
        let off_peak = off_peak(&in_force["off_peak_pricing"]);
        let day = TimeZone::UTC.to_datetime(start).date();
        changes.insert(day.to_string(), PriceChange { price: price?, above, off_peak });
    }
    Some(changes)
}

/// Returns an entry's base price, and its prices for longer inputs by the number of tokens above
/// which each applies. A tier that starts at 0 is the base price.
fn base_price_and_tiers(entry: &Value) -> (Option<Price>, BTreeMap<u64, Price>) {
    let mut above = tiers(entry);
    let base = above.remove(&0).or_else(|| price(entry, ""));
    (base, above)
}

/// Reads a price from the rate fields whose names end in `suffix`, and converts it from dollars a
/// token to dollars a million. Returns None without both an input and an output rate.
fn price(entry: &Value, suffix: &str) -> Option<Price> {
    // The result is rounded, since a rate for one token is no exact binary number.
    let rate = |name: &str| Some((entry[name.to_owned() + suffix].as_f64()? * 1e12).round() / 1e6);
    Some(Price {
        input: rate("input_cost_per_token")?,
        output: rate("output_cost_per_token")?,
        cached_input: rate("cache_read_input_token_cost"),
        // Zero means no fee on top of the input's price.
        cache_write: rate("cache_creation_input_token_cost").filter(|rate| *rate != 0.0),
    })
}

/// Returns an entry's price tiers, by the number of input tokens at which each starts. The list
/// states them in two ways: in a `tiered_pricing` array, and in fields with names such as
/// `input_cost_per_token_above_200k_tokens`.
fn tiers(entry: &Value) -> BTreeMap<u64, Price> {
    let array = entry["tiered_pricing"].as_array().into_iter().flatten();
    let from_array =
        array.filter_map(|tier| Some((tier["range"][0].as_f64()? as u64, price(tier, "")?)));
    let from_names = entry.as_object().into_iter().flatten().filter_map(|(name, _)| {
        let suffix = name.strip_prefix("input_cost_per_token")?;
        let thousands = suffix.strip_prefix("_above_")?.strip_suffix("k_tokens")?;
        Some((u64::from(thousands.parse::<u32>().ok()?) * 1000, price(entry, suffix)?))
    });
    from_array.chain(from_names).collect()
}

/// Returns the reasoning efforts that a model takes, from the lowest to the highest, or None if the
/// entry says nothing about them. An entry either lists them all, or has flags that say how they
/// differ from low, medium and high.
fn effort_levels(entry: &Value) -> Option<Vec<String>> {
    let all = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
    let flag = |level: &str| entry[format!("supports_{level}_reasoning_effort")].as_bool();
    let listed = entry["reasoning_effort_levels"].as_array();
    if listed.is_none() && all.iter().all(|level| flag(level).is_none()) {
        return None;
    }

    let is_supported = |level: &&str| match (listed, *level) {
        (Some(listed), _) => listed.iter().any(|name| name == level),
        (None, "none") => flag("none").or(flag("minimal")).unwrap_or(false),
        (None, _) => flag(level).unwrap_or(["low", "medium", "high"].contains(level)),
    };
    Some(all.into_iter().filter(is_supported).map(String::from).collect())
}

/// Converts an entry's `off_peak_pricing` into a price with the minutes of the week in which it
/// applies. Returns None if there is no such offer, or it can't be read.
fn off_peak(offer: &Value) -> Option<OffPeak> {
    let price = price(offer, "")?;
    let mut minutes = Vec::new();
    // An offer with only one window may state it in place.
    for window in one_or_many(offer.get("windows").unwrap_or(offer)) {
        // The list counts weekdays from 1 for Monday, and we count from 0.
        let weekdays = window["weekdays"].as_array();
        let applies_on =
            |day: &i64| weekdays.is_none_or(|days| days.iter().any(|listed| *listed == day + 1));

        for hours in one_or_many(&window["hours_utc"]) {
            let (from, to) = hours.as_str()?.split_once('-')?;
            let from = minute_of_day(from)?;
            let mut to = minute_of_day(to)?;
            if to <= from {
                // The hours run past midnight.
                to += MINUTES_PER_DAY;
            }
            for day in (0..7).filter(applies_on) {
                let midnight = day * MINUTES_PER_DAY;
                minutes.push((midnight + from, midnight + to));
            }
        }
    }
    Some(OffPeak { price, minutes })
}

/// Returns the items of an array, or any other value as the only item.
fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Parses a time such as `16:30` into the minutes since midnight.
fn minute_of_day(time: &str) -> Option<i64> {
    let time: jiff::civil::Time = time.parse().ok()?;
    Some(i64::from(time.hour()) * 60 + i64::from(time.minute()))
}
