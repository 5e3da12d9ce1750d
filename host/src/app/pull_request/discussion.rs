//! What has been said on a pull request, sorted into what is ours and what is not.

use std::collections::{HashMap, HashSet};

use brainstorm_core::flow::review::{ReviewFinding, identity};

use crate::comments::marker::{Marker, Revision, Stage};
use crate::comments::summary::Threads;
use crate::forge::{Comment, Thread, User};

pub struct Discussion {
    /// The oldest comes first.
    comments: Vec<Comment>,
    /// None for a job's token, which belongs to no user.
    account: Option<String>,
    /// The names of the others who have run us here, with write access.
    colleagues: HashSet<String>,
}

impl Discussion {
    pub fn new(mut comments: Vec<Comment>, account: Option<String>) -> Self {
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
        Self { comments, account, colleagues: HashSet::new() }
    }

    /// The authors of comments that look like ours, and are not known to be.
    pub fn claimants(&self) -> Vec<User> {
        let claims = self.marked().filter(|(_, comment)| !self.is_ours(comment));
        claims.map(|(_, comment)| comment.author.clone()).collect()
    }

    /// A job and a maintainer's own run post under different names, and must go on from each other.
    pub fn add_colleague(&mut self, user: User) {
        self.colleagues.insert(user.name);
    }

    /// The comments that carry one of our markers, whoever posted them.
    fn marked(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.comments.iter().filter_map(|comment| Some((Marker::of(&comment.body)?, comment)))
    }

    /// A person may run us with their own token, so a comment without a marker is always a person's.
    pub fn by_people(&self) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(|it| !it.author.is_bot && Marker::of(&it.body).is_none())
    }

    fn is_ours(&self, Comment { author, .. }: &Comment) -> bool {
        author.is_job
            || self.account.as_ref() == Some(&author.name)
            || self.colleagues.contains(&author.name)
    }

    fn ours(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.marked().filter(|(_, comment)| self.is_ours(comment))
    }

    /// Our summaries, the newest first. There are several where one could not be edited.
    pub fn summaries(&self) -> impl Iterator<Item = &Comment> {
        let is_summary =
            |(marker, it): &(Marker, &Comment)| *marker == Marker::Summary && it.thread.is_none();
        self.ours().rev().filter(is_summary).map(|(_, comment)| comment)
    }

    /// The summary that we keep up to date.
    pub fn summary(&self) -> Option<&Comment> {
        self.summaries().next()
    }

    /// None unless our summary is about `revision`.
    pub fn stage(&self, revision: Revision) -> Option<Stage> {
        revision.stage_in(&self.summary()?.body)
    }

    /// The first comment of each of our threads, with the id that it was posted under.
    pub fn first_comments(&self) -> impl Iterator<Item = (String, &Comment)> {
        self.ours().filter_map(|(marker, comment)| match marker {
            Marker::Finding(id) => Some((id, comment)),
            Marker::Summary | Marker::Answer { .. } => None,
        })
    }

    /// Which finding each thread is about. On Gitea an answer of ours starts a thread of its own.
    pub fn subjects(&self) -> HashMap<&Thread, String> {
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

    /// The keys of the comments that have been answered.
    pub fn answered(&self) -> HashSet<String> {
        let keys = self.ours().flat_map(|(marker, _)| match marker {
            Marker::Answer { keys, .. } => keys,
            Marker::Summary | Marker::Finding(_) => Vec::new(),
        });
        keys.collect()
    }

    /// Our threads by the ids that they were posted under, and by the present ids of `findings`.
    pub fn threads<'a>(
        &self,
        findings: impl Iterator<Item = &'a ReviewFinding> + Clone,
    ) -> Threads {
        let mut threads = Threads::new();
        for (id, comment) in self.first_comments() {
            let present = self.finding_for(&id, findings.clone()).map(|it| it.id.clone());
            for id in present.into_iter().chain([id]) {
                threads.entry(id).or_insert_with(|| comment.url.clone());
            }
        }
        threads
    }

    /// The finding that a thread with this `id` is about. It may have been made again in other words.
    pub fn finding_for<'a>(
        &self,
        id: &str,
        mut findings: impl Iterator<Item = &'a ReviewFinding> + Clone,
    ) -> Option<&'a ReviewFinding> {
        let has_own_thread = |it: &ReviewFinding| self.first_comments().any(|(id, _)| id == it.id);
        let exact = findings.clone().find(|it| it.id == id);
        exact.or_else(|| findings.find(|it| identity::is_about(id, it) && !has_own_thread(it)))
    }

    /// What two jobs have both posted at the same moment. A copy that has a reply is no longer one.
    pub fn copies(&self) -> Vec<&Comment> {
        let has_reply = |comment: &Comment| {
            let is_later =
                |it: &&Comment| (it.created_at, it.id) > (comment.created_at, comment.id);
            comment.thread.is_some()
                && self.comments.iter().filter(is_later).any(|it| it.thread == comment.thread)
        };
        let is_own = |it: &Comment| {
            self.account.as_ref().map_or(it.author.is_job, |own| *own == it.author.name)
        };
        let mut ours = Vec::from_iter(self.ours().filter(|(_, comment)| is_own(comment)));
        // The last summary is the one in use, and of anything else the first.
        ours.sort_by_key(|(_, it)| {
            !self.summary().is_some_and(|summary| std::ptr::eq(summary, *it))
        });
        let mut seen = HashSet::new();
        ours.retain(|(marker, it)| !seen.insert((marker.clone(), &it.author.name)));
        ours.into_iter().map(|(_, comment)| comment).filter(|it| !has_reply(it)).collect()
    }
}
