//! What a run judged, and what its models looked up, each in a line.

use brainstorm_core::{Run, Spec};
use indexmap::IndexSet;

use crate::results::subject::lookups;
use crate::text::count;

const MOST_NAMED: usize = 8;

/// The revisions and the files, in a line. Empty for a question that came alone.
pub fn line(spec: &Spec) -> String {
    let mut parts = Vec::new();
    if let Spec::Review(review) = spec {
        let (change, short) =
            (review.whole_change(), |id: &str| id.get(..10).unwrap_or(id).to_owned());
        parts.push(match (&change.base, &change.head) {
            (Some(base), Some(head)) => format!("{}..{}", short(base), short(head)),
            (Some(base), None) => format!("what is not committed, against {}", short(base)),
            _ => "the text given".into(),
        });
        parts.extend(listed("in", change.paths()));
        parts.extend(listed("under the rules in", review.rules.iter().map(|rule| &rule.path)));
    }
    parts.extend(listed("with", spec.question().into_iter().flat_map(|it| &it.files)));
    parts.join(", ")
}

fn listed<'a>(lead: &str, paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let paths: Vec<_> = paths.into_iter().map(String::as_str).collect();
    let more = paths
        .len()
        .checked_sub(MOST_NAMED + 1)
        .map(|more| format!(" and {}", count(more + 1, "more file")));
    let named = paths.get(..MOST_NAMED).unwrap_or(&paths).join(", ");
    (!paths.is_empty()).then(|| format!("{lead} {named}{}", more.unwrap_or_default()))
}

/// Empty where nothing was looked up.
pub fn reads_line(run: &Run) -> String {
    let files: IndexSet<_> = lookups(run).flat_map(|(_, seen)| &seen.files).collect();
    match lookups(run).count() {
        0 => String::new(),
        made => Vec::from_iter([count(made, "lookup")].into_iter().chain(listed("in", files)))
            .join(", "),
    }
}
