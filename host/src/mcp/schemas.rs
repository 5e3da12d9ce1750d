//! Derives a tool's input schema from the Rust type of its arguments, in a subset of JSON Schema
//! that all clients accept.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// Returns the simplified schema of the arguments type `A`. It always has `properties`.
pub fn derive<A: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let full = settings.into_generator().into_root_schema_for::<A>();
    let mut schema = simplify(full.as_value());
    schema.entry("properties").or_insert_with(|| json!({}));
    schema
}

/// Returns the items of a JSON array, or an empty slice for any other value.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Rewrites a schema without `anyOf`, `oneOf` and lists of types, which some clients reject.
fn simplify(full: &Value) -> JsonObject {
    let mut schema = JsonObject::new();
    let choices = string_choices(full);
    if !choices.is_empty() {
        schema.insert("type".into(), json!("string"));
        schema.insert("enum".into(), json!(choices));
        return schema;
    }
    // An `Option<T>` is derived as any of `T` and null, so the first alternative is `T`.
    if let Some(inner) = full["anyOf"].get(0) {
        return simplify(inner);
    }

    let kind = full["type"].as_str().or(full["type"][0].as_str()).unwrap_or("object");
    schema.insert("type".into(), json!(kind));
    if let Some(maximum) = full.get("maximum") {
        schema.insert("minimum".into(), full["minimum"].clone());
        schema.insert("maximum".into(), maximum.clone());
    }
    if kind == "array" {
        schema.insert("items".into(), simplify(&full["items"]).into());
    }
    for (name, property) in full["properties"].as_object().into_iter().flatten() {
        let mut simple = simplify(property);
        let description = property["description"].as_str().unwrap_or_default();
        if !description.is_empty() {
            simple.insert("description".into(), json!(description));
        }
        schema.entry("properties").or_insert_with(|| json!({}))[name] = simple.into();
    }
    if let Some(required) = full.get("required") {
        schema.insert("required".into(), required.clone());
    }
    schema
}

/// Returns the names of an enum's variants, or none if `full` is not the schema of an enum.
/// schemars lists them under `enum`, or under `oneOf` if they have doc comments.
fn string_choices(full: &Value) -> Vec<&str> {
    let plain = items(&full["enum"]).iter();
    let commented = items(&full["oneOf"]).iter().map(|variant| &variant["const"]);
    plain.chain(commented).filter_map(Value::as_str).collect()
}
