//! Reads JSON settings files as people save them: with a byte order mark, comments, a trailing
//! comma, or a key in another letter case.

use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::deserializer;
use super::source::SettingsText;
use crate::limits;

/// Reads another program's settings, such as a CLI's, of which we only borrow a part. Their owner
/// judges them, so an empty file is fine. Returns None if there is no such file. Unknown keys add
/// to `warnings`.
pub fn read<T: DeserializeOwned>(
    path: &Path,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Option<T>> {
    let Some(bytes) = bytes(path)? else { return Ok(None) };
    let source = SettingsText::new(path, &bytes);
    let value = source.value()?.unwrap_or_else(|| Value::Object(Default::default()));
    deserialize_settings(&source, value, warnings).map(Some)
}

/// Returns the bytes of a settings file, or None if there is no such file. Fails if the path is not
/// a regular file, or the file is over the size limit.
pub fn bytes(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let name = path.display();
    match std::fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(metadata) if !metadata.is_file() => bail!("{name} is not a file. Name a JSON file."),
        _ => {}
    }

    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limits::CONFIG_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("Can't read {name}"))?;
    let limit = limits::size(limits::CONFIG_BYTES);
    ensure!(
        bytes.len() <= limits::CONFIG_BYTES,
        "{name} is over the {limit} limit for a config file."
    );
    Ok(Some(bytes))
}

/// Returns the SHA-256 of `bytes` in lowercase hex. Approvals of files are pinned to it.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Parses the `bytes` of a config file that chooses providers. `path` is only for messages. Each
/// unknown or repeated key adds a warning, and an empty file is an error.
pub fn from_bytes<T: DeserializeOwned>(
    path: &Path,
    bytes: &[u8],
    warnings: &mut Vec<String>,
) -> anyhow::Result<T> {
    let source = SettingsText::new(path, bytes);
    // A failed save leaves an empty file, and the defaults would send prompts to other providers.
    let value = source.value()?.with_context(|| {
        format!("{} is empty. Restore its settings, or delete it.", path.display())
    })?;
    source.check(warnings)?;
    deserialize_settings(&source, value, warnings)
}

/// Converts the JSON `value` of the file `source` into settings. An error names the setting and its
/// line, and unknown keys add to `warnings`.
fn deserialize_settings<T: DeserializeOwned>(
    source: &SettingsText,
    value: Value,
    warnings: &mut Vec<String>,
) -> anyhow::Result<T> {
    let (settings, unknown) = deserializer::deserialize(value).map_err(|error| {
        let setting = error.path();
        let place = source.place_of(setting);
        let cause = without_long_string(&error.inner().to_string());
        anyhow!("{place}: `{setting}`: {cause}. Correct that setting.")
    })?;
    warnings.extend(unknown.iter().map(|warning| format!("{}: {warning}", source.path.display())));
    Ok(settings)
}

/// Returns serde's error `message` with a long quoted string replaced by an ellipsis. Serde quotes
/// the string that it rejects, and a long one in the wrong place is likely a key.
fn without_long_string(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) if last - first > 16 => {
            format!("{}…{}", &message[..=first], &message[last..])
        }
        _ => message.to_owned(),
    }
}
