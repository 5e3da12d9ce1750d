//! Finds the secrets that a change adds to a file. Masking errs towards hiding. This check stops a
//! commit, so it errs towards silence.

mod secret_files;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::LazyLock;

use brainstorm_core::change::Secret;
use brainstorm_core::change::hunks::{self, Sign};
use brainstorm_core::text::long_digest;
use globset::GlobSet;

use super::masking::{self, Found, Kind, manifests, values};
use super::names::{self, anywhere};

/// Where made-up passwords and throwaway private keys are usual.
static FIXTURES: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(
        "{t,test,tests,spec,e2e,testdata,testing,benches}/** *fixture*/** test[-_]*/** \
         *[-_.]{test,tests}/** *[-_]{test,tests}[-_]*/** \
         {example,examples,sample,samples,mocks,__mocks__,__snapshots__}/** test_* *[._]{test,spec}.* \
         tests.{py,rs,rb,js,ts,go} conftest.py .env.{test,testing,ci} debug.keystore *truststore* \
         {doc,docs,documentation,guides}/**/*.{md,mdx,rst,adoc}",
    )
});

/// A secret that a change adds.
struct Added<'a> {
    /// Its line in the new file. None in a hunk that has no numbers.
    line: Option<u32>,
    /// The secret, or in a secret file the line that sets it.
    value: &'a str,
}

/// A string that would block if the change added it, and where it starts in the text.
struct Suspect<'a> {
    offset: usize,
    value: &'a str,
}

/// What a file's name says of the secrets in it.
struct File {
    /// The name without the marks of a copy.
    name: String,
    is_fixture: bool,
    is_secret_file: bool,
}

/// For a binary file that is added or changed, only its name can tell.
pub fn in_binary(path: &str, is_filtered: bool) -> Option<Secret> {
    let file = File::new(path, is_filtered);
    let is_store = file.is_secret_file && secret_files::is_store(&file.name);
    is_store.then(|| secret(path, &[]))
}

/// The secrets that `new` has and `old` lacks. One that was only moved is not being added.
pub fn in_file(path: &str, old: &str, new: &str, is_filtered: bool) -> Option<Secret> {
    let file = File::new(path, is_filtered);
    let suspects = file.suspects(new, &masking::find(new), file_lines(new));
    if suspects.is_empty() {
        return None;
    }
    let mut known: HashSet<_> = masking::find(old).into_iter().map(|it| &old[it.span]).collect();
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
            added.push(Added { line: Some(line), value });
        }
    }
    (!added.is_empty()).then(|| secret(path, &added))
}

/// The same where only `diff`, one file's diff before it is masked, is known.
pub fn in_diff(path: &str, diff: &str, is_filtered: bool) -> Option<Secret> {
    let file = File::new(path, is_filtered);
    let found = masking::find(diff);
    if found.is_empty() && !file.is_secret_file {
        return None;
    }
    let lines: Vec<_> = hunks::lines(diff).collect();
    let added_line = |offset: usize| {
        let line = lines[..lines.partition_point(|line| line.offset <= offset)].last()?;
        (line.sign == Sign::Added && offset < line.offset + line.raw.len()).then_some(line)
    };
    let old_spans = found.iter().map(|it| &it.span).filter(|it| added_line(it.start).is_none());
    let mut known: HashSet<_> = old_spans.map(|span| &diff[span.clone()]).collect();
    if file.is_secret_file {
        known.extend(lines.iter().filter(|it| it.sign != Sign::Added).map(|it| it.code.trim()));
    }
    let suspects = file.suspects(diff, &found, lines.iter().map(|line| (line.offset, line.code)));
    let as_added = |Suspect { offset, value }| {
        let line = added_line(offset).filter(|_| !known.contains(value))?;
        Some(Added { line: line.new, value })
    };
    let added: Vec<_> = suspects.into_iter().filter_map(as_added).collect();
    (!added.is_empty()).then(|| secret(path, &added))
}

/// Every [`Secret`] is made here. `added` is in the order of the file, and empty for a binary one.
fn secret(path: &str, added: &[Added]) -> Secret {
    let mut lines: Vec<_> = added.iter().filter_map(|it| it.line).collect();
    lines.dedup();
    let digests = added.iter().map(|it| long_digest(&[it.value])).collect();
    Secret { path: path.to_owned(), lines, digests, ..Secret::default() }
}

/// Each line, with where it starts.
fn file_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    })
}

impl File {
    fn new(path: &str, is_filtered: bool) -> Self {
        let name = names::original_name(path);
        let is_fixture = FIXTURES.is_match(&name);
        // What a git filter puts out is encrypted, whatever the file is called.
        let is_secret_file = names::is_secret(&name) && !is_fixture && !is_filtered;
        Self { name, is_fixture, is_secret_file }
    }

    /// What would block in `text`, in order. `found` is what masking finds in it.
    fn suspects<'a>(
        &self,
        text: &'a str,
        found: &[Found],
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
        for Found { span, kind } in found {
            let value = &text[span.clone()];
            let blocks = match kind {
                Kind::VendorKey => true,
                Kind::PrivateKey => !self.is_fixture,
                Kind::Credential => !self.is_fixture && !is_harmless(span.start),
                Kind::Doubtful if values::is_hashed_or_encrypted(value.as_bytes()) => false,
                Kind::Doubtful => self.is_secret_file && !is_harmless(span.start),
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
