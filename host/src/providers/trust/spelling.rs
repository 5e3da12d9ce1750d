//! Finds likely misspellings in a plugin's manifest: keys that the host ignores, and placeholders
//! that it won't fill. These are only warnings, since a later host or the program itself may know
//! them.

use std::collections::HashSet;

use regex_lite::Regex;
use serde_json::{Value, json};

use super::{Proposal, visible};
use crate::lenient;
use crate::plugin::Manifest;
use crate::process::{PromptVia, Template};
use crate::text::{nearest, shorten};

/// The most warnings that are shown. More would push the grant off the screen.
const MAX_WARNINGS: usize = 20;
/// The placeholders that every template can use.
const PLACEHOLDERS: &[&str] =
    &["model", "system", "prompt", "outfile", "scratch", "project", "options", "uid"];
/// The placeholders that are followed by the name of a state folder, as in `{{state:NAME}}`.
const STATE_PLACEHOLDERS: &[&str] = &["state", "above_state", "real_state"];

/// The keys that lead to a value in a JSON document, from the top.
type FieldPath = Vec<String>;

impl Proposal {
    /// Returns a warning for each thing that is likely misspelt in the plugin's manifest, or in the
    /// arguments given for it. A built-in adapter has none.
    pub fn misspellings(&self) -> Vec<String> {
        let Some(adapter) = self.plugin() else { return Vec::new() };
        let manifest = &adapter.plugin.manifest;
        let mut warnings = Vec::new();

        let written = serde_json::from_str(&adapter.manifest_json).unwrap_or_default();
        warn_of_unknown_keys(&written, &json!(manifest), &[], &manifest_fields(), &mut warnings);

        for route in manifest.routes() {
            if route.path.contains('{') || route.path.contains("/:") {
                let path = shorten(&route.path, 100);
                warnings
                    .push(format!("The route `{path}` takes no placeholder. Did you mean `*`?"));
            }
        }

        let granted = self.preview.grant.process.as_ref().map(|process| &process.template);
        if let Some(template) = granted.or(manifest.command.as_ref()) {
            warn_of_unfilled_placeholders(template, &mut warnings);
        }

        if warnings.len() > MAX_WARNINGS {
            let rest = warnings.split_off(MAX_WARNINGS).len();
            warnings.push(format!("There are {rest} more."));
        }
        warnings.iter().map(|warning| visible(warning)).collect()
    }
}

/// Returns the path of each field that a manifest can have, shortest first. In a path, `*` stands
/// for a list's item or for a name that the author chooses.
///
/// The paths come from parsing sample manifests that have every optional part, and serializing them
/// again with all their defaults.
fn manifest_fields() -> Vec<FieldPath> {
    let auth = json!({"scheme": "header", "name": ""});
    let route = json!({"method": "", "path": "", "auth": auth, "encoded_slashes": true});
    let samples = [
        json!({
            "http": {"auth": auth, "routes": [route]},
            "command": {"files": {"*": {}}, "state": {"*": {}}, "access": {"read": {}, "write": {}}},
        }),
        json!({"http": {"auth": {"scheme": "aws_sigv4"}}}),
        json!({"http": {"auth": {"scheme": "entra"}}}),
    ];

    let mut fields = Vec::new();
    for sample in samples {
        let manifest: Manifest = serde_json::from_value(sample).expect("a manifest");
        collect_field_paths(&json!(manifest), &[], &mut fields);
    }
    fields.sort_by_key(Vec::len);
    fields
}

/// Adds to `fields` the path of every key at any depth in `value`, which is itself at `path`. A
/// list's items are entered under `*`, and paths that end in `*` are left out.
fn collect_field_paths(value: &Value, path: &[String], fields: &mut Vec<FieldPath>) {
    let children: Vec<(&str, &Value)> = match value {
        Value::Array(items) => items.iter().map(|item| ("*", item)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, child)| (key.as_str(), child)).collect()
        }
        _ => return,
    };
    for (key, child) in children {
        let child_path = [path, &[key.to_owned()]].concat();
        collect_field_paths(child, &child_path, fields);
        if key != "*" {
            fields.push(child_path);
        }
    }
}

