//! Where people's dismissals are kept: the team's in `.brainstorm/dismissed.json`, and the unread
//! files and false alarms of the secret check that a user has accepted also in their own data folder.

use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_core::flow::review::Dismissal;
use brainstorm_project::Repository;
use serde::Deserialize;

use crate::atomic;
use crate::config::{Paths, file};

pub const PATH: &str = ".brainstorm/dismissed.json";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Contents {
    dismissed: Vec<Dismissal>,
}

/// `warnings` gets the keys that are not understood.
fn parse(bytes: &[u8], warnings: &mut Vec<String>) -> anyhow::Result<Vec<Dismissal>> {
    let Contents { mut dismissed } = file::from_bytes(Path::new(PATH), bytes, warnings)?;
    dismissed.iter_mut().for_each(|it| it.id = it.id.trim().to_lowercase());
    Ok(dismissed)
}

/// The working tree's file. A link there could lead anywhere, so it is refused.
pub fn on_disk(top: &Path, warnings: &mut Vec<String>) -> anyhow::Result<Vec<Dismissal>> {
    let path = top.join(PATH);
    let is_linked = path.ancestors().take(2).any(Path::is_symlink);
    anyhow::ensure!(!is_linked, "{PATH} is reached through a link. Make it a regular file.");
    file::bytes(&path)?.map_or(Ok(Vec::new()), |bytes| parse(&bytes, warnings))
}

/// From the commit `base`, or else from the working tree. What can't be read dismisses nothing.
pub fn of_project(
    repository: &Repository,
    base: Option<&str>,
    notes: &mut Vec<String>,
) -> Vec<Dismissal> {
    let read = match base {
        Some(base) => {
            repository.bytes_at(base, PATH).map_or(Ok(Vec::new()), |it| parse(&it, notes))
        }
        None => on_disk(&repository.folder, notes),
    };
    read.unwrap_or_else(|error| {
        notes.push(format!("No dismissal counts. {error:#}"));
        Vec::new()
    })
}

/// Each acceptance is a file of its own, so that commands that run at once lose none.
fn accepted_folder(paths: &Paths) -> PathBuf {
    paths.data_dir.join("accepted")
}

/// Records that the user accepts an unread file or a secret. Their own reviews then count it, whatever the base has.
pub fn accept(paths: &Paths, acceptance: &Dismissal) -> anyhow::Result<()> {
    let folder = accepted_folder(paths);
    let write = || {
        std::fs::create_dir_all(&folder)?;
        atomic::write(
            &folder.join(format!("{}.json", acceptance.id)),
            &serde_json::to_vec(acceptance)?,
        )
    };
    write().with_context(|| format!("Cannot write to {}", folder.display()))
}

pub fn accepted_by_user(paths: &Paths, notes: &mut Vec<String>) -> Vec<Dismissal> {
    let mut accepted = Vec::new();
    for entry in std::fs::read_dir(accepted_folder(paths)).into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|ending| ending == "json") {
            match file::read(&entry.path(), notes) {
                Ok(acceptance) => accepted.extend(acceptance),
                Err(error) => notes.push(format!("An accepted file does not count. {error:#}")),
            }
        }
    }
    accepted
}
