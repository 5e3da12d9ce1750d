//! The text of a settings file. This file finds the line and column of a value for an error
//! message, and catches the slips that valid JSON can hide.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use anyhow::{anyhow, ensure};
use jsonc_parser::ast::{self, StringLit};
use jsonc_parser::common::Ranged;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::text;

/// The keys that hold paths, in any of the three formats.
const PATH_KEYS: [&str; 8] =
    ["cli_command", "command", "cwd", "db_path", "path", "plugin", "readable", "writable"];
/// Repeated keys are reported only while there are fewer warnings than this.
const MAX_WARNINGS: usize = 20;

/// The decoded text of a JSON settings file, with its path for messages.
pub struct SettingsText<'a> {
    pub path: &'a Path,
    text: Cow<'a, str>,
}

impl<'a> SettingsText<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Self {
        Self { path, text: text::decode(bytes) }
    }

    /// Parses the text as JSON that may have comments. Returns None if it holds nothing but space,
    /// comments or `null`.
    pub fn value(&self) -> anyhow::Result<Option<Value>> {
        let value = text::json::parse(&self.text).map_err(|error| {
            anyhow!(
                "{}: {}. Correct the JSON there.",
                self.place(error.range().start),
                error.kind()
            )
        })?;
        Ok((!value.is_null()).then_some(value))
    }

    /// Fails if a string cannot be what its writer meant, and adds a warning for each repeated key.
    pub fn check(&self, warnings: &mut Vec<String>) -> anyhow::Result<()> {
        let Some(tree) = self.syntax_tree() else { return Ok(()) };
        self.check_value("", &tree, warnings)
    }

    /// Checks each string and each object at any depth in `value`. `key` is the nearest key above
    /// it.
    fn check_value(
        &self,
        key: &str,
        value: &ast::Value,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        match value {
            ast::Value::StringLit(string) => self.check_string(key, string),
            ast::Value::Array(array) => {
                array.elements.iter().try_for_each(|item| self.check_value(key, item, warnings))
            }
            ast::Value::Object(object) => self.check_object(object, warnings),
            _ => Ok(()),
        }
    }

    /// Adds a warning for each key that `object` repeats, and checks the text of its keys and
    /// values.
    fn check_object(&self, object: &ast::Object, warnings: &mut Vec<String>) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        for property in &object.properties {
            let key = property.name.as_str();
            if !seen.insert(key) && warnings.len() < MAX_WARNINGS {
                let place = self.place(property.start());
                let key = text::shorten(key, 80);
                warnings.push(format!("{place}: `{key}` is repeated, and only the last is used."));
            }

            if let ast::ObjectPropName::String(name) = &property.name {
                self.check_string("", name)?;
            }
            self.check_value(key, &property.value, warnings)?;
        }
        Ok(())
    }

    /// Fails if `string` was saved in a wrong encoding, or if it is the path under `key` and holds
    /// a control character. The latter comes from a Windows path with single backslashes, such as
    /// `C:\tools`.
    fn check_string(&self, key: &str, string: &StringLit) -> anyhow::Result<()> {
        ensure!(
            !string.value.contains(char::REPLACEMENT_CHARACTER),
            "{}: this text is not UTF-8, or holds the character U+FFFD. Type it again, and save the file as UTF-8.",
            self.place(string.start())
        );
        let is_path = || PATH_KEYS.iter().any(|name| text::same_name(name, key));
        ensure!(
            !(string.value.contains(char::is_control) && is_path()),
            "{}: `{key}` holds a control character, since JSON reads `\\t`, `\\n` and the like as one. \
             Write each backslash twice, or use `/`.",
            self.place(string.start())
        );
        Ok(())
    }

    /// Returns the file's path for a message, with the line and column of `setting` if it can be
    /// found.
    pub fn place_of(&self, setting: &serde_path_to_error::Path) -> String {
        match self.offset_of(setting) {
            Some(offset) => self.place(offset),
            None => self.path.display().to_string(),
        }
    }

    /// Returns the byte offset at which the value of `setting` starts. Keys are matched in any
    /// style, and the last of repeated keys counts. Returns None if the setting is not in the text.
    fn offset_of(&self, setting: &serde_path_to_error::Path) -> Option<usize> {
        let tree = self.syntax_tree()?;
        let mut node = &tree;
        for segment in setting {
            node = match segment {
                Segment::Seq { index } => node.as_array()?.elements.get(*index)?,
                Segment::Map { key } => {
                    let mut properties = node.as_object()?.properties.iter();
                    let last = properties
                        .rfind(|property| text::same_name(property.name.as_str(), key))?;
                    &last.value
                }
                _ => break,
            };
        }
        Some(node.start())
    }

    /// Parses the text into a tree that knows each value's position. Returns None if the text is
    /// invalid or empty.
    fn syntax_tree(&self) -> Option<ast::Value<'_>> {
        jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default()).ok()?.value
    }

    /// Formats the file's path with the line and column of a byte `offset`, both counted from 1.
    fn place(&self, offset: usize) -> String {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        format!("{}, line {line}, column {column}", self.path.display())
    }
}
