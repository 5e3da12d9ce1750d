//! Renders the comment that starts a finding's thread, and later adds a line to it that says how
//! the finding ended.

use brainstorm_core::flow::review::{ReviewFinding, Standing};
use brainstorm_core::parse::finding::Severity;

use super::inert::{self, inline};
use super::marker::{self, Marker};
use super::{Suggestions, blockers, bullets, folded, short_commit};
use crate::wording::finding::{fix_code, outcome, reasons};

/// The end of a blocker's headline while it is open, and after it has ended.
const BLOCKS: &str = ", blocks the merge)";
const BLOCKED: &str = ", no longer blocks)";

/// What has become of a finding since its comment was posted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThreadOutcome {
    /// The finding was fixed in this commit.
    Fixed(String),
    /// The finding was dismissed. The text says by whom, and why.
    Dismissed(String),
    /// The panel refuted the finding.
    Withdrawn,
    /// The fault is older than the change.
    Preexisting,
    /// The finding still stands, at this lower severity, and no longer blocks.
    Lowered(Severity),
}

impl ThreadOutcome {
    /// Returns what has become of `finding` since `first_comment` started its thread. None if
    /// nothing has. This never returns `Fixed`, since a fixed finding is no longer in a review's
    /// list.
    pub fn for_finding(finding: &ReviewFinding, first_comment: &str) -> Option<Self> {
        let was_blocker = !blockers::recorded_in(first_comment).is_empty();
        match finding.standing {
            Standing::Refuted => Some(Self::Withdrawn),
            Standing::Preexisting => Some(Self::Preexisting),
            Standing::Dismissed => Some(Self::Dismissed(dismissal_sentence(finding))),
            _ if was_blocker && !finding.blocks && finding.lowered_from.is_some() => {
                Some(Self::Lowered(finding.severity))
            }
            _ => None,
        }
    }

    /// Returns true if this outcome leaves nothing to do, so that the thread can be resolved.
    pub fn resolves(&self) -> bool {
        !matches!(self, Self::Lowered(_))
    }

    /// Returns the name that the comment's hidden line stores.
    fn name(&self) -> &'static str {
        match self {
            Self::Fixed(_) => "fixed",
            Self::Dismissed(_) => "dismissed",
            Self::Withdrawn | Self::Preexisting => "ended",
            Self::Lowered(_) => "lowered",
        }
    }

    /// Returns the words that readers see.
    pub(super) fn sentence(&self) -> String {
        match self {
            Self::Fixed(commit) => format!("Fixed in {}", short_commit(commit)),
            Self::Dismissed(words) => words.clone(),
            Self::Withdrawn => "Withdrawn by the panel".into(),
            Self::Preexisting => "Older than this change".into(),
            Self::Lowered(grade) => format!("Lowered to {grade}"),
        }
    }
}

/// Returns a sentence on who dismissed `finding`, and why.
fn dismissal_sentence(finding: &ReviewFinding) -> String {
    let Some(dismissal) = &finding.dismissal else { return "Dismissed".into() };
    let by = dismissal.by.as_ref().map(|who| format!(" by {who}")).unwrap_or_default();
    inline(&format!("Dismissed{by}: {}", dismissal.reason))
}

/// Renders the comment that starts a finding's thread: its title, its explanation, its fix, and who
/// found it. A blocker's comment ends with its hidden record.
pub fn first_comment(finding: &ReviewFinding, suggestions: &Suggestions) -> String {
    let marker = Marker::Finding(finding.id.clone()).line();
    let effect = if finding.blocks { BLOCKS } else { ")" };
    let mut blocks =
        vec![format!("{marker}\n**{}** ({}{effect}", inline(&finding.title), finding.severity)];
    blocks.extend(explanation(finding));
    blocks.extend(suggestions.block(finding).or_else(|| fix_as_diff(finding)));

    let reply = if finding.is_secret() { "" } else { "To object or ask, reply here. " };
    let id = &finding.id;
    let how = format!(
        "{}\n\n{reply}To accept it as it is, reply `brainstorm dismiss REASON`. Its id is `{id}`.",
        bullets(provenance(finding))
    );
    blocks.push(folded("Who found it, and how to answer", &how));
    if finding.blocks {
        blocks.push(blockers::line(finding));
    }
    blocks.join("\n\n")
}

