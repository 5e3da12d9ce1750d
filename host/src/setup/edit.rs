//! Edits our server's entry in the JSON or TOML text of an editor's settings, and leaves every
//! other byte as it is, comments and layout included.

use std::ops::Range;

use anyhow::{anyhow, bail, ensure};
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::text;

/// The key of our entry in an editor's list of servers.
pub const NAME: &str = "brainstorm";

/// The key in Codex's entry that lists the environment variables to pass to the server.
pub const FORWARDED: &str = "env_vars";

/// The settings of one MCP server, such as `command`, `args` and `env`. TOML is converted to JSON.
pub type ServerEntry = Map<String, Value>;

/// An editor's settings file, parsed in a way that keeps its comments and layout. Its methods take
/// a `section`, which is the top-level key under which that editor lists its servers.
pub enum SettingsDocument {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl SettingsDocument {
    /// Parses JSON that may have comments. Fails unless it is an object, or is empty.
    pub fn json(source: &str) -> anyhow::Result<Self> {
        let value = text::json::parse(source).map_err(|error| {
            anyhow!(
                "line {}, column {}: {}",
                error.line_display(),
                error.column_display(),
                error.kind()
            )
        })?;
        ensure!(value.is_object() || value.is_null(), "it is not a JSON object");
        Ok(Self::Json(CstRootNode::parse(source, &Default::default())?))
    }

    /// Parses TOML. An error gives only the number of the line, whereas toml_edit's own message
    /// would quote it, and it may hold an API key.
    pub fn toml(source: &str) -> anyhow::Result<Self> {
        source.parse().map(Self::Toml).map_err(|error: toml_edit::TomlError| {
            let before = &source[..error.span().map_or(0, |span| span.start)];
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message().trim())
        })
    }

    /// Returns our entry in `section`, or None if there is none. Fails if the section or the entry
    /// is something other than an object.
    pub fn entry(&self, section: &str) -> anyhow::Result<Option<ServerEntry>> {
        let mut whole = match self {
            Self::Json(root) => root.to_serde_value().unwrap_or_default(),
            Self::Toml(document) => json_of_table(document.as_table()),
        };
        let servers = whole.get_mut(section).map(Value::take).unwrap_or_default();
        ensure!(servers.is_object() || servers.is_null(), "`{section}` is not an object");

        match servers.get(NAME) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::Object(entry)) => Ok(Some(entry.clone())),
            Some(_) => bail!("`{section}.{NAME}` is not an object"),
        }
    }

    /// Sets the keys in `changes` in our entry, which is created if it is missing. A value replaces
    /// the old one, except that objects are merged in JSON, and `env_vars` is appended to in TOML.
    pub fn merge(&mut self, section: &str, changes: &ServerEntry) {
        match self {
            Self::Json(root) => {
                let servers = child_object(&root.object_value_or_set(), section);
                merge_json(&child_object(&servers, NAME), changes);
            }
            Self::Toml(document) => {
                add_table(document, section);
                for (key, value) in changes {
                    merge_toml(&mut document[section][NAME][key], key, toml_value(value));
                }
            }
        }
    }

    /// Removes our entry from `section`. If the JSON repeats its key, every copy is removed.
    pub fn remove(&mut self, section: &str) {
        match self {
            Self::Json(root) => {
                let servers = child_object(&root.object_value_or_set(), section);
                while let Some(entry) = last_property(&servers, NAME) {
                    entry.remove();
                }
            }
            Self::Toml(document) => remove_toml(document, section),
        }
    }

    /// Returns the file's text, with the edits so far.
    pub fn text(&self) -> String {
        match self {
            Self::Json(root) => root.to_string(),
            Self::Toml(document) => document.to_string(),
        }
    }
}

/// Returns the last property of `object` with this name, since that is the one that editors read.
fn last_property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))
}

/// Returns the object under `name` in `object`. If that is missing or no object, it becomes an
/// empty one.
fn child_object(object: &CstObject, name: &str) -> CstObject {
    let append = || object.append(name, CstInputValue::Object(Vec::new()));
    last_property(object, name).unwrap_or_else(append).object_value_or_set()
}

/// Sets each key of `changes` in `object`. Objects are merged recursively, and other values
/// replaced.
pub fn merge_json(object: &CstObject, changes: &Map<String, Value>) {
    for (key, value) in changes {
        match (value, last_property(object, key)) {
            (Value::Object(inner), _) => merge_json(&child_object(object, key), inner),
            (_, Some(old)) => old.set_value(cst_value(value)),
            (_, None) => {
                object.append(key, cst_value(value));
            }
        }
    }
}

