//! The file of cases that `--list` writes, a user edits, and `--cases` reads.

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

const FORM: &str =
    r#"Write it as {"cases": [{"commit": "ID", "fix": "ID"}]}, with "fix": null for a control."#;

/// The other keys are those of our own JSON output, which serves as such a file too.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Contents {
    cases: Vec<Entry>,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    commit: String,
    fix: Option<String>,
    reason: Option<String>,
    subject: IgnoredAny,
    fix_subject: IgnoredAny,
    results: IgnoredAny,
}

pub(super) fn read(path: &Path, repository: &Repository) -> anyhow::Result<FoundCases> {
    let name = path.display();
    let bytes = file::bytes(path)?.with_context(|| {
        format!("--cases takes a number or a file, and there is no file {name}. `brainstorm audition --list` writes one.")
    })?;
    let mut warnings = Vec::new();
    let Contents { cases: entries, .. } = file::from_bytes(path, &bytes, &mut warnings)?;
    // A mistyped `fix` would turn a fault into a control, and its catch into a false alarm.
    for (place, _) in entries.iter().enumerate().filter(|(_, entry)| entry.fix.is_none()) {
        let of_control = format!("`cases.{place}.");
        if let Some(warning) = warnings.iter().find(|it| it.contains(&of_control)) {
            bail!("{warning} That case has no `fix`, so correct or remove the key. {FORM}");
        }
    }
    ensure!(!entries.is_empty(), "{name} lists no case. {FORM}");
    ensure!(
        entries.len() <= AUDITION_CASES,
        "{name} lists {} cases, and the limit is {AUDITION_CASES}.",
        entries.len()
    );

    let (mut cases, mut commits) = (Vec::new(), HashSet::new());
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

impl Entry {
    fn resolve(&self, repository: &Repository) -> anyhow::Result<Case> {
        let commit = self.commit.trim();
        ensure!(!commit.is_empty(), "It has no `commit`. {FORM}");
        let fix = self.fix.as_deref().map(str::trim);
        ensure!(fix != Some(""), "Its `fix` is blank. {FORM}");
        let reason = self.reason.as_deref().unwrap_or("It is in your file of cases.");
        repository.named_case(commit, fix, reason)
    }
}

/// Writes the cases to the project's data folder, and never over a file that differs, since the
/// user may have edited that one.
pub fn write(paths: &Paths, cases: &[Case]) -> anyhow::Result<PathBuf> {
    let folder = paths.for_project(&paths.cwd);
    let text = scrub(&format!("{:#}\n", json!({"cases": cases}))).into_owned();
    let path = |number: usize| match number {
        1 => folder.join("cases.json"),
        _ => folder.join(format!("cases-{number}.json")),
    };
    let taken = Vec::from_iter((1..).map(path).take_while(|it| it.symlink_metadata().is_ok()));
    if let Some(same) =
        taken.iter().find(|it| std::fs::read(it).is_ok_and(|old| old == text.as_bytes()))
    {
        return Ok(same.clone());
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
