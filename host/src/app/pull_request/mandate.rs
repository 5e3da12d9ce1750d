//! What a job may spend money on, given who started it.

use crate::comments::command::Command;
use crate::comments::marker::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// Someone who has the keys.
    Person,
    /// A push or another event, which the request's author can cause at will.
    Event,
    WritersComment,
    StrangersComment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mandate {
    Review,
    /// Answer, and bring the page up to date, but only if the change need not be read again for that.
    WithoutReviewing,
    /// Say that a maintainer must ask for the review.
    AwaitMaintainer,
    Nothing,
}

impl Mandate {
    /// `stage` is that of the newest commit. `pending` are the writers' comments that have no answer.
    pub fn of(
        starter: Starter,
        is_strangers_fork: bool,
        stage: Option<Stage>,
        pending: &[&Command],
    ) -> Self {
        if starter == Starter::StrangersComment {
            return Self::Nothing;
        }
        if starter == Starter::Person || pending.contains(&&Command::Review) {
            return Self::Review;
        }

        if is_strangers_fork {
            let was_asked_for = stage.is_some_and(|it| it.is_verdict() || it == Stage::Reviewing);
            return match starter {
                _ if !was_asked_for => Self::AwaitMaintainer,
                Starter::WritersComment if !pending.is_empty() => Self::Review,

                _ => Self::WithoutReviewing,
            };
        }
        // A comment's job may have replaced the waiting job of a push.
        let is_owed = stage.is_none_or(|stage| stage == Stage::Waiting);
        if starter == Starter::Event || is_owed || !pending.is_empty() {
            return Self::Review;
        }
        Self::WithoutReviewing
    }
}

#[cfg(test)]
mod tests {
    use super::Mandate::{AwaitMaintainer, Nothing, Review, WithoutReviewing};
    use super::Starter::{Event, Person, StrangersComment, WritersComment};
    use super::*;

    #[test]
    fn only_a_writer_or_a_push_to_the_project_itself_spends_money() {
        let reply = Command::Reply { finding: "ab".into(), message: "Why?".into() };
        let (none, asked, replied) = (&[][..], &[&Command::Review][..], &[&reply][..]);
        let (partial, waiting) = (Some(Stage::Inconclusive), Some(Stage::Waiting));
        for (starter, is_fork, stage, pending, expected) in [
            (Event, false, None, none, Review),
            (Event, false, partial, none, Review),
            (WritersComment, false, partial, none, WithoutReviewing),
            (WritersComment, false, partial, replied, Review),
            (WritersComment, false, waiting, none, Review),
            (StrangersComment, false, None, none, Nothing),
            (StrangersComment, false, partial, none, Nothing),
            (StrangersComment, false, waiting, none, Nothing),
            (StrangersComment, false, partial, replied, Nothing),
            (Person, true, None, none, Review),
            (Event, true, None, asked, Review),
            (Event, true, None, none, AwaitMaintainer),
            (Event, true, None, replied, AwaitMaintainer),
            (Event, true, Some(Stage::NotReviewed), none, AwaitMaintainer),
            (Event, true, partial, replied, WithoutReviewing),
            (StrangersComment, true, waiting, asked, Nothing),
            (WritersComment, true, None, replied, AwaitMaintainer),
            (WritersComment, true, Some(Stage::Reviewing), none, WithoutReviewing),
            (Event, true, Some(Stage::Reviewing), none, WithoutReviewing),
            (WritersComment, true, partial, replied, Review),
        ] {
            let mandate = Mandate::of(starter, is_fork, stage, pending);
            assert_eq!(mandate, expected, "{starter:?} {is_fork} {stage:?} {pending:?}");
        }
    }
}
