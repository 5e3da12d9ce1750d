//! Reads an editor's settings file, backs it up and writes it back safely. `edit` changes its text.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::edit::{ServerEntry, SettingsDocument};
use super::{Client, entry};
use crate::atomic;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An editor's settings file, in memory. Edits to `document` reach the disk only through `save`.
pub struct SettingsFile {
    pub path: PathBuf,
    pub document: SettingsDocument,
    /// The key under which this editor lists its MCP servers.
    section: &'static str,
    /// The file's text as it was read.
    source: String,
}

impl SettingsFile {
    /// Reads and parses the settings file of `client` at `path`. A missing file is read as an empty
    /// one.
    pub fn read(client: Client, path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(|| format!("Can't read {name}"))?,
        };
        let source = String::from_utf8(bytes).ok();
        let source = source.with_context(|| format!("{name} is not UTF-8. Save it as UTF-8."))?;
        Self::parse(client, path, source).map_err(|why| {
            anyhow::anyhow!("{name}: {why}. Correct that; the file was left as it is.")
        })
    }

    /// Parses `source` as the settings of `client`, which are TOML for Codex and else JSON. Fails
    /// on bad syntax, or if the list of servers or our entry in it is not an object.
    pub fn parse(client: Client, path: &Path, source: String) -> anyhow::Result<Self> {
        let parse =
            if client == Client::Codex { SettingsDocument::toml } else { SettingsDocument::json };
        let document = parse(source.trim_start_matches(BYTE_ORDER_MARK))?;
        document.entry(client.section())?;
        Ok(Self { path: path.to_owned(), document, section: client.section(), source })
    }

    /// Returns our server's entry, with Zed's old nested shape flattened, or None if there is none.
    pub fn entry(&self) -> Option<ServerEntry> {
        self.entry_as_written().as_ref().map(entry::flattened)
    }

    /// Returns our server's entry in the shape that the file has it, or None if there is none.
    pub fn entry_as_written(&self) -> Option<ServerEntry> {
        self.document.entry(self.section).ok().flatten()
    }

    /// Returns true if the edits may have dropped a comment. It only counts comment marks, so a
    /// dropped value that holds `#` or `//` also makes it true.
    pub fn loses_comments(&self) -> bool {
        let text = self.document.text();
        ["#", "//", "/*"]
            .iter()
            .any(|mark| text.matches(mark).count() < self.source.matches(mark).count())
    }

    /// Backs up the text as it was read, to a new file in `folder` that only its owner can read.
    /// Returns that file's path.
    pub fn copy_to(&self, folder: &Path, client: Client) -> anyhow::Result<PathBuf> {
        let write = || {
            fs::create_dir_all(folder)?;
            let prefix = format!("{client}-{}-", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
            let mut copy =
                tempfile::Builder::new().prefix(&prefix).suffix(".bak").tempfile_in(folder)?;
            copy.write_all(self.source.as_bytes())?;
            copy.as_file().sync_all()?;
            let (_, path) = copy.keep()?;
            anyhow::Ok(path)
        };
        write().with_context(|| {
            format!("Can't save a copy in {}, so nothing was changed", folder.display())
        })
    }

    /// Writes the edited document back to the file, with the line endings and byte order mark that
    /// it had.
    pub fn save(&self) -> anyhow::Result<()> {
        let mut text = self.document.text();
        if matches!(self.document, SettingsDocument::Toml(_)) && self.source.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.source.starts_with(BYTE_ORDER_MARK) {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        replace(&self.path, &text)
    }
}

/// Creates or replaces a user's file with `text`, atomically where that is possible.
///
/// It writes through a symlink, as dotfile managers need, and keeps the file's owner, permissions
/// and hard links. Fails if the file is read-only.
pub fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        let target = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let folder = target.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(&target) {
            ensure!(!old.permissions().readonly(), "it is read-only");
            // Only writing in place keeps another user's ownership, or a hard link.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                if old.nlink() > 1 || fchown(&draft, Some(old.uid()), Some(old.gid())).is_err() {
                    return Ok(write_in_place(draft, &target, text.as_bytes())?);
                }
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(atomic::write_through(draft, &target, text.as_bytes())?)
    };
    write().with_context(|| format!("Can't write {}", path.display()))
}

/// Overwrites the existing file at `path` with `bytes`, and tries to restore it if that fails.
///
/// The bytes are first written to the temporary file `trial`, so that a full disk is found before
/// the real file is touched.
#[cfg(unix)]
fn write_in_place(
    mut trial: tempfile::NamedTempFile,
    path: &Path,
    bytes: &[u8],
) -> std::io::Result<()> {
    trial.as_file_mut().write_all(bytes)?;
    trial.as_file().sync_all()?;
    drop(trial);

    let overwrite = |bytes: &[u8]| {
        let mut file = fs::File::options().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    // Another program may fill the disk meanwhile. The old bytes still have their room.
    let old = fs::read(path)?;
    overwrite(bytes).inspect_err(|_| drop(overwrite(&old)))
}
