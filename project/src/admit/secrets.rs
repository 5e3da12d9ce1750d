//! The secret check, which finds the secrets that a change adds to a file. Masking errs towards
//! hiding too much. This check blocks a commit, so it errs towards reporting too little.

mod secret_files;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::LazyLock;

use brainstorm_core::change::Secret;
use brainstorm_core::change::hunks::{self, Sign};
use brainstorm_core::text::long_digest;
use globset::GlobSet;

use super::masking::{self, SecretKind, SecretSpan, manifests, values};
use super::names::{self, globs_at_any_depth};

/// The paths of tests, examples and docs, where made-up passwords and throwaway private keys are
/// usual.
static FIXTURES: LazyLock<GlobSet> = LazyLock::new(|| {
    globs_at_any_depth(
        "{t,test,tests,spec,e2e,testdata,testing,benches}/** *fixture*/** test[-_]*/** \
         *[-_.]{test,tests}/** *[-_]{test,tests}[-_]*/** \
         {example,examples,sample,samples,mocks,__mocks__,__snapshots__}/** test_* *[._]{test,spec}.* \
         tests.{py,rs,rb,js,ts,go} conftest.py .env.{test,testing,ci} debug.keystore *truststore* \
         {doc,docs,documentation,guides}/**/*.{md,mdx,rst,adoc}",
    )
});

/// A secret that a change adds.
struct AddedSecret<'a> {
    /// The line number in the new file. None in a hunk that has no numbers.
    line: Option<u32>,
    /// The secret, or in a secret file the line that sets it.
    value: &'a str,
}

/// A string that would block if the change added it, and where it starts in the text.
struct Suspect<'a> {
    offset: usize,
    value: &'a str,
}

/// The facts about a file's name that decide how strictly it is checked.
struct FileClass {
    /// The path in lower case, without what marks a copy.
    name: String,
    /// The file is a test, an example or a doc, so only a vendor's key blocks.
    is_fixture: bool,
    /// The file is one such as `.env`, so a value need not look random to block.
    is_secret_file: bool,
}

/// Checks an added or changed binary file by its name alone. Returns a secret if the name is that
/// of a key store, such as `*.p12`, and the file is no fixture and has no git filter.
pub fn in_binary(path: &str, is_filtered: bool) -> Option<Secret> {
    let file = FileClass::new(path, is_filtered);
    let is_store = file.is_secret_file && secret_files::is_store(&file.name);
    is_store.then(|| secret(path, &[]))
}

/// Returns the secrets that the text `new` has and `old` lacks, or None if there are none. A secret
/// that only moved is not being added. `is_filtered` says that git stores the file through a
/// filter.
pub fn in_file(path: &str, old: &str, new: &str, is_filtered: bool) -> Option<Secret> {
    let file = FileClass::new(path, is_filtered);
    let suspects = file.suspects(new, &masking::find(new), file_lines(new));
    if suspects.is_empty() {
        return None;
    }

    let mut known: HashSet<_> =
        masking::find(old).into_iter().map(|secret| &old[secret.span]).collect();
    if file.is_secret_file {
        known.extend(old.lines().map(str::trim));
    }

    let mut added = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    for Suspect { offset, value } in suspects {
        line += memchr::memchr_iter(b'\n', &new.as_bytes()[counted..offset]).count() as u32;
        counted = offset;
        if !known.contains(value) {
            added.push(AddedSecret { line: Some(line), value });
        }
    }
    (!added.is_empty()).then(|| secret(path, &added))
}

/// Returns the secrets on the added lines of one file's unmasked `diff`, or None if there are none.
/// A secret that is also elsewhere in the diff, on a line that is not added, does not count.
pub fn in_diff(path: &str, diff: &str, is_filtered: bool) -> Option<Secret> {
    let file = FileClass::new(path, is_filtered);
    let found = masking::find(diff);
    if found.is_empty() && !file.is_secret_file {
        return None;
    }

    let lines: Vec<_> = hunks::lines(diff).collect();
    let added_line = |offset: usize| {
        let line = lines[..lines.partition_point(|line| line.offset <= offset)].last()?;
        (line.sign == Sign::Added && offset < line.offset + line.raw.len()).then_some(line)
    };

    let mut known = HashSet::new();
    for SecretSpan { span, .. } in &found {
        if added_line(span.start).is_none() {
            known.insert(&diff[span.clone()]);
        }
    }
    if file.is_secret_file {
        let old_lines = lines.iter().filter(|line| line.sign != Sign::Added);
        known.extend(old_lines.map(|line| line.code.trim()));
    }

    let suspects = file.suspects(diff, &found, lines.iter().map(|line| (line.offset, line.code)));
    let mut added = Vec::new();
    for Suspect { offset, value } in suspects {
        if let Some(line) = added_line(offset)
            && !known.contains(value)
        {
            added.push(AddedSecret { line: line.new, value });
        }
    }
    (!added.is_empty()).then(|| secret(path, &added))
}

/// Builds the report for one file, with the line numbers and hashes of its secrets but never their
/// values. `added` is in file order, and is empty for a binary file.
fn secret(path: &str, added: &[AddedSecret]) -> Secret {
    let mut lines: Vec<_> = added.iter().filter_map(|secret| secret.line).collect();
    lines.dedup();
    let digests = added.iter().map(|secret| long_digest(&[secret.value])).collect();
    Secret { path: path.to_owned(), lines, digests, ..Secret::default() }
}

/// Returns each line of `text` after its byte offset.
fn file_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    })
}

impl FileClass {
    fn new(path: &str, is_filtered: bool) -> Self {
        let name = names::original_name(path);
        let is_fixture = FIXTURES.is_match(&name);
        // What a git filter puts out is encrypted, whatever the file is called.
        let is_secret_file = names::is_secret(&name) && !is_fixture && !is_filtered;
        Self { name, is_fixture, is_secret_file }
    }

    /// Returns the strings in `text` that would block if the change added them, in order. `found`
    /// is what masking finds in `text`, and `lines` are its lines with their offsets.
    fn suspects<'a>(
        &self,
        text: &'a str,
        found: &[SecretSpan],
        lines: impl Iterator<Item = (usize, &'a str)>,
    ) -> Vec<Suspect<'a>> {
        if found.is_empty() && !self.is_secret_file {
            return Vec::new();
        }

        let harmless = manifests::documents_without_secrets(text.as_bytes());
        let is_harmless = |offset: usize| {
            let next = harmless.partition_point(|document| document.end <= offset);
            harmless.get(next).is_some_and(|document| document.contains(&offset))
        };

        let mut suspects = Vec::new();
        for SecretSpan { span, kind } in found {
            let value = &text[span.clone()];
            let blocks = match kind {
                SecretKind::VendorKey => true,
                SecretKind::PrivateKey => !self.is_fixture,
                SecretKind::Credential => !self.is_fixture && !is_harmless(span.start),
                SecretKind::Doubtful if values::is_hashed_or_encrypted(value.as_bytes()) => false,
                SecretKind::Doubtful => self.is_secret_file && !is_harmless(span.start),
            };
            if blocks && !values::is_placeholder(value) {
                suspects.push(Suspect { offset: span.start, value });
            }
        }

        if self.is_secret_file {
            let is_store = secret_files::is_store(&self.name) && !secret_files::is_harmless(text);
            let settings = lines.filter(|(offset, line)| {
                secret_files::sets_secret(line, is_store) && !is_harmless(*offset)
            });
            suspects.extend(settings.map(|(offset, line)| Suspect { offset, value: line.trim() }));
            suspects.sort_by_key(|suspect| suspect.offset);
        }
        suspects
    }
}
