//! Edits our own JSON files, the config and the dismissals, and leaves the rest of each as the user
//! wrote it, comments included.

use std::path::Path;

use anyhow::{Context, anyhow};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};

use super::edit::{cst_value, merge_json};
use super::settings_file::replace;
use crate::config::{Config, ConfigFile, file};
use crate::text::same_name;

/// Sets the keys in `changes` in the user's config file, which is created if it is missing. Objects
/// are merged with those in the file, and other values replaced.
pub fn set_in_config(config: &Config, mut changes: Map<String, Value>) -> anyhow::Result<()> {
    let path = &config.paths.config_file;
    // An empty config turns off the detection of providers. To go on doing so once it has other
    // keys, it needs an empty `providers`.
    let old = ConfigFile::read(path, &mut Vec::new())?;
    if old.is_some_and(|old| old.lists_providers && old.providers.is_empty()) {
        changes.entry("providers").or_insert(Map::new().into());
    }

    edit(path, |object| {
        let respelled = changes.into_iter().map(|(key, value)| (as_written(object, &key), value));
        merge_json(object, &respelled.collect());
    })
}

/// Appends `item` to the list under `key` in the JSON file at `path`. The file and the list are
/// created if they are missing.
pub fn append(path: &Path, key: &str, item: &Value) -> anyhow::Result<()> {
    edit(path, |object| {
        let key = as_written(object, key);
        let list = object
            .get(&key)
            .unwrap_or_else(|| object.append(&key, CstInputValue::Array(Vec::new())));
        let list = list.array_value_or_set();
        list.ensure_multiline();
        list.append(cst_value(item));
    })
}

/// Removes each object with this `id`, in any letter case, from the list under `key` in the JSON
/// file at `path`.
pub fn remove_by_id(path: &Path, key: &str, id: &str) -> anyhow::Result<()> {
    edit(path, |object| {
        let Some(list) = object.array_value(&as_written(object, key)) else { return };
        for item in list.elements() {
            if id_of(&item).is_some_and(|written| written.trim().eq_ignore_ascii_case(id)) {
                item.remove();
            }
        }
    })
}

/// Returns the `id` of a JSON object, or None if `item` is no object or has no such string.
fn id_of(item: &CstNode) -> Option<String> {
    let object = item.as_object()?;
    let value = object.get(&as_written(&object, "id"))?.value()?;
    value.as_string_lit()?.decoded_value().ok()
}

/// Returns `key` as `object` already spells it, or unchanged if it has no such key. Our reader
/// accepts a key in another letter case, and a second spelling would clash with the first.
fn as_written(object: &CstObject, key: &str) -> String {
    let mut written =
        object.properties().into_iter().filter_map(|property| property.decoded_name());
    written.find(|name| same_name(name, key)).unwrap_or_else(|| key.to_owned())
}

/// Applies `change` to the top-level object of the JSON file at `path`, and writes the file back
/// with its comments and any byte order mark. A missing file starts as an empty object.
fn edit(path: &Path, change: impl FnOnce(&CstObject)) -> anyhow::Result<()> {
    let name = path.display();
    let source = String::from_utf8(file::bytes(path)?.unwrap_or("{\n}\n".into())).ok();
    let source = source.with_context(|| format!("{name} is not UTF-8. Save it as UTF-8."))?;
    let text = source.trim_start_matches('\u{feff}');
    let byte_order_mark = &source[..source.len() - text.len()];

    let root = CstRootNode::parse(text, &Default::default())
        .map_err(|error| anyhow!("{name}: {error}"))?;
    change(&root.object_value_or_set());
    replace(path, &format!("{byte_order_mark}{root}"))
}
