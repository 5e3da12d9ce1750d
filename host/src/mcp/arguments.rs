//! Checks a tool's arguments against its schema, and accepts any unambiguous spelling of them.
//!
//! Models and clients send `"3"` for `3`, or `sessionId` for `session_id`. The arguments are
//! normalized here, before the tool's handler deserializes them.

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::schemas::items;
use crate::lenient;
use crate::text::{closest, nearest, shorten};

/// Returns the `given` arguments under the names, and with the types, that `schema` declares.
///
/// Unknown arguments are passed on unchanged. `path` prefixes the names in error messages, such as
/// `responses[0].`, and is empty at the top level. Fails if a required argument is missing, if a
/// value can't be read as its type, or if an unknown top-level name looks like a typo.
pub fn normalize(
    schema: &Value,
    given: Map<String, Value>,
    path: &str,
) -> anyhow::Result<Map<String, Value>> {
    let properties = &schema["properties"];
    let declared = || properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let is_required = |name: &str| items(&schema["required"]).iter().any(|item| item == name);

    let mut known = Map::new();
    let mut unknown = Vec::new();
    for (key, value) in given {
        let Some(name) = lenient::find_name(&key, declared()) else {
            unknown.push((key, value));
            continue;
        };
        let property = &properties[name];
        // Some clients send null or an empty string for an argument that the model left out.
        let is_free_text = property["type"] == "string" && property["enum"].is_null();
        let is_omitted = value.is_null() || (value == "" && !is_required(name) && !is_free_text);
        if !is_omitted {
            let value = normalize_value(property, value, &format!("{path}{name}"))?;
            known.insert(name.to_owned(), value);
        }
    }

    let absent = || declared().filter(|name| !known.contains_key(*name));
    if path.is_empty() {
        // To ignore `model` where `models` was meant would swap the panel silently.
        for (key, _) in &unknown {
            let extends_key =
                |name: &&str| name.strip_prefix(key).is_some_and(|rest| rest.starts_with('_'));
            if let Some(meant) = nearest(key, absent()).or_else(|| absent().find(extends_key)) {
                bail!("There is no argument `{key}`. Did you mean `{meant}`?");
            }
        }
    }
    if let Some(missing) = absent().find(|name| is_required(name)) {
        bail!("`{path}{missing}` is missing. Give {}.", describe_type(&properties[missing]));
    }

    known.extend(unknown);
    Ok(known)
}

/// Fails if `arguments` has one that `schema` doesn't declare. To ignore it would leave the caller
/// thinking that it had been honoured.
pub fn refuse_unknown(schema: &Value, arguments: &Map<String, Value>) -> anyhow::Result<()> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    let Some(key) = arguments.keys().find(|key| !properties.contains_key(*key)) else {
        return Ok(());
    };
    let key = shorten(key, 80);
    let names: Vec<_> = properties.keys().map(String::as_str).collect();
    let nearest = closest(&key, names.iter().copied()).unwrap_or_default();
    bail!(
        "There is no argument `{key}`, so nothing was done. The nearest is `{nearest}`. This tool \
         takes {}.",
        names.join(", ")
    )
}

/// Returns the values in the schema's `enum`, or none if it has no `enum`.
fn choices(schema: &Value) -> Vec<&str> {
    items(&schema["enum"]).iter().filter_map(Value::as_str).collect()
}

/// Describes the values that `schema` accepts, such as "true or false", for an error message.
fn describe_type(schema: &Value) -> String {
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

/// Parses a string value as the JSON type `type_name`, since clients also send numbers, booleans,
/// lists and objects as strings. A value that is no string, or doesn't parse, is returned as it is.
fn unquote_as(type_name: &str, value: Value) -> Value {
    let Some(text) = value.as_str() else { return value };
    match type_name {
        "string" => value,
        // Other text is a list's only item, even if it looks like a number.
        "array" if !text.trim_start().starts_with(['[', '{']) => value,
        "boolean" => serde_json::from_str(&text.to_lowercase()).unwrap_or(value),
        _ => lenient::unquote(value),
    }
}

/// Converts `value` to the type that `schema` declares, or fails with what the argument at `path`
/// must be.
fn normalize_value(schema: &Value, value: Value, path: &str) -> anyhow::Result<Value> {
    let type_name = schema["type"].as_str().unwrap_or_default();
    let wrong = |value: &Value| wrong_type(schema, value, path);
    Ok(match (type_name, unquote_as(type_name, value)) {
        ("string", value) if !schema["enum"].is_null() => {
            let written = value.as_str().map(|text| text.replace(' ', ""));
            let choice = written.and_then(|written| lenient::find_name(&written, choices(schema)));
            choice.with_context(|| wrong(&value))?.into()
        }
        // A reviewer is asked to answer in JSON, and need not write that as a string.
        ("string", value @ Value::Object(_)) if path == "answer" => value.to_string().into(),
        ("string", Value::Number(number)) => number.to_string().into(),
        ("string", value @ Value::String(_)) | ("boolean", value @ Value::Bool(_)) => value,
        ("number", value) if value.as_f64().is_some_and(|number| number >= 0.0) => value,
        ("integer", value) => {
            let minimum = schema["minimum"].as_i64().unwrap_or(i64::MIN);
            let maximum = schema["maximum"].as_i64().unwrap_or(i64::MAX);
            let number = lenient::whole_number(&value);
            let in_range = number.filter(|number| (minimum..=maximum).contains(number));
            in_range.with_context(|| wrong(&value))?.into()
        }
        ("array", value) => normalize_list(schema, value, path)?,
        ("object", Value::Object(given)) => normalize(schema, given, &format!("{path}."))?.into(),
        (_, other) => return Err(wrong(&other)),
    })
}

/// Converts `value` to a list with normalized items. A lone string or object becomes a list of
/// one, except that a string of names is split at its commas.
fn normalize_list(schema: &Value, value: Value, path: &str) -> anyhow::Result<Value> {
    // No participant, provider or enum value has a comma in its name, whereas a glob may.
    let holds_names = !schema["items"]["enum"].is_null() || matches!(path, "models" | "providers");
    let list = match value {
        Value::Array(list) => list,
        Value::String(text) if holds_names => {
            text.split(',').map(|name| name.trim().into()).collect()
        }
        single => {
            ensure!(single.is_string() || single.is_object(), wrong_type(schema, &single, path));
            vec![single]
        }
    };

    let mut normalized = Vec::new();
    for (index, item) in list.into_iter().enumerate() {
        normalized.push(normalize_value(&schema["items"], item, &format!("{path}[{index}]"))?);
    }
    Ok(normalized.into())
}

/// Makes the error for a `value` that doesn't fit the `schema` of the argument at `path`.
fn wrong_type(schema: &Value, value: &Value, path: &str) -> anyhow::Error {
    let expected = describe_type(schema);
    anyhow!("`{path}` must be {expected}, and is {}.", shorten(&value.to_string(), 80))
}