/// Puts `value` in `slot`, which is the entry's item for `key`, and keeps the comments around an
/// old value. The list `env_vars` is appended to instead.
fn merge_toml(slot: &mut Item, key: &str, mut value: toml_edit::Value) {
    match (slot.as_value_mut(), value.as_array()) {
        (Some(toml_edit::Value::Array(old)), Some(more)) if key == FORWARDED => {
            for name in more {
                old.push_formatted(name.clone());
            }
        }
        (Some(old), _) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        (None, _) => *slot = value.into(),
    }
}

/// Adds an empty `[section.brainstorm]` table, unless our entry exists or the section is written
/// inline.
///
/// The table goes at the very end, after any closing comments, so that it doesn't separate those
/// from the table that they belong to.
fn add_table(document: &mut DocumentMut, section: &str) {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(section).or_insert(implicit.into());
    if servers.as_table().is_none_or(|servers| servers.contains_key(NAME)) {
        return;
    }

    let mut table = Table::new();
    table.set_position(Some(isize::MAX));
    if let Some(last) = document.trailing().as_str().filter(|text| !text.is_empty()) {
        table.decor_mut().set_prefix(format!("{}\n\n", last.strip_suffix('\n').unwrap_or(last)));
    }
    document.set_trailing("");
    document[section][NAME] = table.into();
}

/// Removes our entry from `section`, by deleting the lines of its headers and assignments.
/// toml_edit's own removal would also take the comments above an item, whatever they are about.
fn remove_toml(document: &mut DocumentMut, section: &str) {
    let mut text = document.to_string();
    let located = toml_edit::Document::parse(text.clone()).expect("toml_edit reads what it wrote");
    let mut spans = Vec::new();
    if let Some(servers) = located[section].as_table() {
        collect_spans(servers, NAME, &mut spans);
    }

    // The last span goes first, so that the offsets of the others stay valid.
    spans.sort_by_key(|span| span.start);
    for span in spans.into_iter().rev() {
        let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1);
        // A table's header takes the blank line above it along.
        let has_gap = text[span.start..].starts_with('[') && text[..start].ends_with("\n\n");
        text.replace_range(start - usize::from(has_gap)..end, "");
    }
    *document = text.parse().expect("TOML is still valid without whole tables and keys");

    // Inside an inline table, the entry has no lines of its own, so it is still there.
    if let Some(servers) = document.get_mut(section).and_then(Item::as_table_like_mut) {
        servers.remove(NAME);
    }
}

/// Appends to `spans` the byte range of each assignment, and the start of each table header, that
/// is at or below `key` in `parent`.
fn collect_spans(parent: &Table, key: &str, spans: &mut Vec<Range<usize>>) {
    let tables = match parent.get_key_value(key) {
        Some((key, Item::Value(value))) => {
            if let (Some(key), Some(value)) = (key.span(), value.span()) {
                spans.push(key.start..value.end);
            }
            return;
        }
        Some((_, Item::Table(table))) => vec![table],
        Some((_, Item::ArrayOfTables(tables))) => tables.iter().collect(),
        _ => return,
    };
    for table in tables {
        let has_header = !table.is_implicit() && !table.is_dotted();
        if has_header && let Some(header) = table.span() {
            spans.push(header.start..header.start);
        }
        for (key, _) in table.iter() {
            collect_spans(table, key, spans);
        }
    }
}

/// Converts a JSON value for insertion into a JSON document. Anything but a list or a string is
/// passed as a "number", which the document writes verbatim, and so ends up as its compact JSON
/// text.
pub fn cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(cst_value).collect()),
        Value::String(text) => text.as_str().into(),
        number => CstInputValue::Number(number.to_string()),
    }
}

/// Converts a JSON list, string or integer to TOML, and any other value to 0. A long list gets a
/// line for each item.
fn toml_value(value: &Value) -> toml_edit::Value {
    const LONGEST_ROW: usize = 4;
    match value {
        Value::Array(items) => {
            let mut array: toml_edit::Array = items.iter().map(toml_value).collect();
            if array.len() > LONGEST_ROW {
                for item in array.iter_mut() {
                    item.decor_mut().set_prefix("\n  ");
                }
                array.set_trailing_comma(true);
                array.set_trailing("\n");
            }
            array.into()
        }
        Value::String(text) => text.into(),
        number => number.as_i64().unwrap_or_default().into(),
    }
}

/// Converts a TOML table to a JSON object. An array of tables, which no entry needs, becomes `[]`.
fn json_of_table(table: &dyn TableLike) -> Value {
    let of_item = |item: &Item| match (item.as_table_like(), item.as_value()) {
        (Some(table), _) => json_of_table(table),
        (_, Some(value)) => json_of_value(value),
        _ => Value::Array(Vec::new()),
    };
    table.iter().map(|(key, item)| (key, of_item(item))).collect()
}

/// Converts a TOML value to JSON. A date or time becomes a string.
fn json_of_value(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Array(items) => items.iter().map(json_of_value).collect(),
        toml_edit::Value::InlineTable(table) => json_of_table(table),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(switch) => (*switch.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
    }
}
