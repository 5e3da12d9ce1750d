//! Finds the installs that share a skills folder, such as two editors or two projects' settings
//! files. A skill must stay in the folder while any of them offers its toolset.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::Client;
use super::entry::{self, ParseArguments};
use super::settings_file::{SettingsFile, replace};
use crate::config::{Config, Toolset};

/// Returns the path of our list of the settings files that were named with `install --file`.
fn list_path(config: &Config) -> PathBuf {
    config.paths.data_dir.join("editor-files.json")
}

/// Reads that list, as pairs of an editor's name and a settings file. It is empty if it can't be
/// read.
fn remembered(config: &Config) -> Vec<(String, PathBuf)> {
    let bytes = fs::read(list_path(config)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Records that `client` has an install in `file`, since nothing else could find it again. Does
/// nothing if `file` is the editor's usual one, or is on the list already.
pub fn remember(client: Client, file: &Path, config: &Config) -> anyhow::Result<()> {
    let mut list = remembered(config);
    let item = (client.to_string(), file.to_owned());
    if file == client.paths(config).file || list.contains(&item) {
        return Ok(());
    }
    list.push(item);
    replace(&list_path(config), &serde_json::to_string_pretty(&list)?)
}

/// Returns the toolsets, perhaps with repeats, that are offered by any install whose editor reads
/// its skills from `folder`. A settings file that can't be read counts as offering all, since it
/// may.
pub fn toolsets(folder: &Path, config: &Config, parse: ParseArguments) -> Vec<Toolset> {
    let usual = Client::value_variants().iter().map(|client| (*client, client.paths(config).file));
    let named = remembered(config)
        .into_iter()
        .filter_map(|(client, file)| Some((Client::from_str(&client, true).ok()?, file)));

    let mut offered = Vec::new();
    for (client, file) in usual.chain(named) {
        if client.paths(config).skills.as_deref() != Some(folder) {
            continue;
        }
        match SettingsFile::read(client, &file).map(|settings| settings.entry()) {
            Ok(Some(entry)) => offered.extend(entry::toolsets(&entry, client, config, parse)),
            Ok(None) => {}
            Err(_) => offered.extend_from_slice(Toolset::value_variants()),
        }
    }
    offered
}