/// Adds a warning for each key, at any depth, that is in `written` but not in `parsed`, and so was
/// ignored.
///
/// `written` is the part of the author's manifest at `path`. `parsed` is the same part after the
/// host has parsed the manifest and serialized it again. `fields` are the candidates for what was
/// meant.
fn warn_of_unknown_keys(
    written: &Value,
    parsed: &Value,
    path: &[String],
    fields: &[FieldPath],
    warnings: &mut Vec<String>,
) {
    let path_to = |key: &str| [path, &[key.to_owned()]].concat();
    for (index, item) in written.as_array().into_iter().flatten().enumerate() {
        warn_of_unknown_keys(item, &parsed[index], &path_to(&index.to_string()), fields, warnings);
    }

    for (key, value) in written.as_object().into_iter().flatten() {
        // A known field that is off is not always serialized again.
        let is_off = value.is_null() || *value == false;
        if let Some(parsed_value) = parsed.get(key) {
            warn_of_unknown_keys(value, parsed_value, &path_to(key), fields, warnings);
        } else if !is_off && key != lenient::SCHEMA_KEY {
            let meant = meant_field(key, path, fields);
            let full_path = path_to(key).join(".");
            let warning = lenient::unknown_key_warning(&shorten(&full_path, 100), meant.as_deref());
            warnings.push(format!("The manifest's {warning}"));
        }
    }
}

/// Guesses which of `fields` the author meant by the unknown `key` in the object at `parent`.
/// Returns just the name of a field of that object, or the dotted path of a field elsewhere. A near
/// spelling is preferred to an overlapping name.
fn meant_field(key: &str, parent: &[String], fields: &[FieldPath]) -> Option<String> {
    let is_sibling = |field: &&FieldPath| {
        field.len() == parent.len() + 1
            && field.iter().zip(parent).all(|(ours, theirs)| ours == "*" || ours == theirs)
    };
    let sibling_names: Vec<_> =
        fields.iter().filter(is_sibling).filter_map(|field| field.last()).collect();
    let all_names: Vec<_> = fields.iter().filter_map(|field| field.last()).collect();
    let dotted_path = |name: &String| {
        let field = fields.iter().find(|field| field.last() == Some(name))?;
        Some(field.join("."))
    };

    if let Some(sibling) = nearest_spelling(key, &sibling_names) {
        return Some(sibling.clone());
    }
    if let Some(elsewhere) = nearest_spelling(key, &all_names) {
        return dotted_path(elsewhere);
    }
    if let Some(sibling) = overlapping_name(key, &sibling_names) {
        return Some(sibling.clone());
    }
    dotted_path(overlapping_name(key, &all_names)?)
}

/// Returns `name` in lowercase and without `_` and `-`, so that names compare equal in any style.
fn without_style(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// Returns the `known` name of which `typed` is a likely misspelling, ignoring case, `_` and `-`.
fn nearest_spelling<'a>(typed: &str, known: &[&'a String]) -> Option<&'a String> {
    let plain: Vec<_> = known.iter().map(|name| without_style(name)).collect();
    let meant = nearest(&without_style(typed), plain.iter().map(String::as_str))?;
    known.iter().copied().find(|name| without_style(name) == meant)
}

/// Returns the longest `known` name that contains `typed` or is contained in it, ignoring case, `_`
/// and `-`. So `apiKeyEnv` gives `key_env`, and `url` gives `base_url`. A `typed` of one or two
/// letters gives None.
fn overlapping_name<'a>(typed: &str, known: &[&'a String]) -> Option<&'a String> {
    let typed = without_style(typed);
    let overlaps = |name: &&String| {
        let name = without_style(name);
        typed.len() > 2 && (typed.contains(&name) || name.contains(&typed))
    };
    known.iter().copied().filter(overlaps).max_by_key(|name| name.len())
}

