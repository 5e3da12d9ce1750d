//! What a run judged, and what its models looked up, each in a line.

use brainstorm_core::Spec;
use brainstorm_core::change::Target;
use brainstorm_core::flow::review::Subject;
use brainstorm_core::result::Lookup;
use indexmap::IndexSet;

use crate::text::{count, some_of};

const MOST_NAMED: usize = 8;

/// The revisions and the files that went along, in a line. Empty for a question that came alone.
pub fn line(spec: &Spec) -> String {
    if let Spec::Review(review) = spec {
        return of_review(&Subject::of(review));
    }
    listed("with", spec.question().into_iter().flat_map(|it| &it.files)).unwrap_or_default()
}

/// The changed files are left to the list of their fates.
pub fn of_review(subject: &Subject) -> String {
    let short =
        |id: &Option<String>| id.as_deref().map_or("", |id| id.get(..10).unwrap_or(id)).to_owned();
    let base = short(&subject.base);
    let revisions = match subject.target {
        Target::Committed => format!("{base}..{}", short(&subject.head)),
        Target::Staged => format!("what is staged, against {base}"),
        Target::Working => format!("the files on disk, against {base}"),
        Target::Given => "the text given".into(),
    };
    let parts = [
        Some(revisions),
        listed("under the rules in", &subject.rules),
        listed("with", &subject.context_files),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn listed<'a>(lead: &str, paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let paths: Vec<_> = paths.into_iter().collect();
    (!paths.is_empty()).then(|| format!("{lead} {}", some_of(&paths, MOST_NAMED)))
}

/// Empty where nothing was looked up.
pub fn reads_line(lookups: &[Lookup]) -> String {
    if lookups.is_empty() {
        return String::new();
    }
    let files: IndexSet<_> = lookups.iter().flat_map(|lookup| &lookup.files).collect();
    let parts = [count(lookups.len(), "time")].into_iter().chain(listed("in", files));
    Vec::from_iter(parts).join(", ")
}
