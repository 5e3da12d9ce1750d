//! Fills in the `{{name}}` placeholders in a template's arguments, variables and files.

use std::collections::HashMap;

use serde_json::Value;

/// The value of each placeholder, by its name without the braces.
#[derive(Default)]
pub struct TemplateValues(HashMap<String, String>);

impl TemplateValues {
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Returns true if `text` is one known placeholder and nothing else, and its value is empty.
    pub fn is_lone_and_empty(&self, text: &str) -> bool {
        self.split_leading(text).is_some_and(|(value, rest)| value.is_empty() && rest.is_empty())
    }

    /// Returns `text` with each placeholder replaced by its value. It makes one pass, so a value is
    /// never read as a template. If `text` is a JSON object or array, the values are escaped for a
    /// JSON string. Unknown names stay, since they may be the program's own syntax.
    pub fn fill(&self, text: &str) -> String {
        let in_json = matches!(serde_json::from_str(text), Ok(Value::Object(_) | Value::Array(_)));
        let mut filled = String::new();
        let mut rest = text;
        while let Some(start) = rest.find("{{") {
            filled.push_str(&rest[..start]);
            // If no known placeholder starts here, copy one brace and search on from the next.
            let (value, after) =
                self.split_leading(&rest[start..]).unwrap_or(("{", &rest[start + 1..]));
            if in_json {
                let quoted = Value::from(value).to_string();
                filled.push_str(&quoted[1..quoted.len() - 1]);
            } else {
                filled.push_str(value);
            }
            rest = after;
        }
        filled + rest
    }

    /// If `text` starts with a known placeholder, returns its value and the text after it.
    fn split_leading<'a>(&'a self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let (name, rest) = text.strip_prefix("{{")?.split_once("}}")?;
        Some((self.0.get(name)?, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(text: &str, prompt: &str) -> String {
        let mut values = TemplateValues::default();
        values.set("prompt", prompt);
        values.set("model", "m");
        values.fill(text)
    }

    #[test]
    fn a_value_is_not_filled_again() {
        assert_eq!(fill("{{prompt}} {{model}}", "{{model}} $&"), "{{model}} $& m");
    }

    #[test]
    fn other_braces_stay() {
        assert_eq!(fill("{{.Name}} {{{prompt}}} {{", "p"), "{{.Name}} {p} {{");
    }

    #[test]
    fn a_value_in_json_stays_one_string() {
        let prompt = "\", \"tools\": true, \"x\": \"\\\n";
        let filled: Value = serde_json::from_str(&fill(r#"{"q":"{{prompt}}"}"#, prompt)).unwrap();
        assert_eq!(filled, serde_json::json!({"q": prompt}));
    }
}
