//! The rules for JSON that a person or a model wrote, which config files, tools' arguments and
//! plugins' manifests share.
//!
//! Each of those walks its JSON itself, because each knows the expected shape from another source:
//! a serde type, a JSON Schema, or what a strict parse has kept. This module must not know any of
//! those shapes.

use serde_json::Value;

use crate::text::same_name;

/// The key that points an editor to a file's schema. It is never reported as unknown.
pub const SCHEMA_KEY: &str = "$schema";

/// Returns the name among `known` that `written` spells, ignoring letter case, `_` and `-`.
pub fn find_name<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().find(|name| same_name(name, written))
}

/// Parses a string that holds JSON, such as `"3"`. Any other value is returned as it is.
pub fn unquote(value: Value) -> Value {
    let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed.unwrap_or(value)
}

/// Returns the integer that a JSON number equals, so that `2048.0` is read as `2048`. Returns None
/// for a fraction, or a value that is no number.
pub fn whole_number(value: &Value) -> Option<i64> {
    let from_float = || value.as_f64().filter(|number| number.fract() == 0.0);
    value.as_i64().or_else(|| from_float().map(|number| number as i64))
}

/// Returns the warning for the unknown key at `path`. `meant` is the key that it most likely stands
/// for.
pub fn unknown_key_warning(path: &str, meant: Option<&str>) -> String {
    let warning = format!("unknown key `{path}` is ignored.");
    match meant {
        Some(meant) => format!("{warning} Did you mean `{meant}`?"),
        None => warning,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_found_in_any_style_but_not_with_a_typo() {
        for (written, expected) in [
            ("maxTokens", Some("maxTokens")),
            ("max_tokens", Some("maxTokens")),
            ("MAX-TOKENS", Some("maxTokens")),
            ("maxToken", None),
        ] {
            assert_eq!(find_name(written, ["model", "maxTokens"]), expected, "{written}");
        }
    }

    #[test]
    fn a_whole_number_may_be_quoted_or_have_a_zero_fraction() {
        for (written, expected) in [
            (json!(2048), Some(2048)),
            (json!(2048.0), Some(2048)),
            (json!("2048"), Some(2048)),
            (json!(" -3.0 "), Some(-3)),
            (json!(i64::MAX - 1), Some(i64::MAX - 1)),
            (json!(2.5), None),
            (json!("many"), None),
            (json!(true), None),
        ] {
            assert_eq!(whole_number(&unquote(written.clone())), expected, "{written}");
        }
    }
}