/// Returns the blocks with a finding's description and its fix in words. A blank one is left out.
pub(super) fn explanation(finding: &ReviewFinding) -> Vec<String> {
    let parts = [("", &finding.description), ("**Fix:**", &finding.suggestion)];
    let given = parts.into_iter().filter(|(_, text)| !text.trim().is_empty());
    given.map(|(label, text)| inert::block(label, text)).collect()
}

/// Returns a finding's fix as a `diff` code block. None if it has no edits.
pub(super) fn fix_as_diff(finding: &ReviewFinding) -> Option<String> {
    (!finding.fix.is_empty()).then(|| inert::diff(&fix_code(finding)))
}

/// Returns sentences on who found a finding, and how it was examined.
pub(super) fn provenance(finding: &ReviewFinding) -> Vec<String> {
    let found = if finding.is_secret() {
        "Found by the secret check, which uses no model.".to_owned()
    } else {
        // The comment outlasts this review, so it must not call the finding new.
        let outcome = outcome(&ReviewFinding { change: None, ..finding.clone() });
        format!("Found by {} ({outcome}).", finding.models.join(", "))
    };
    [found].into_iter().chain(reasons(finding)).collect()
}

/// Returns a thread's first comment with `outcome` above its text, in place of any earlier outcome.
/// None only removes the earlier one. A blocker's headline is changed to say whether it still
/// blocks.
pub fn with_outcome(first_comment: &str, outcome: Option<&ThreadOutcome>) -> String {
    let mut lines = first_comment.lines();
    let marker = lines.next().unwrap_or_default();
    // An outcome takes three lines: its hidden name, its sentence and a blank one.
    let skipped = if outcome_in(first_comment).is_some() { 3 } else { 0 };
    let mut lines = lines.skip(skipped);

    let (old, new) = if outcome.is_some() { (BLOCKS, BLOCKED) } else { (BLOCKED, BLOCKS) };
    let headline = lines.next().unwrap_or_default();
    let headline =
        headline.strip_suffix(old).map_or(headline.to_owned(), |start| [start, new].concat());
    let text = Vec::from_iter([&*headline].into_iter().chain(lines)).join("\n");

    let Some(outcome) = outcome else { return format!("{marker}\n{text}") };
    let name = marker::line("outcome", outcome.name());
    format!("{marker}\n{name}\n#### {}\n\n{text}", outcome.sentence())
}

/// Returns the name of the outcome that a thread's first comment stores, if any.
fn outcome_in(first_comment: &str) -> Option<&str> {
    marker::values(first_comment, "outcome").next()
}

/// Returns true if the comment says that its finding was fixed, ended or lowered. A dismissal does
/// not settle a finding, since it can be undone.
pub fn is_settled(first_comment: &str) -> bool {
    outcome_in(first_comment).is_some_and(|name| name != "dismissed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_replaces_the_last_one_and_leaves_the_comment_whole() {
        let original = "<!-- brainstorm:finding ab -->\n**Title** (high, blocks the merge)\n\n> A quote\n\nText";
        let dismissed =
            with_outcome(original, Some(&ThreadOutcome::Dismissed("Dismissed: no".into())));
        let fixed = with_outcome(&dismissed, Some(&ThreadOutcome::Fixed("abc".into())));
        assert_eq!(fixed, with_outcome(original, Some(&ThreadOutcome::Fixed("abc".into()))));
        assert_eq!(with_outcome(&fixed, None), original);
        assert_eq!([original, &dismissed, &fixed].map(is_settled), [false, false, true]);
    }
}
