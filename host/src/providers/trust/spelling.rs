//! Keys and placeholders in a manifest that the host passes over. They are warnings, since a later
//! host or the program itself may know them.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::{Proposal, visible};
use crate::lenient;
use crate::plugin::Manifest;
use crate::process::{PromptVia, Template};
use crate::text::{nearest, shorten};

/// More would push the grant off the screen.
const SHOWN: usize = 20;
const PLACEHOLDERS: &[&str] = &["model", "system", "prompt", "outfile", "scratch", "project"];
const OF_STATE: &[&str] = &["state", "above_state", "real_state"];

impl Proposal {
    /// What is likely misspelt in a plugin's manifest, or in the arguments given for it.
    pub fn misspellings(&self) -> Vec<String> {
        let Some(adapter) = self.plugin() else { return Vec::new() };
        let manifest = &adapter.plugin.manifest;
        let written = serde_json::from_str(&adapter.manifest_json).unwrap_or_default();
        let mut found = Vec::new();
        unknown_keys(&written, &json!(manifest), &[], &fields(), &mut found);
        for route in manifest.routes() {
            if route.path.contains('{') || route.path.contains("/:") {
                let path = shorten(&route.path, 100);
                found.push(format!("The route `{path}` takes no placeholder. Did you mean `*`?"));
            }
        }
        let granted = self.preview.grant.process.as_ref().map(|it| &it.template);
        if let Some(template) = granted.or(manifest.command.as_ref()) {
            unfilled_placeholders(template, &mut found);
        }
        if found.len() > SHOWN {
            let rest = found.split_off(SHOWN).len();
            found.push(format!("There are {rest} more."));
        }
        found.iter().map(|it| visible(it)).collect()
    }
}

/// The path of each field that a manifest can have. `*` is a list's item, or a name of the author's.
fn fields() -> Vec<Vec<String>> {
    fn collect(value: &Value, path: &[String], all: &mut Vec<Vec<String>>) {
        let items = value.as_array().into_iter().flatten().map(|item| ("*", item));
        let members = value.as_object().into_iter().flatten().map(|(key, it)| (key.as_str(), it));
        for (key, child) in items.chain(members) {
            let path = [path, &[key.to_owned()]].concat();
            collect(child, &path, all);
            if key != "*" {
                all.push(path);
            }
        }
    }
    let auth = json!({"scheme": "header", "name": ""});
    let route = json!({"method": "", "path": "", "auth": auth, "encoded_slashes": true});
    let specimens = [
        json!({
            "http": {"auth": auth, "routes": [route]},
            "command": {"files": {"*": {}}, "state": {"*": {}}, "access": {"read": {}, "write": {}}},
        }),
        json!({"http": {"auth": {"scheme": "aws_sigv4"}}}),
        json!({"http": {"auth": {"scheme": "entra"}}}),
    ];
    let mut all = Vec::new();
    for specimen in specimens {
        let specimen: Manifest = serde_json::from_value(specimen).expect("a manifest");
        collect(&json!(specimen), &[], &mut all);
    }
    all.sort_by_key(Vec::len);
    all
}

/// A key is unknown if it is gone from what the host has `read`.
fn unknown_keys(
    written: &Value,
    read: &Value,
    path: &[String],
    fields: &[Vec<String>],
    found: &mut Vec<String>,
) {
    let under = |key: &str| [path, &[key.to_owned()]].concat();
    for (index, item) in written.as_array().into_iter().flatten().enumerate() {
        unknown_keys(item, &read[index], &under(&index.to_string()), fields, found);
    }
    for (key, value) in written.as_object().into_iter().flatten() {
        // A known field that is off is not always written back.
        let is_off = value.is_null() || *value == false;
        if let Some(read) = read.get(key) {
            unknown_keys(value, read, &under(key), fields, found);
        } else if !is_off && key != lenient::SCHEMA_KEY {
            let meant = meant_field(key, path, fields);
            let full_path = under(key).join(".");
            let warning = lenient::unknown_key_warning(&shorten(&full_path, 100), meant.as_deref());
            found.push(format!("The manifest's {warning}"));
        }
    }
}

