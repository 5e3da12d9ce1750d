//! Decides what a job on a pull request may spend money on, given who started it. The point is that
//! a stranger must not be able to run up the project's bill.

use crate::comments::command::CommentCommand;
use crate::comments::marker::ReviewStage;

/// Who or what started the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initiator {
    /// Someone who has the keys ran the command, or started the job by hand.
    Person,
    /// A push or another event, which the request's author can cause at will.
    Event,
    /// A comment by someone with write access.
    WritersComment,
    /// A comment by anyone else.
    StrangersComment,
}

/// The work that a job is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedWork {
    /// Review the change, and answer the pending comments.
    Review,
    /// Answer, and bring the page up to date, but only if the change need not be read again for
    /// that.
    WithoutReviewing,
    /// Say that a maintainer must ask for the review.
    AwaitMaintainer,
    /// Leave the page as it is.
    Nothing,
}

impl AllowedWork {
    /// Decides what a job may do.
    ///
    /// `is_strangers_fork` is true for a fork whose author has no write access. `stage` is what the
    /// summary says of the newest commit. `pending` holds the unanswered commands of people with
    /// write access.
    pub fn decide(
        starter: Initiator,
        is_strangers_fork: bool,
        stage: Option<ReviewStage>,
        pending: &[&CommentCommand],
    ) -> Self {
        if starter == Initiator::StrangersComment {
            return Self::Nothing;
        }
        if starter == Initiator::Person || pending.contains(&&CommentCommand::Review) {
            return Self::Review;
        }

        if is_strangers_fork {
            // Each commit of such a fork needs a maintainer's request.
            let was_asked_for =
                stage.is_some_and(|stage| stage.is_verdict() || stage == ReviewStage::Reviewing);
            if !was_asked_for {
                return Self::AwaitMaintainer;
            }
            if starter == Initiator::WritersComment && !pending.is_empty() {
                return Self::Review;
            }
            return Self::WithoutReviewing;
        }

        // A comment's job may have replaced a push's job in the queue, and then owes its review.
        let is_owed = stage.is_none_or(|stage| stage == ReviewStage::Waiting);
        if starter == Initiator::Event || is_owed || !pending.is_empty() {
            return Self::Review;
        }
        Self::WithoutReviewing
    }
}

#[cfg(test)]
mod tests {
    use super::AllowedWork::{AwaitMaintainer, Nothing, Review, WithoutReviewing};
    use super::Initiator::{Event, Person, StrangersComment, WritersComment};
    use super::*;

    #[test]
    fn only_a_writer_or_a_push_to_the_project_itself_spends_money() {
        let reply = CommentCommand::Reply { finding: "ab".into(), message: "Why?".into() };
        let none = &[][..];
        let asked = &[&CommentCommand::Review][..];
        let replied = &[&reply][..];
        let partial = Some(ReviewStage::Inconclusive);
        let waiting = Some(ReviewStage::Waiting);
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
            (Event, true, Some(ReviewStage::NotReviewed), none, AwaitMaintainer),
            (Event, true, partial, replied, WithoutReviewing),
            (StrangersComment, true, waiting, asked, Nothing),
            (WritersComment, true, None, replied, AwaitMaintainer),
            (WritersComment, true, Some(ReviewStage::Reviewing), none, WithoutReviewing),
            (Event, true, Some(ReviewStage::Reviewing), none, WithoutReviewing),
            (WritersComment, true, partial, replied, Review),
        ] {
            let mandate = AllowedWork::decide(starter, is_fork, stage, pending);
            assert_eq!(mandate, expected, "{starter:?} {is_fork} {stage:?} {pending:?}");
        }
    }
}