/// Adds a warning, once each, for every name in braces anywhere in `template` that looks like a
/// placeholder but won't be filled as its author expects.
fn warn_of_unfilled_placeholders(template: &Template, warnings: &mut Vec<String>) {
    let mut known: Vec<String> = PLACEHOLDERS.iter().map(|name| (*name).to_owned()).collect();
    for folder in template.state.keys() {
        known.extend(STATE_PLACEHOLDERS.iter().map(|kind| format!("{kind}:{folder}")));
    }
    let known: Vec<&String> = known.iter().collect();

    let template_json = json!(template);
    let mut texts = Vec::new();
    collect_strings(&template_json, &mut texts);

    // Other syntax in braces, such as Go's `{{.Name}}`, is the program's own.
    let braced = Regex::new(r"(\{\{?)(\s*([A-Za-z][\w:./-]*)\s*)(\}\}?)").expect("a valid pattern");
    let mut seen = HashSet::new();
    for text in texts {
        for captures in braced.captures_iter(text) {
            let (written, [opening, inside, name, closing]) = captures.extract();
            let has_double_braces = opening == "{{" && closing == "}}";
            let is_placeholder = has_double_braces && known.iter().any(|known| *known == inside);
            let warning = if is_placeholder {
                misplaced_placeholder_warning(name, text, template)
            } else {
                unknown_placeholder_warning(written, name, has_double_braces, &known)
            };
            if let Some(warning) = warning
                && seen.insert(warning.clone())
            {
                warnings.push(warning);
            }
        }
    }
}

/// Returns a warning if the real placeholder `name` stays unfilled or empty where it is used, which
/// is in the template's string `text`.
fn misplaced_placeholder_warning(name: &str, text: &str, template: &Template) -> Option<String> {
    let warning = match name {
        "options" if text != "{{options}}" => {
            "`{{options}}` is filled only where it is a whole argument."
        }
        "prompt" if template.prompt_via == PromptVia::Stdin => {
            "`{{prompt}}` is empty, as the prompt goes on stdin. Did you mean \
             `\"prompt_via\": \"arg\"`?"
        }
        _ => return None,
    };
    Some(warning.into())
}

/// Returns the warning for `written`, which is `name` in braces but no placeholder, with the
/// `known` placeholder that was likely meant. Single braces are common in other syntax, so they get
/// a warning only if `name` is spelt almost like a placeholder.
fn unknown_placeholder_warning(
    written: &str,
    name: &str,
    has_double_braces: bool,
    known: &[&String],
) -> Option<String> {
    let meant = if has_double_braces {
        nearest_spelling(name, known).or_else(|| overlapping_name(name, known))
    } else {
        Some(nearest_spelling(name, known)?)
    };
    let hint = match meant {
        Some(meant) => format!(" Did you mean `{{{{{meant}}}}}`?"),
        None => String::new(),
    };
    let written = shorten(written, 100);
    Some(format!("`{written}` is no placeholder, and reaches the program as it is.{hint}"))
}

/// Adds to `strings` every string value at any depth in `value`.
fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(members) => {
            for member in members.values() {
                collect_strings(member, strings);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_braces_gets_a_warning_unless_it_is_filled_or_the_programs_own() {
        for (argument, expected) in [
            ("{{model}}", None),
            ("{{options}}", None),
            ("{{.Name}}", None),
            ("{unrelated}", None),
            ("{{modle}}", Some("Did you mean `{{model}}`?")),
            ("{model}", Some("Did you mean `{{model}}`?")),
            ("{{ model }}", Some("Did you mean `{{model}}`?")),
            ("{{unrelated}}", Some("reaches the program as it is.")),
            ("-x{{options}}", Some("only where it is a whole argument.")),
            ("{{prompt}}", Some("`\"prompt_via\": \"arg\"`?")),
        ] {
            // The argument is repeated to show that a warning is not.
            let template = Template { args: vec![argument.into(); 2], ..Template::default() };
            let mut warnings = Vec::new();
            warn_of_unfilled_placeholders(&template, &mut warnings);
            match expected {
                None => assert!(warnings.is_empty(), "{argument}: {warnings:?}"),
                Some(ending) => assert!(
                    matches!(&warnings[..], [only] if only.ends_with(ending)),
                    "{argument}: {warnings:?}"
                ),
            }
        }
    }
}
