//! Sorts a pull request's comments into ours and other people's.
//!
//! A comment is ours if it starts with one of our hidden markers and has a trusted author: a CI
//! job, our own account, or a colleague. Anyone can type a marker, so that alone proves nothing.

use std::collections::{HashMap, HashSet};

use brainstorm_core::flow::review::{ReviewFinding, identity};

use crate::comments::marker::{Marker, PullRequestRevision, ReviewStage};
use crate::comments::summary::ThreadUrls;
use crate::forge::{Comment, ForgeUser, Thread};

/// All the comments of a pull request, as they were at one reading.
pub struct Discussion {
    /// The oldest comes first.
    comments: Vec<Comment>,
    /// The name that we post under. None for a job's token, which belongs to no user.
    account: Option<String>,
    /// The names of other users with write access who have run brainstorm on this pull request.
    colleagues: HashSet<String>,
}

impl Discussion {
    pub fn new(mut comments: Vec<Comment>, account: Option<String>) -> Self {
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
        Self { comments, account, colleagues: HashSet::new() }
    }

    /// Returns the authors who have posted one of our markers, and are not trusted yet.
    pub fn untrusted_marker_authors(&self) -> Vec<ForgeUser> {
        let claims = self.marked().filter(|(_, comment)| !self.has_trusted_author(comment));
        claims.map(|(_, comment)| comment.author.clone()).collect()
    }

    /// Trusts the marked comments of `user`. A job and a maintainer's own run post under different
    /// names, and each must continue from the other's result.
    pub fn add_colleague(&mut self, user: ForgeUser) {
        self.colleagues.insert(user.name);
    }

    /// Returns the comments that carry one of our markers, whoever posted them.
    fn marked(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.comments.iter().filter_map(|comment| Some((Marker::parse(&comment.body)?, comment)))
    }

    /// Returns the comments that people wrote. Someone may run brainstorm with their own token, so
    /// even a comment from our account is a person's if it has no marker.
    pub fn by_people(&self) -> impl Iterator<Item = &Comment> {
        self.comments
            .iter()
            .filter(|comment| !comment.author.is_bot && Marker::parse(&comment.body).is_none())
    }

    /// Returns true if the comment's author is a CI job, our account or a colleague.
    fn has_trusted_author(&self, Comment { author, .. }: &Comment) -> bool {
        author.is_job
            || self.account.as_ref() == Some(&author.name)
            || self.colleagues.contains(&author.name)
    }

    /// Returns our comments with their markers, the oldest first.
    fn ours(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.marked().filter(|(_, comment)| self.has_trusted_author(comment))
    }

    /// Returns our summaries, the newest first. There are several if one could not be edited.
    pub fn summaries(&self) -> impl Iterator<Item = &Comment> {
        let is_summary = |(marker, comment): &(Marker, &Comment)| {
            *marker == Marker::Summary && comment.thread.is_none()
        };
        self.ours().rev().filter(is_summary).map(|(_, comment)| comment)
    }

    /// Returns the newest summary, which is the one that we keep up to date.
    pub fn summary(&self) -> Option<&Comment> {
        self.summaries().next()
    }

    /// Returns the stage that our summary gives. None if there is no summary, or it is about
    /// another revision.
    pub fn stage(&self, revision: PullRequestRevision) -> Option<ReviewStage> {
        revision.stage_in(&self.summary()?.body)
    }

    /// Returns the first comment of each of our threads, with the finding's id that it was posted
    /// under.
    pub fn first_comments(&self) -> impl Iterator<Item = (String, &Comment)> {
        self.ours().filter_map(|(marker, comment)| match marker {
            Marker::Finding(id) => Some((id, comment)),
            Marker::Summary | Marker::Answer { .. } => None,
        })
    }

    /// Maps each of our threads to the id of its finding. Answers count too, because on Gitea an
    /// answer of ours starts a thread of its own.
    pub fn finding_ids_by_thread(&self) -> HashMap<&Thread, String> {
        let mut subjects = HashMap::new();
        for (marker, comment) in self.ours() {
            let (Marker::Finding(id) | Marker::Answer { finding: Some(id), .. }) = marker else {
                continue;
            };
            if let Some(thread) = &comment.thread {
                subjects.entry(thread).or_insert(id);
            }
        }
        subjects
    }

    /// Returns the keys of the comments that we have answered.
    pub fn answered(&self) -> HashSet<String> {
        let keys = self.ours().flat_map(|(marker, _)| match marker {
            Marker::Answer { keys, .. } => keys,
            Marker::Summary | Marker::Finding(_) => Vec::new(),
        });
        keys.collect()
    }

    /// Returns the URL of each of our threads, by the id that it was posted under and also by the
    /// current id of its finding among `findings`.
    pub fn threads<'a>(
        &self,
        findings: impl Iterator<Item = &'a ReviewFinding> + Clone,
    ) -> ThreadUrls {
        let mut threads = ThreadUrls::new();
        for (id, comment) in self.first_comments() {
            let present = self.finding_for(&id, findings.clone()).map(|finding| finding.id.clone());
            for id in present.into_iter().chain([id]) {
                threads.entry(id).or_insert_with(|| comment.url.clone());
            }
        }
        threads
    }

    /// Returns the finding that the thread posted under `id` is about. If none has that id, it
    /// looks for one that reports the same fault in other words and has no thread of its own.
    pub fn finding_for<'a>(
        &self,
        id: &str,
        mut findings: impl Iterator<Item = &'a ReviewFinding> + Clone,
    ) -> Option<&'a ReviewFinding> {
        let has_own_thread =
            |finding: &ReviewFinding| self.first_comments().any(|(id, _)| id == finding.id);
        let exact = findings.clone().find(|finding| finding.id == id);
        exact.or_else(|| {
            findings.find(|finding| identity::is_about(id, finding) && !has_own_thread(finding))
        })
    }

    /// Returns the duplicates among our own account's comments, which arise when two jobs post at
    /// the same moment. A duplicate that has a reply is left out, so that it isn't deleted.
    pub fn duplicates(&self) -> Vec<&Comment> {
        let is_from_our_account = |comment: &Comment| match &self.account {
            Some(account) => *account == comment.author.name,
            None => comment.author.is_job,
        };
        let mut ours =
            Vec::from_iter(self.ours().filter(|(_, comment)| is_from_our_account(comment)));

        // The first comment with each marker is kept. The summary in use is the newest one, so it
        // moves to the front.
        let summary = self.summary();
        ours.sort_by_key(|(_, comment)| {
            !summary.is_some_and(|summary| std::ptr::eq(summary, *comment))
        });

        let mut seen = HashSet::new();
        let mut duplicates = Vec::new();
        for (marker, comment) in ours {
            let is_first = seen.insert((marker, &comment.author.name));
            if !is_first && !self.has_reply(comment) {
                duplicates.push(comment);
            }
        }
        duplicates
    }

    /// Returns true if `comment` is in a thread that has a later comment.
    fn has_reply(&self, comment: &Comment) -> bool {
        let is_later =
            |other: &&Comment| (other.created_at, other.id) > (comment.created_at, comment.id);
        comment.thread.is_some()
            && self.comments.iter().filter(is_later).any(|other| other.thread == comment.thread)
    }
}
