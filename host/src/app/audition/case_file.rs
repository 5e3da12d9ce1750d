//! Reads and writes an audition's file of cases: `--list` writes it, a user edits it, and `--cases`
//! reads it.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use brainstorm_core::audition::{Case, short_id};
use brainstorm_project::{FoundCases, Repository};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::config::{Paths, file};
use crate::limits::AUDITION_CASES;
use crate::secret::scrub;

/// The advice that ends each error about the file's form.
const FORM: &str =
    r#"Write it as {"cases": [{"commit": "ID", "fix": "ID"}]}, with "fix": null for a control."#;

/// A file of cases. The ignored keys are those of an audition's JSON output. They are listed so
/// that the output can be used as a file of cases without warnings about unknown keys.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseFile {
    cases: Vec<CaseEntry>,
    notes: IgnoredAny,
    file: IgnoredAny,
    status: IgnoredAny,
    models: IgnoredAny,
    comparisons: IgnoredAny,
    recommended: IgnoredAny,
    judge: IgnoredAny,
    spent_usd: IgnoredAny,
    spent: IgnoredAny,
    panels: IgnoredAny,
}

/// One case as the file gives it. Its commits have not been looked up yet.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseEntry {
    commit: String,
    /// The commit that fixed the fault. None for a control, which has no known fault.
    fix: Option<String>,
    reason: Option<String>,
    subject: IgnoredAny,
    fix_subject: IgnoredAny,
    results: IgnoredAny,
}

/// Reads the cases in the file at `path`, and looks up their commits in `repository`. Fails if the
/// file lists no case, too many, or one commit twice.
pub(super) fn read(path: &Path, repository: &Repository) -> anyhow::Result<FoundCases> {
    let name = path.display();
    let bytes = file::bytes(path)?.with_context(|| {
        format!("--cases takes a number or a file, and there is no file {name}. `brainstorm audition --list` writes one.")
    })?;
    let mut warnings = Vec::new();
    let CaseFile { cases: entries, .. } = file::from_bytes(path, &bytes, &mut warnings)?;

    // A mistyped `fix` would turn a fault into a control, and its catch into a false alarm.
    for (index, entry) in entries.iter().enumerate() {
        if entry.fix.is_some() {
            continue;
        }
        let key_prefix = format!("`cases.{index}.");
        if let Some(warning) = warnings.iter().find(|warning| warning.contains(&key_prefix)) {
            bail!("{warning} That case has no `fix`, so correct or remove the key. {FORM}");
        }
    }
    ensure!(!entries.is_empty(), "{name} lists no case. {FORM}");
    ensure!(
        entries.len() <= AUDITION_CASES,
        "{name} lists {} cases, and the limit is {AUDITION_CASES}.",
        entries.len()
    );

    let mut cases = Vec::new();
    let mut commits = HashSet::new();
    for (entry, number) in entries.iter().zip(1..) {
        let case = entry.resolve(repository).with_context(|| format!("{name}, case {number}"))?;
        ensure!(
            commits.insert(case.commit.clone()),
            "{name}, case {number}: {} is listed twice, and would count twice. Keep one.",
            short_id(&case.commit)
        );
        cases.push(case);
    }
    Ok(FoundCases { cases, notes: warnings })
}

impl CaseEntry {
    /// Looks up this entry's commits in `repository`. Fails if one is blank or unknown.
    fn resolve(&self, repository: &Repository) -> anyhow::Result<Case> {
        let commit = self.commit.trim();
        ensure!(!commit.is_empty(), "It has no `commit`. {FORM}");
        let fix = self.fix.as_deref().map(str::trim);
        ensure!(fix != Some(""), "Its `fix` is blank. {FORM}");
        let reason = self.reason.as_deref().unwrap_or("Your file of cases lists it.");
        repository.named_case(commit, fix, reason)
    }
}

/// Writes the cases to `cases.json` in the project's data folder, and returns the file's path.
///
/// An existing file is never overwritten, since the user may have edited it. If one has the same
/// text, its path is returned. Otherwise the first free name of `cases-2.json`, `cases-3.json`… is
/// used.
pub fn write(paths: &Paths, cases: &[Case]) -> anyhow::Result<PathBuf> {
    let folder = paths.for_project(&paths.cwd);
    let text = scrub(&format!("{:#}\n", json!({"cases": cases}))).into_owned();
    let path = |number: usize| match number {
        1 => folder.join("cases.json"),
        _ => folder.join(format!("cases-{number}.json")),
    };

    let exists = |path: &PathBuf| path.symlink_metadata().is_ok();
    let taken: Vec<_> = (1..).map(path).take_while(exists).collect();
    for existing in &taken {
        if std::fs::read(existing).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(existing.clone());
        }
    }

    let free = path(taken.len() + 1);
    let write = || {
        std::fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(&free)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("Cannot write {}", free.display()))?;
    Ok(free)
}