/// A field beside `key` with a like name, or else the path of one elsewhere.
fn meant_field(key: &str, parent: &[String], fields: &[Vec<String>]) -> Option<String> {
    let is_beside = |field: &&Vec<String>| {
        field.len() == parent.len() + 1
            && field.iter().zip(parent).all(|(ours, theirs)| ours == "*" || ours == theirs)
    };
    let beside: Vec<_> = fields.iter().filter(is_beside).filter_map(|it| it.last()).collect();
    let all: Vec<_> = fields.iter().filter_map(|it| it.last()).collect();
    let in_full = |name: &String| Some(fields.iter().find(|it| it.last() == Some(name))?.join("."));
    (misspelt(key, &beside).cloned())
        .or_else(|| in_full(misspelt(key, &all)?))
        .or_else(|| overlapping(key, &beside).cloned())
        .or_else(|| in_full(overlapping(key, &all)?))
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

fn misspelt<'a>(typed: &str, known: &[&'a String]) -> Option<&'a String> {
    let plain: Vec<_> = known.iter().map(|it| letters(it)).collect();
    let meant = nearest(&letters(typed), plain.iter().map(String::as_str))?;
    known.iter().copied().find(|it| letters(it) == meant)
}

/// As `apiKeyEnv` is for `key_env`, and `url` for `base_url`.
fn overlapping<'a>(typed: &str, known: &[&'a String]) -> Option<&'a String> {
    let typed = letters(typed);
    let overlaps = |name: &&String| {
        let name = letters(name);
        typed.len() > 2 && (typed.contains(&name) || name.contains(&typed))
    };
    known.iter().copied().filter(overlaps).max_by_key(|it| it.len())
}

fn unfilled_placeholders(template: &Template, found: &mut Vec<String>) {
    let of_state = |name| OF_STATE.iter().map(move |kind| format!("{kind}:{name}"));
    let known: Vec<_> = (PLACEHOLDERS.iter().chain(&["options", "uid"]).map(|it| (*it).to_owned()))
        .chain(template.state.keys().flat_map(of_state))
        .collect();
    let known: Vec<_> = known.iter().collect();
    // Other syntax in braces, such as Go's `{{.Name}}`, is the program's own.
    let braced = Regex::new(r"(\{\{?)(\s*([A-Za-z][\w:./-]*)\s*)(\}\}?)").expect("a valid pattern");
    let template_json = json!(template);
    let mut texts = Vec::new();
    strings(&template_json, &mut texts);
    let mut seen = std::collections::HashSet::new();
    for text in texts {
        for parts in braced.captures_iter(text) {
            let (written, name) = (shorten(&parts[0], 100), &parts[3]);
            let is_doubled = parts[1].len() + parts[4].len() == 4;
            let warning = if is_doubled && known.iter().any(|it| **it == parts[2]) {
                match name {
                    "options" if text != "{{options}}" => {
                        "`{{options}}` is filled only where it is a whole argument.".into()
                    }
                    "prompt" if template.prompt_via == PromptVia::Stdin => {
                        "`{{prompt}}` is empty, as the prompt goes on stdin. Did you mean \
                         `\"prompt_via\": \"arg\"`?"
                            .into()
                    }
                    _ => continue,
                }
            } else {
                let meant = misspelt(name, &known);
                let hint = match meant.or_else(|| overlapping(name, &known).filter(|_| is_doubled))
                {
                    Some(meant) => format!(" Did you mean `{{{{{meant}}}}}`?"),
                    None if is_doubled => String::new(),
                    None => continue,
                };
                format!("`{written}` is no placeholder, and reaches the program as it is.{hint}")
            };
            if seen.insert(warning.clone()) {
                found.push(warning);
            }
        }
    }
}

fn strings<'a>(value: &'a Value, all: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => all.push(text),
        Value::Array(items) => items.iter().for_each(|it| strings(it, all)),
        Value::Object(members) => members.values().for_each(|it| strings(it, all)),
        _ => {}
    }
}
