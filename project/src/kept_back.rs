//! Asks git which files of a folder are private: those that it ignores, and those that it stores
//! through a filter, which may be a cipher.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use brainstorm_core::change::Reason;
use tokio_util::sync::CancellationToken;

use crate::attributes::{self, Source};
use crate::git::{Git, Silent};
use crate::slashed;

/// `folder` and `files` are absolute. A link is kept back for its own name or for its target.
/// `notes` gets each repository about which git could not answer.
pub fn by_git(
    folder: &Path,
    files: &[PathBuf],
    notes: &mut Vec<String>,
) -> HashMap<PathBuf, Reason> {
    // The files that depend on what each repository says of each of its paths.
    let mut questions: BTreeMap<PathBuf, HashMap<String, Vec<&PathBuf>>> = BTreeMap::new();
    for file in files {
        let in_real_folder = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
        for name in [in_real_folder(), file.canonicalize().ok()].into_iter().flatten() {
            // A repository around the file's own can speak only of that one as a whole.
            let mut subject = name.as_path();
            for top in name.ancestors().skip(1).filter(|it| it.join(".git").exists()) {
                let path = slashed(subject.strip_prefix(top).unwrap_or(subject));
                questions.entry(top.to_owned()).or_default().entry(path).or_default().push(file);
                subject = top;
            }
        }
    }

    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let mut kept_back = HashMap::new();
    for (top, files) in questions {
        let paths: Vec<_> = files.keys().map(String::as_str).collect();
        let mut reasons = Vec::new();
        if let Err(error) = ask(&top, &folder, &paths, &mut reasons) {
            let top = top.display();
            notes.push(format!(
                "Git could not say which files in {top} it encrypts or ignores. {error:#}"
            ));
        }
        for (path, reason) in reasons {
            kept_back
                .extend(files.get(&path).into_iter().flatten().map(|it| ((*it).clone(), reason)));
        }
    }
    kept_back
}

/// Adds to `reasons` as it goes, so that a failure loses none of what is known by then.
fn ask(
    top: &Path,
    folder: &Path,
    paths: &[&str],
    reasons: &mut Vec<(String, Reason)>,
) -> anyhow::Result<()> {
    let git = Git::of_own_folder(top, &CancellationToken::new())?;
    for (path, now) in Source::working_tree(&git).of(paths.iter().copied())? {
        if attributes::marks(None, Some(&now), &git).filter.is_some() {
            reasons.push((path, Reason::Filtered));
        }
    }
    // Someone who names an ignored folder wants what is in it.
    let named = folder.strip_prefix(top).ok().map(slashed).filter(|it| !it.is_empty());
    let is_within_one =
        |named: &String| paths.iter().any(|path| Path::new(named).starts_with(path));
    let is_wanted = named.is_some_and(|it| {
        is_within_one(&it) || ignored(&git, &[&it]).is_ok_and(|it| !it.is_empty())
    });
    if !is_wanted {
        reasons.extend(ignored(&git, paths)?.into_iter().map(|path| (path, Reason::Ignored)));
    }
    Ok(())
}

fn ignored(git: &Git, paths: &[&str]) -> anyhow::Result<Vec<String>> {
    // Without `./`, git would take a colon at the start of a name for a pattern's options.
    let input: String = paths.iter().flat_map(|path| ["./", path, "\0"]).collect();
    let output = match git.output(&["check-ignore", "-z", "--stdin"], input.as_bytes()) {
        Err(error) if error.is::<Silent>() => Vec::new(),
        output => output?,
    };
    let output = String::from_utf8_lossy(&output);
    Ok(output.split_terminator('\0').map(|path| path.trim_start_matches("./").into()).collect())
}
