//! Adding to our own JSON files, and leaving the rest of each as the user wrote it.

use std::path::Path;

use anyhow::{Context, anyhow};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};

use super::edit::{cst_value, merge_json};
use super::settings_file::replace;
use crate::config::{Config, ProviderFile, file};
use crate::text::same_name;

/// In the user's config. An object's keys join those that are there.
pub fn set_in_config(config: &Config, mut changes: Map<String, Value>) -> anyhow::Result<()> {
    let path = &config.paths.config_file;
    let old = ProviderFile::read(path, &mut Vec::new())?;
    edit(path, |object| {
        // A file with nothing in it turns detection off, and must go on doing so.
        if old.is_some_and(|old| old.lists_providers && old.providers.is_empty()) {
            changes.entry("providers").or_insert(Map::new().into());
        }
        merge_json(
            object,
            &changes.into_iter().map(|(key, value)| (as_written(object, &key), value)).collect(),
        );
    })
}

/// Adds `item` to the list under `key`.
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

/// Removes from the list under `key` each object whose `id` is this one, in any letter case.
pub fn remove_by_id(path: &Path, key: &str, id: &str) -> anyhow::Result<()> {
    edit(path, |object| {
        let list = object.array_value(&as_written(object, key));
        for item in list.into_iter().flat_map(|list| list.elements()) {
            let own_id = || {
                let item = item.as_object()?;
                item.get(&as_written(&item, "id"))?.value()?.as_string_lit()?.decoded_value().ok()
            };
            if own_id().is_some_and(|own| own.trim().eq_ignore_ascii_case(id)) {
                item.remove();
            }
        }
    })
}

/// The reader takes a key in another letter case, and a second spelling would clash with it.
fn as_written(object: &CstObject, key: &str) -> String {
    let mut written = object.properties().into_iter().filter_map(|it| it.decoded_name());
    written.find(|name| same_name(name, key)).unwrap_or_else(|| key.to_owned())
}

fn edit(path: &Path, change: impl FnOnce(&CstObject)) -> anyhow::Result<()> {
    let name = path.display();
    let source = String::from_utf8(file::bytes(path)?.unwrap_or("{\n}\n".into())).ok();
    let source = source.with_context(|| format!("{name} is not UTF-8. Save it as UTF-8."))?;
    let text = source.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(text, &Default::default())
        .map_err(|error| anyhow!("{name}: {error}"))?;
    change(&root.object_value_or_set());
    replace(path, &format!("{}{root}", &source[..source.len() - text.len()]))
}
