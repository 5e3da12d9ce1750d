//! Reads and stores dismissals, which are people's decisions to accept a finding.
//!
//! The team's are in `.brainstorm/dismissed.json`. Each user's own are also in their data folder,
//! so that they count in that user's runs before the base branch has them. This module must not
//! know which findings a dismissal covers.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_core::flow::review::Dismissal;
use brainstorm_project::Repository;
use serde::Deserialize;

use crate::atomic;
use crate::config::{Paths, file};

/// The team's file, relative to the top of the repository.
pub const PATH: &str = brainstorm_core::change::DISMISSALS_FILE;

#[derive(Default, Deserialize)]
#[serde(default)]
struct DismissalsFile {
    dismissed: Vec<Dismissal>,
}

/// Parses the team's file, and trims and lowercases its ids. `warnings` gets the keys that are not
/// understood.
fn parse(bytes: &[u8], warnings: &mut Vec<String>) -> anyhow::Result<Vec<Dismissal>> {
    let DismissalsFile { mut dismissed } = file::from_bytes(Path::new(PATH), bytes, warnings)?;
    for dismissal in &mut dismissed {
        dismissal.id = dismissal.id.trim().to_lowercase();
    }
    Ok(dismissed)
}

/// Reads the team's dismissals from the working tree at `top`. A missing file holds none. A symlink
/// could lead anywhere, so it is refused.
pub fn on_disk(top: &Path, warnings: &mut Vec<String>) -> anyhow::Result<Vec<Dismissal>> {
    let path = top.join(PATH);
    let is_linked = path.ancestors().take(2).any(Path::is_symlink);
    anyhow::ensure!(!is_linked, "{PATH} is reached through a symlink. Make it a regular file.");
    file::bytes(&path)?.map_or(Ok(Vec::new()), |bytes| parse(&bytes, warnings))
}

/// Reads the team's dismissals from the commit `base`, or from the working tree for None. A file
/// that can't be read dismisses nothing, and `notes` says why.
pub fn of_project(
    repository: &Repository,
    base: Option<&str>,
    notes: &mut Vec<String>,
) -> Vec<Dismissal> {
    let read = match base {
        Some(base) => {
            repository.bytes_at(base, PATH).map_or(Ok(Vec::new()), |bytes| parse(&bytes, notes))
        }
        None => on_disk(&repository.folder, notes),
    };
    read.unwrap_or_else(|error| {
        notes.push(format!("No dismissal counts. {error:#}"));
        Vec::new()
    })
}

/// One user's dismissals in one project, which are stored as one file each.
pub struct PersonalDismissals {
    folder: PathBuf,
}

impl PersonalDismissals {
    /// Returns the store for the project that contains `folder`.
    pub fn new(paths: &Paths, folder: &Path) -> Self {
        Self { folder: paths.for_project(folder).join("dismissed") }
    }

    /// Waits for the lock that keeps this user's other commands from changing any dismissal. It is
    /// held until the returned file is dropped.
    pub fn lock(&self) -> anyhow::Result<File> {
        let open = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock().map(|()| file)
        };
        open().with_context(|| self.write_error())
    }

    pub fn add(&self, dismissal: &Dismissal) -> anyhow::Result<()> {
        atomic::write(&self.file(&dismissal.id), &serde_json::to_vec(dismissal)?)
            .with_context(|| self.write_error())
    }

    pub fn remove(&self, id: &str) -> anyhow::Result<()> {
        fs::remove_file(self.file(id)).with_context(|| self.write_error())
    }

    /// Returns all the dismissals, sorted by id and marked as local. One that can't be read is
    /// skipped with a note.
    pub fn all(&self, notes: &mut Vec<String>) -> Vec<Dismissal> {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|ending| ending == "json") {
                match file::read(&entry.path(), notes) {
                    Ok(Some(dismissal)) => all.push(Dismissal { local: true, ..dismissal }),
                    Ok(None) => {}
                    Err(error) => notes.push(format!("A dismissal does not count. {error:#}")),
                }
            }
        }
        all.sort_by(|a, b| a.id.cmp(&b.id));
        all
    }

    fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn write_error(&self) -> String {
        format!("Cannot write to {}", self.folder.display())
    }
}
