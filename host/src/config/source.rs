//! A settings file's text: where its values stand, and the slips that valid JSON can hide.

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
const MOST_WARNINGS: usize = 20;

pub struct Source<'a> {
    pub path: &'a Path,
    text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Self {
        Self { path, text: text::decode(bytes) }
    }

    /// None if the file holds nothing but space, comments or `null`.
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

    /// Refuses a string that cannot be what its writer meant, and warns of repeated keys.
    pub fn check(&self, warnings: &mut Vec<String>) -> anyhow::Result<()> {
        self.tree().map_or(Ok(()), |tree| self.check_value("", &tree, warnings))
    }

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
            ast::Value::Object(object) => {
                let mut seen = HashSet::new();
                object.properties.iter().try_for_each(|property| {
                    let key = property.name.as_str();
                    if !seen.insert(key) && warnings.len() < MOST_WARNINGS {
                        let (place, key) = (self.place(property.start()), text::shorten(key, 80));
                        warnings.push(format!(
                            "{place}: `{key}` is repeated, and only the last is used."
                        ));
                    }
                    if let ast::ObjectPropName::String(name) = &property.name {
                        self.check_string("", name)?;
                    }
                    self.check_value(key, &property.value, warnings)
                })
            }
            _ => Ok(()),
        }
    }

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

    /// The file, with the line and column of `setting` if it can be found.
    pub fn place_of(&self, setting: &serde_path_to_error::Path) -> String {
        self.offset_of(setting).map_or_else(|| self.path.display().to_string(), |at| self.place(at))
    }

    fn offset_of(&self, setting: &serde_path_to_error::Path) -> Option<usize> {
        let tree = self.tree()?;
        let mut node = &tree;
        for segment in setting {
            node = match segment {
                Segment::Seq { index } => node.as_array()?.elements.get(*index)?,
                Segment::Map { key } => {
                    let mut properties = node.as_object()?.properties.iter();
                    &properties
                        .rfind(|property| text::same_name(property.name.as_str(), key))?
                        .value
                }
                _ => break,
            };
        }
        Some(node.start())
    }

    fn tree(&self) -> Option<ast::Value<'_>> {
        jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default()).ok()?.value
    }

    fn place(&self, offset: usize) -> String {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        format!(
            "{}, line {}, column {column}",
            self.path.display(),
            before.matches('\n').count() + 1
        )
    }
}
