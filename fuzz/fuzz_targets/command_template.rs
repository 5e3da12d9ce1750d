#![no_main]

use brainstorm_fuzz::process::{arguments, placeholders::TemplateValues};
use serde_json::Value;

fn values(prompt: &str) -> TemplateValues {
    let mut values = TemplateValues::default();
    values.set("model", "");
    values.set("prompt", prompt);
    values
}

/// The JSON with its strings blanked.
fn structure(value: Value) -> Value {
    match value {
        Value::String(_) => Value::from(""),
        Value::Array(items) => items.into_iter().map(structure).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, it)| (key, structure(it))).collect(),
        other => other,
    }
}

// The first line is the prompt, and each further line is an argument of the template.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.split('\n').map(String::from);
    let Some(prompt) = lines.next().filter(|prompt| !prompt.is_empty()) else { return };
    let template: Vec<_> = lines.collect();

    let filled = arguments::fill(&template, &[], &values(&prompt));
    let harmless = arguments::fill(&template, &[], &values("x"));
    assert_eq!(filled.len(), harmless.len());
    for (argument, harmless) in filled.iter().zip(&harmless) {
        assert_eq!(argument.starts_with('-'), harmless.starts_with('-'), "a prompt became a flag");
    }

    for argument in template.iter().filter(|argument| argument.starts_with(['{', '['])) {
        let Ok(json) = serde_json::from_str(argument).map(structure) else { continue };
        // A placeholder in a key is meant to change that key.
        if !json.to_string().contains("{{") && !json.to_string().contains("}}\"") {
            let filled = serde_json::from_str(&values(&prompt).fill(argument));
            assert_eq!(filled.map(structure).ok(), Some(json));
        }
    }
});
