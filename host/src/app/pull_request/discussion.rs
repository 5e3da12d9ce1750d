//! What has been said on a pull request, sorted into what is ours and what is not.

use std::collections::{HashMap, HashSet};

use brainstorm_core::flow::review::{ReviewFinding, identity};

use crate::comments::marker::{Marker, Revision, Stage};
use crate::comments::summary::Threads;
use crate::forge::{Comment, Thread};

pub struct Discussion {
    /// The oldest comes first.
    comments: Vec<Comment>,
    /// None for a job's token, which belongs to no user.
    account: Option<String>,
}

impl Discussion {
    pub fn new(mut comments: Vec<Comment>, account: Option<String>) -> Self {
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
        Self { comments, account }
    }

    /// The comments that carry one of our markers, whoever posted them.
    pub fn marked(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.comments.iter().filter_map(|comment| Some((Marker::of(&comment.body)?, comment)))
    }

    /// A person may run us with their own token, so a comment without a marker is always a person's.
    pub fn by_people(&self) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(|it| !it.author.is_bot && Marker::of(&it.body).is_none())
    }

    pub fn is_ours(&self, comment: &Comment) -> bool {
        let author = &comment.author;
        self.account.as_ref().map_or(author.is_bot, |account| *account == author.name)
    }

    fn ours(&self) -> impl DoubleEndedIterator<Item = (Marker, &Comment)> {
        self.marked().filter(|(_, comment)| self.is_ours(comment))
    }

    /// Every summary, whoever posted it.
    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &Comment> {
        let is_summary =
            |(marker, it): &(Marker, &Comment)| *marker == Marker::Summary && it.thread.is_none();
        self.marked().filter(is_summary).map(|(_, comment)| comment)
    }

    /// The summary that we keep up to date.
    pub fn summary(&self) -> Option<&Comment> {
        self.summaries().rfind(|it| self.is_ours(it))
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
    /// A maintainer's own token must see the threads of the job's bot too, or it would miss
    /// their dismissals.
    pub fn subjects(&self) -> HashMap<&Thread, String> {
        let mut subjects = HashMap::new();
        for (marker, comment) in
            self.marked().filter(|(_, it)| self.is_ours(it) || it.author.is_bot)
        {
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
        let answers = self.marked().filter(|(_, it)| self.is_ours(it) || it.author.is_bot);
        let keys = answers.flat_map(|(marker, _)| match marker {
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
        let mut ours = Vec::from_iter(self.ours());
        // The last summary is the one in use, and of anything else the first.
        ours.sort_by_key(|(_, it)| {
            !self.summary().is_some_and(|summary| std::ptr::eq(summary, *it))
        });
        let mut seen = HashSet::new();
        ours.retain(|(marker, it)| !seen.insert((marker.clone(), &it.author.name)));
        ours.into_iter().map(|(_, comment)| comment).filter(|it| !has_reply(it)).collect()
    }
}
