//! Writes and removes the skills' files in an editor's skills folder. A file that the user wrote or
//! edited is never touched, and a hash on the last line of ours tells the two apart.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::settings_file::replace;
use crate::config::file::sha256;
use crate::skills::Skill;

/// The start of the comment that ends each file of ours. The hash of the text above it follows.
const SEAL: &str = "<!-- Written by `brainstorm install`, which leaves it alone once edited: ";

/// What is at the path of a skill's file.
enum SkillFile {
    Missing,
    /// A file that we wrote and nobody has edited, with its text.
    Ours(String),
    /// A file that the user wrote or edited, or that can't be read.
    Users,
}

/// Appends to `body` the comment with its hash, which marks the file as ours and unedited.
fn sealed(body: &str) -> String {
    format!("{body}{SEAL}{} -->\n", &sha256(body.as_bytes())[..12])
}

/// Returns the path of the file for `skill` in the skills `folder`.
fn path_of(folder: &Path, skill: &Skill) -> PathBuf {
    folder.join(skill.name).join("SKILL.md")
}

/// Reads the skill's file at `path`, which is ours if the hash in its closing comment still
/// matches.
fn inspect(path: &Path) -> SkillFile {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => SkillFile::Missing,
        Ok(text) if text.rsplit_once(SEAL).is_some_and(|(body, _)| sealed(body) == text) => {
            SkillFile::Ours(text)
        }
        _ => SkillFile::Users,
    }
}

/// Returns the message that the user's own file at `path` was left alone.
fn left_alone_message(path: &Path) -> String {
    format!("Kept {}, which is yours or was edited.", path.display())
}

/// Writes the file for `skill` in `folder`, unless the user has one of their own there. Returns a
/// message on what was done, or None if the file was up to date.
pub fn install(folder: &Path, skill: &Skill) -> anyhow::Result<Option<String>> {
    let path = path_of(folder, skill);
    let text = sealed(&format!("{}\n", skill.file));
    Ok(match inspect(&path) {
        SkillFile::Ours(old) if old == text => None,
        SkillFile::Users => Some(left_alone_message(&path)),
        SkillFile::Missing | SkillFile::Ours(_) => {
            replace(&path, &text)?;
            Some(format!("Wrote {}.", path.display()))
        }
    })
}

/// Removes the file for `skill` from `folder`, unless it is the user's own. Returns a message on
/// what was done, or None if there was no file.
pub fn remove(folder: &Path, skill: &Skill) -> anyhow::Result<Option<String>> {
    let path = path_of(folder, skill);
    Ok(match inspect(&path) {
        SkillFile::Missing => None,
        SkillFile::Users => Some(left_alone_message(&path)),
        SkillFile::Ours(_) => {
            fs::remove_file(&path).with_context(|| format!("Can't remove {}", path.display()))?;
            // Removing the skill's folder fails, as it should, if the user keeps other files there.
            let _ = fs::remove_dir(folder.join(skill.name));
            Some(format!("Removed {}.", path.display()))
        }
    })
}
