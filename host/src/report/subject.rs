//! Describes what a run's models were shown, and what they looked up, each in a line of plain text.

use brainstorm_core::Spec;
use brainstorm_core::change::Target;
use brainstorm_core::flow::review::Subject;
use brainstorm_core::result::LookupRecord;
use indexmap::IndexSet;

use crate::text::{count, some_of};

/// The most paths that a line names. The rest are only counted.
const MOST_NAMED: usize = 8;

/// Describes what was sent with a run's question: a review's revisions, and any files. Returns ""
/// for a question that came alone.
pub fn line(spec: &Spec) -> String {
    if let Spec::Review(review) = spec {
        return of_review(&Subject::from_spec(review));
    }
    let files = spec.question().into_iter().flat_map(|question| &question.files);
    name_paths("with", files).unwrap_or_default()
}

/// Describes what a review judged: its revisions, its rule files and any files sent as context. The
/// changed files are not named, since the report lists them with their fates.
pub fn of_review(subject: &Subject) -> String {
    let short_id =
        |id: &Option<String>| id.as_deref().map_or("", |id| id.get(..10).unwrap_or(id)).to_owned();
    let base = short_id(&subject.base);
    let revisions = match subject.target {
        Target::Committed => format!("{base}..{}", short_id(&subject.head)),
        Target::Staged => format!("what is staged, against {base}"),
        Target::Working => format!("the files on disk, against {base}"),
        Target::Given => "the text given".into(),
    };

    let mut phrases = vec![revisions];
    phrases.extend(name_paths("under the rules in", &subject.rules));
    phrases.extend(name_paths("with", &subject.context_files));
    phrases.join(", ")
}

/// Returns `prefix` followed by the first few of `paths`, or None if there are no paths.
fn name_paths<'a>(prefix: &str, paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let paths: Vec<_> = paths.into_iter().collect();
    (!paths.is_empty()).then(|| format!("{prefix} {}", some_of(&paths, MOST_NAMED)))
}

/// Says how often the models looked something up, and in which files, as in "3 times, in a.rs".
/// Returns "" if they never did.
pub fn lookups_line(lookups: &[LookupRecord]) -> String {
    if lookups.is_empty() {
        return String::new();
    }
    let times = count(lookups.len(), "time");
    let files: IndexSet<_> = lookups.iter().flat_map(|lookup| &lookup.files).collect();
    match name_paths("in", files) {
        Some(files) => format!("{times}, {files}"),
        None => times,
    }
}
