//! Carries some of the user's own settings for a CLI over into a call.
//!
//! The flags that keep a CLI from the user's hooks and MCP servers also hide their choice of model.
//! So a template names the settings to carry over.

use std::path::Path;

use anyhow::anyhow;
use serde_json::{Map, Value};

use super::folders::expand_first;
use super::template::StateFolder;
use crate::config::{self, Env};
use crate::text::decode;

/// Returns the `model` in the JSON or TOML settings file that [`StateFolder::model_in`] names.
/// Returns None if there is no such file, or it can't be read, or it names no model.
pub fn model(folder: &StateFolder, variables: &Env) -> Option<String> {
    let path = expand_first(&folder.paths, variables)?.join(folder.model_in.as_ref()?);
    let bytes = config::file::bytes(&path).ok()??;
    let text = decode(&bytes);
    Some(match crate::text::json::parse(&text) {
        Ok(json) => json["model"].as_str()?.to_owned(),
        Err(_) => text.parse::<toml_edit::DocumentMut>().ok()?.get("model")?.as_str()?.to_owned(),
    })
}

/// Returns the text of the JSON or TOML file at `path`, cut down to the top-level `keys`. Returns
/// None if there is no such file.
pub fn excerpt(path: &Path, keys: &[String]) -> anyhow::Result<Option<String>> {
    let is_kept = |key: &str| keys.iter().any(|kept| kept == key);
    if path.extension().is_some_and(|extension| extension == "toml") {
        let Some(bytes) = config::file::bytes(path)? else { return Ok(None) };
        // The whole error would quote the line, which may hold a key.
        let mut settings = decode(&bytes).parse::<toml_edit::DocumentMut>().map_err(|error| {
            anyhow!("{} is not valid TOML: {}", path.display(), error.message())
        })?;
        settings.retain(|key, _| is_kept(key));
        return Ok(Some(settings.to_string()));
    }

    let settings = config::file::read::<Map<String, Value>>(path, &mut Vec::new())?;
    Ok(settings.map(|mut settings| {
        settings.retain(|key, _| is_kept(key));
        Value::Object(settings).to_string()
    }))
}
