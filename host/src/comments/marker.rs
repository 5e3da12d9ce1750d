//! Writes and reads the hidden lines, which are HTML comments, by which a later job recognises our
//! comments. They are a stored format.
//!
//! A model's text can't imitate one, since [`super::inert`] breaks their opening.

use strum::{EnumString, IntoStaticStr};

use crate::text::digest;

const OPENING: &str = "<!-- brainstorm:";

/// Says which kind of comment of ours this is. The marker is always the comment's first line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    Summary,
    /// The comment that starts the thread of the finding with this id.
    Finding(String),
    /// An answer to the comments with these keys. In a thread it also names the finding.
    Answer {
        keys: Vec<String>,
        finding: Option<String>,
    },
}

impl Marker {
    /// Parses the marker in the first line of a comment. None if that line is not a marker.
    pub fn parse(body: &str) -> Option<Self> {
        let mut words = inside(body.lines().next()?)?.split(' ').map(String::from);
        match words.next()?.as_str() {
            "summary" => Some(Self::Summary),
            "finding" => words.next().map(Self::Finding),
            "answer" => {
                let keys = words.next()?.split(',').map(String::from).collect();
                Some(Self::Answer { keys, finding: words.next() })
            }
            _ => None,
        }
    }

    /// Returns the hidden line that starts a comment of this kind.
    pub(super) fn line(&self) -> String {
        match self {
            Self::Summary => line("summary", ""),
            Self::Finding(id) => line("finding", id),
            Self::Answer { keys, finding } => {
                line("answer", &format!("{} {}", keys.join(","), finding.as_deref().unwrap_or("")))
            }
        }
    }
}

/// How far the review of one commit has got. The names are those in a summary's hidden line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum ReviewStage {
    #[strum(serialize = "running")]
    Reviewing,
    #[strum(serialize = "passed")]
    Approved,
    #[strum(serialize = "blocked")]
    NeedsChanges,
    #[strum(serialize = "partial")]
    Inconclusive,
    #[strum(serialize = "none")]
    NotReviewed,
    /// An older commit's job has seen this commit, whose own job has not begun.
    #[strum(serialize = "waiting")]
    Waiting,
}

impl ReviewStage {
    /// Returns true if a review has finished, whatever its verdict.
    pub fn is_verdict(self) -> bool {
        matches!(self, Self::Approved | Self::NeedsChanges | Self::Inconclusive)
    }
}

/// The version of a pull request that a summary is about. The same commit is another change once it
/// has another target branch.
#[derive(Clone, Copy)]
pub struct PullRequestRevision<'a> {
    pub head: &'a str,
    pub target: &'a str,
}

impl PullRequestRevision<'_> {
    /// Returns the start of the `commit` line's value: the commit, and a hash of the target's name.
    fn prefix(self) -> String {
        format!("{} {} ", self.head, digest(&[self.target]))
    }

    /// Returns the hidden line that says that this revision is at `stage`.
    pub(super) fn line(self, stage: ReviewStage) -> String {
        let name: &str = stage.into();
        line("commit", &(self.prefix() + name))
    }

    /// Returns the stage that `summary` records. None if it records none, or is about another
    /// revision.
    pub fn stage_in(self, summary: &str) -> Option<ReviewStage> {
        let name = values(summary, "commit").next()?.strip_prefix(&self.prefix())?;
        name.parse().ok()
    }
}

/// Returns the hidden line `<!-- brainstorm:NAME VALUE -->`. The value may be empty.
pub(super) fn line(name: &str, value: &str) -> String {
    format!("{OPENING}{} -->", format!("{name} {value}").trim_end())
}

/// Returns the values of the hidden lines in `body` that have this name.
pub(super) fn values<'a>(body: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    body.lines().filter_map(move |line| inside(line)?.strip_prefix(name)?.strip_prefix(' '))
}

/// Returns the name and value inside a hidden line. None for any other line.
fn inside(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix(OPENING)?.strip_suffix(" -->")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_counts_only_as_the_first_line() {
        let answer = |finding| Marker::Answer { keys: vec!["c1".into(), "t2".into()], finding };
        for marker in
            [Marker::Summary, Marker::Finding("ab".into()), answer(None), answer(Some("ab".into()))]
        {
            assert_eq!(Marker::parse(&format!("{}\r\nText", marker.line())), Some(marker.clone()));
            assert_eq!(Marker::parse(&format!("> {}", marker.line())), None);
            assert_eq!(Marker::parse(&format!("Text\n{}", marker.line())), None);
        }
    }

    #[test]
    fn a_stage_holds_for_one_commit_and_one_target() {
        let revision = PullRequestRevision { head: "abc", target: "main" };
        for (stage, name) in [
            (ReviewStage::Reviewing, "running"),
            (ReviewStage::Approved, "passed"),
            (ReviewStage::NeedsChanges, "blocked"),
            (ReviewStage::Inconclusive, "partial"),
            (ReviewStage::NotReviewed, "none"),
            (ReviewStage::Waiting, "waiting"),
        ] {
            let summary = revision.line(stage);
            assert!(summary.ends_with(&format!(" {name} -->")), "{summary}");
            assert_eq!(revision.stage_in(&summary), Some(stage));
            assert_eq!(PullRequestRevision { head: "abd", ..revision }.stage_in(&summary), None);
            assert_eq!(
                PullRequestRevision { target: "stable", ..revision }.stage_in(&summary),
                None
            );
        }
    }
}
