//! The hidden lines by which a later run knows our comments. They are a stored format.
//!
//! A model's text can't imitate one, since [`super::inert`] breaks their opening.

use crate::text::digest;

const OPENING: &str = "<!-- brainstorm:";

/// Which of our comments it is. This is always its first line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    Summary,
    /// It starts the thread of the finding with this id.
    Finding(String),
    /// It answers the comments with these keys. In a thread it also names the finding.
    Answer {
        keys: Vec<String>,
        finding: Option<String>,
    },
}

impl Marker {
    pub fn of(body: &str) -> Option<Self> {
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

/// Where the review of one commit stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Reviewing,
    Approved,
    NeedsChanges,
    Inconclusive,
    NotReviewed,
    /// An older commit's job has seen this one, and its own job has not begun.
    Waiting,
}

impl Stage {
    pub fn is_verdict(self) -> bool {
        matches!(self, Self::Approved | Self::NeedsChanges | Self::Inconclusive)
    }
}

/// Each stage's name in a summary's hidden line.
const STAGES: [(Stage, &str); 6] = [
    (Stage::Reviewing, "running"),
    (Stage::Approved, "passed"),
    (Stage::NeedsChanges, "blocked"),
    (Stage::Inconclusive, "partial"),
    (Stage::NotReviewed, "none"),
    (Stage::Waiting, "waiting"),
];

/// What a summary is about. The same commit is another change once it has another target.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub head: &'a str,
    pub target: &'a str,
}

impl Revision<'_> {
    fn words(self) -> String {
        format!("{} {} ", self.head, digest(&[self.target]))
    }

    pub(super) fn line(self, stage: Stage) -> String {
        let name = STAGES.iter().find(|(it, _)| *it == stage).map_or("", |(_, name)| name);
        line("commit", &(self.words() + name))
    }

    /// None if the summary is about another revision.
    pub fn stage_in(self, summary: &str) -> Option<Stage> {
        let name = values(summary, "commit").next()?.strip_prefix(&self.words())?;
        STAGES.iter().find(|(_, it)| *it == name).map(|(stage, _)| *stage)
    }
}

pub(super) fn line(name: &str, value: &str) -> String {
    format!("{OPENING}{} -->", format!("{name} {value}").trim_end())
}

/// The values of the body's hidden lines with this name.
pub(super) fn values<'a>(body: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    body.lines().filter_map(move |line| inside(line)?.strip_prefix(name)?.strip_prefix(' '))
}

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
            assert_eq!(Marker::of(&format!("{}\r\nText", marker.line())), Some(marker.clone()));
            assert_eq!(Marker::of(&format!("> {}", marker.line())), None);
            assert_eq!(Marker::of(&format!("Text\n{}", marker.line())), None);
        }
    }

    #[test]
    fn a_stage_holds_for_one_commit_and_one_target() {
        let revision = Revision { head: "abc", target: "main" };
        for (stage, _) in STAGES {
            let summary = revision.line(stage);
            assert_eq!(revision.stage_in(&summary), Some(stage));
            assert_eq!(Revision { head: "abd", ..revision }.stage_in(&summary), None);
            assert_eq!(Revision { target: "stable", ..revision }.stage_in(&summary), None);
        }
    }
}
