//! Builds the JSON Schema for the answers in one conversation.
//!
//! Providers put the schema ahead of the prompt, so a turn with another schema gets nothing from
//! their prompt cache. One schema therefore has room for everything that its conversation may ask
//! for.

use std::sync::Arc;

use serde_json::{Map, Value, json};

/// Which kinds of answer a model may be asked for in one conversation.
#[derive(Clone, Copy)]
pub struct AnswerKinds {
    pub lookups: bool,
    pub review: bool,
    pub rulings: bool,
}

impl AnswerKinds {
    /// Returns the schema as JSON text. Every key is required and no other is allowed, since
    /// providers enforce only such schemas.
    pub fn schema(self) -> Arc<str> {
        // Models write the keys in this order, and must choose to look before they start to answer.
        let parts = [
            (self.lookups, "look", include_str!("prompts/look.schema.json")),
            (self.review, "reviewed", r#"{"type": "boolean"}"#),
            (self.review, "findings", include_str!("prompts/findings.schema.json")),
            (self.rulings, "rulings", include_str!("prompts/rulings.schema.json")),
        ];

        let mut properties = Map::new();
        for (is_asked_for, key, part) in parts {
            if is_asked_for {
                let part: Value = serde_json::from_str(part).expect("the part is a constant");
                properties.insert(key.to_owned(), part);
            }
        }

        let schema = json!({
            "type": "object",
            "additionalProperties": false,
            "required": Vec::from_iter(properties.keys()),
            "properties": properties,
        });
        schema.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that every object in `schema` requires all of its keys, and allows no other.
    fn assert_strict(schema: &Value) {
        let Some(fields) = schema.as_object() else { return };
        if let Some(properties) = schema["properties"].as_object() {
            assert_eq!(schema["required"], json!(Vec::from_iter(properties.keys())));
            assert_eq!(schema["additionalProperties"], false);
        }
        fields.values().for_each(assert_strict);
    }

    #[test]
    fn a_schema_is_strict_and_has_the_keys_that_may_be_asked_for_with_lookups_first() {
        for (lookups, review, rulings, keys) in [
            (false, true, false, json!(["reviewed", "findings"])),
            (false, false, true, json!(["rulings"])),
            (true, true, true, json!(["look", "reviewed", "findings", "rulings"])),
        ] {
            let schema = AnswerKinds { lookups, review, rulings }.schema();
            let schema: Value = serde_json::from_str(&schema).unwrap();
            assert_eq!(schema["required"], keys);
            assert_strict(&schema);
        }
    }
}
