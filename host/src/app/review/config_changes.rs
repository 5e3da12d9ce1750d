//! Finds the exclusions that a change makes for itself, by editing a config file in the repository.

use brainstorm_project::{Repository, Sides, slashed};

use crate::config::{Config, Defaults, ProviderFile};

/// A review's `paths` and `exclude`.
#[derive(Clone, PartialEq)]
pub struct Patterns {
    pub paths: Vec<String>,
    pub exclude: Vec<String>,
}

/// What `in_force` would be if the config files were as the base has them. None if it would be
/// the same. `own` are the caller's arguments, which no change can touch.
pub fn without_change(
    own: &Patterns,
    in_force: &Patterns,
    config: &Config,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<Patterns>> {
    let mut before = in_force.clone();
    for file in [&config.user, &config.project].into_iter().flatten() {
        let now = &file.choices.defaults;
        if now.paths.is_empty() && now.exclude.is_empty() {
            continue;
        }
        let Some(then) = at_base(file, repository, sides)? else { continue };
        let is_added = |pattern: &String| {
            now.exclude.contains(pattern)
                && !then.exclude.contains(pattern)
                && !own.exclude.contains(pattern)
        };
        before.exclude.retain(|pattern| !is_added(pattern));
        if own.paths.is_empty() && before.paths == now.paths {
            before.paths = then.paths;
        }
    }
    Ok(Some(before).filter(|before| before != in_force))
}

/// The file's `defaults` before the change. None if the file is not part of the change.
fn at_base(
    file: &ProviderFile,
    repository: &Repository,
    sides: &Sides,
) -> anyhow::Result<Option<Defaults>> {
    // The change may edit the file itself, or the one that it links to.
    let in_folder = file
        .path
        .parent()
        .and_then(|it| Some(it.canonicalize().ok()?.join(file.path.file_name()?)));
    for path in in_folder.into_iter().chain(file.path.canonicalize()) {
        let Ok(path) = path.strip_prefix(&repository.folder).map(slashed) else { continue };
        if repository.is_changed(sides, &path)? {
            let bytes = repository.settings_at(&sides.old, &path);
            // A version that is missing or can't be read excluded nothing.
            let old = bytes
                .and_then(|bytes| ProviderFile::parse(&file.path, &bytes, &mut Vec::new()).ok());
            return Ok(Some(old.map(|old| old.choices.defaults).unwrap_or_default()));
        }
    }
    Ok(None)
}
