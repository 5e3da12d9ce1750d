//! The JSON Schema of the config file, derived from the types that read it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::entry::Contents;

/// Returns the JSON Schema (draft 7) of the config file, which editors use to check and complete
/// it.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(without_rust_details));
    let mut schema = settings.into_generator().into_root_schema_for::<Contents>().to_value();
    schema["properties"]["$schema"] = json!({"type": "string"});
    schema
}

/// Removes from one schema node what only reflects the Rust types: defaults, the null of an
/// `Option`, and formats. An unset key is left out of the file rather than null, and strict
/// validators refuse formats like `uint32`.
fn without_rust_details(schema: &mut Schema) {
    schema.remove("default");
    schema.remove("format");
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
}
