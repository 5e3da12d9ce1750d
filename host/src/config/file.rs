//! JSON settings files as people save them: with a byte order mark, comments, a trailing comma, or a
//! key in another letter case.

use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::deserializer;
use super::source::Source;
use crate::limits;

/// Settings of which we only borrow a part, such as a CLI's. Their owner judges them, so an empty
/// file is fine. None if there is no such file.
pub fn read<T: DeserializeOwned>(
    path: &Path,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Option<T>> {
    let Some(bytes) = bytes(path)? else { return Ok(None) };
    let source = Source::new(path, &bytes);
    let value = source.value()?.unwrap_or_else(|| Value::Object(Default::default()));
    settings(&source, value, warnings).map(Some)
}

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

/// What an approval of a file is pinned to.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A config that chooses providers. Each unknown or repeated key adds a warning.
pub fn from_bytes<T: DeserializeOwned>(
    path: &Path,
    bytes: &[u8],
    warnings: &mut Vec<String>,
) -> anyhow::Result<T> {
    let source = Source::new(path, bytes);
    // A failed save leaves an empty file, and the defaults would send prompts to other providers.
    let value = source.value()?.with_context(|| {
        format!("{} is empty. Restore its settings, or delete it.", path.display())
    })?;
    source.check(warnings)?;
    settings(&source, value, warnings)
}

fn settings<T: DeserializeOwned>(
    source: &Source,
    value: Value,
    warnings: &mut Vec<String>,
) -> anyhow::Result<T> {
    let (settings, unknown) = deserializer::deserialize(value).map_err(|error| {
        let (place, setting) = (source.place_of(error.path()), error.path());
        let cause = without_long_string(&error.inner().to_string());
        anyhow!("{place}: `{setting}`: {cause}. Correct that setting.")
    })?;
    warnings.extend(unknown.iter().map(|warning| format!("{}: {warning}", source.path.display())));
    Ok(settings)
}

/// Serde quotes the string that it rejects, and a long one in the wrong place is likely a key.
fn without_long_string(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) if last - first > 16 => {
            format!("{}…{}", &message[..=first], &message[last..])
        }
        _ => message.to_owned(),
    }
}
