//! A reading of a tool's arguments that takes any unambiguous spelling of a value.

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::schemas::items;
use crate::lenient;
use crate::text::{closest, nearest, shorten};

/// The arguments under their declared names and types. `path` leads to them, for messages.
pub fn read(
    schema: &Value,
    given: Map<String, Value>,
    path: &str,
) -> anyhow::Result<Map<String, Value>> {
    let properties = &schema["properties"];
    let declared = || properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let is_required = |name: &str| items(&schema["required"]).iter().any(|it| it == name);
    let mut known = Map::new();
    let mut unknown = Vec::new();
    for (key, value) in given {
        let Some(name) = lenient::find_name(&key, declared()) else {
            unknown.push((key, value));
            continue;
        };
        let kind = &properties[name];
        // Some clients send null or an empty string for an argument that the model left out.
        let is_text = kind["type"] == "string" && kind["enum"].is_null();
        if !value.is_null() && (value != "" || is_required(name) || is_text) {
            known.insert(name.to_owned(), read_value(kind, value, &format!("{path}{name}"))?);
        }
    }
    let absent = || declared().filter(|name| !known.contains_key(*name));
    // To ignore `model` where `models` was meant would swap the panel silently.
    for (key, _) in unknown.iter().filter(|_| path.is_empty()) {
        let is_longer =
            |name: &&str| name.strip_prefix(key).is_some_and(|rest| rest.starts_with('_'));
        if let Some(meant) = nearest(key, absent()).or_else(|| absent().find(is_longer)) {
            bail!("There is no argument `{key}`. Did you mean `{meant}`?");
        }
    }
    if let Some(missing) = absent().find(|name| is_required(name)) {
        bail!("`{path}{missing}` is missing. Give {}.", wanted(&properties[missing]));
    }
    known.extend(unknown);
    Ok(known)
}

/// An argument that is ignored would leave the caller thinking that it had been honoured.
pub fn refuse_unknown(schema: &Value, arguments: &Map<String, Value>) -> anyhow::Result<()> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    let Some(key) = arguments.keys().find(|key| !properties.contains_key(*key)) else {
        return Ok(());
    };
    let (key, names) = (shorten(key, 80), Vec::from_iter(properties.keys().map(String::as_str)));
    let nearest = closest(&key, names.iter().copied()).unwrap_or_default();
    bail!(
        "There is no argument `{key}`, so nothing was done. The nearest is `{nearest}`. This tool \
         takes {}.",
        names.join(", ")
    )
}

fn choices(schema: &Value) -> Vec<&str> {
    items(&schema["enum"]).iter().filter_map(Value::as_str).collect()
}

fn wanted(schema: &Value) -> String {
    let choices = choices(schema);
    match schema["type"].as_str().unwrap_or_default() {
        _ if !choices.is_empty() => format!("one of {}", choices.join(", ")),
        "integer" if !schema["maximum"].is_null() => {
            format!("a whole number from {} to {}", schema["minimum"], schema["maximum"])
        }
        "integer" => "a whole number".into(),
        "string" => "a string".into(),
        "number" => "a number, zero or more".into(),
        "boolean" => "true or false".into(),
        "array" => "a list".into(),
        _ => "an object".into(),
    }
}

/// Clients also send numbers, booleans, lists and objects as strings.
fn unquote_as(kind: &str, value: Value) -> Value {
    let Some(text) = value.as_str() else { return value };
    match kind {
        "string" => value,
        // Other text is a list's only item, even if it looks like a number.
        "array" if !text.trim_start().starts_with(['[', '{']) => value,
        "boolean" => serde_json::from_str(&text.to_lowercase()).unwrap_or(value),
        _ => lenient::unquote(value),
    }
}

fn read_value(schema: &Value, value: Value, path: &str) -> anyhow::Result<Value> {
    let kind = schema["type"].as_str().unwrap_or_default();
    let wrong = |value: &Value| {
        anyhow!("`{path}` must be {}, and is {}.", wanted(schema), shorten(&value.to_string(), 80))
    };
    Ok(match (kind, unquote_as(kind, value)) {
        ("string", value) if !schema["enum"].is_null() => {
            let written = value.as_str().map(|text| text.replace(' ', ""));
            let choice = written.and_then(|it| lenient::find_name(&it, choices(schema)));
            choice.with_context(|| wrong(&value))?.into()
        }
        // A reviewer is asked for JSON, and need not write that as a string.
        ("string", value @ Value::Object(_)) if path == "answer" => value.to_string().into(),
        ("string", Value::Number(number)) => number.to_string().into(),
        ("string", value @ Value::String(_)) | ("boolean", value @ Value::Bool(_)) => value,
        ("number", value) if value.as_f64().is_some_and(|n| n >= 0.0) => value,
        ("integer", value) => {
            let whole = lenient::whole_number(&value);
            let range = schema["minimum"].as_i64().unwrap_or(i64::MIN)
                ..=schema["maximum"].as_i64().unwrap_or(i64::MAX);
            whole.filter(|n| range.contains(n)).with_context(|| wrong(&value))?.into()
        }
        ("array", value) => {
            // No participant, provider or choice has a comma in its name, as a glob may.
            let splits =
                !schema["items"]["enum"].is_null() || matches!(path, "models" | "providers");
            let list = match value {
                Value::Array(list) => list,
                Value::String(text) if splits => {
                    text.split(',').map(|name| name.trim().into()).collect()
                }
                single => {
                    ensure!(single.is_string() || single.is_object(), wrong(&single));
                    vec![single]
                }
            };
            let read =
                |(index, item)| read_value(&schema["items"], item, &format!("{path}[{index}]"));
            list.into_iter().enumerate().map(read).collect::<anyhow::Result<_>>()?
        }
        ("object", Value::Object(given)) => read(schema, given, &format!("{path}."))?.into(),
        (_, other) => return Err(wrong(&other)),
    })
}
