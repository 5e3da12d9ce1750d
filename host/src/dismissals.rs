//! Where people's dismissals are kept: the team's in `.brainstorm/dismissed.json`, and each user's
//! own also in their data folder, which is how their own runs know them before the base has them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_core::flow::review::Dismissal;
use brainstorm_project::Repository;
use serde::Deserialize;

use crate::atomic;
use crate::config::{Paths, file};

pub const PATH: &str = brainstorm_core::change::DISMISSALS_FILE;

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

/// One user's dismissals in one project. Each is a file of its own.
pub struct Own {
    folder: PathBuf,
}

impl Own {
    /// For the project that holds `folder`.
    pub fn new(paths: &Paths, folder: &Path) -> Self {
        Self { folder: paths.for_project(folder).join("dismissed") }
    }

    /// Keeps this user's other commands from changing any dismissal until the file is dropped.
    pub fn lock(&self) -> anyhow::Result<File> {
        let open = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock().map(|()| file)
        };
        open().with_context(|| self.unwritable())
    }

    pub fn add(&self, dismissal: &Dismissal) -> anyhow::Result<()> {
        atomic::write(&self.file(&dismissal.id), &serde_json::to_vec(dismissal)?)
            .with_context(|| self.unwritable())
    }

    pub fn remove(&self, id: &str) -> anyhow::Result<()> {
        fs::remove_file(self.file(id)).with_context(|| self.unwritable())
    }

    /// In the order of their ids.
    pub fn all(&self, notes: &mut Vec<String>) -> Vec<Dismissal> {
        let mut all = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|ending| ending == "json") {
                match file::read(&entry.path(), notes) {
                    Ok(own) => all.extend(own.map(|own| Dismissal { local: true, ..own })),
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

    fn unwritable(&self) -> String {
        format!("Cannot write to {}", self.folder.display())
    }
}
