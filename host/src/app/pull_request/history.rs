//! Reads what our comments on a pull request record of earlier reviews, so that the next review can
//! continue from them.
//!
//! There are two sources. The signed state in the summary holds the last review, and counts only if
//! this job's secret signed it. The unsigned records of blockers are always read, so that no
//! blocker is lost with the state.

use std::collections::{BTreeSet, HashSet};

use brainstorm_core::flow::review::{EarlierReview, ReviewFinding, ReviewResult, identity};
use indexmap::IndexMap;

use super::FinishedReview;
use super::discussion::Discussion;

use crate::comments::state::{
    self, ActivityRecord, FixedFinding, PullRequestState, SECRET_VARIABLE, Signer,
};
use crate::comments::summary::{self, Handover};
use crate::comments::{blockers, thread};
use crate::forge::Comment;
use crate::text::shorten;

/// How many of the latest fixed findings the summary lists.
const MOST_FIXED: usize = 50;
const LONGEST_TITLE: usize = 200;

/// What one reading of the page says about earlier reviews.
pub struct PageHistory {
    /// The last review and its record. None unless it is signed with this job's secret.
    state: Option<PullRequestState>,
    /// The state's hidden line as it is written, to be copied into a summary that has no new state.
    state_line: Option<String>,
    /// The blockers that the summary and the open threads record, whatever the state says.
    blockers: IndexMap<String, ReviewFinding>,
    /// The ids of the findings that have a thread.
    threads: BTreeSet<String>,
    /// The keys of the comments that have an answer on the page.
    answered: HashSet<String>,
    /// A note on why there is no state to continue from, though there has been a review.
    why_no_state: Option<String>,
}

/// The starting point of a review: what it continues from, and a note on that for the user.
pub struct ReviewStart {
    pub earlier: Option<EarlierReview>,
    pub note: Option<String>,
}

impl PageHistory {
    /// Reads the state and the blockers from our comments. `signer` is None if the job has no
    /// secret.
    pub fn read(discussion: &Discussion, signer: Option<&Signer>) -> Self {
        let summary = discussion.summary();
        let signed = discussion
            .summaries()
            .find_map(|comment| Some((signer?.open(&comment.body)?, comment)));
        let (state, signed_summary) = signed.unzip();
        let holder = signed_summary.or(summary);

        let mut memory = Self {
            state_line: holder.and_then(|comment| state::line_in(&comment.body)),
            blockers: IndexMap::new(),
            threads: BTreeSet::new(),
            answered: discussion.answered(),
            why_no_state: None,
            state,
        };
        memory.add_threads(discussion, summary);
        if let Some(Comment { body, .. }) = summary {
            let mut listed = blockers::recorded_in(body);
            if memory.state.is_none() {
                listed.extend(blockers::listed_in_first_format(body));
            }
            for blocker in listed {
                memory.blockers.insert(blocker.id.clone(), blocker);
            }
        }

        let has_history = memory.state_line.is_some() || !memory.blockers.is_empty();
        memory.why_no_state = match signer {
            _ if memory.state.is_some() => None,
            None if summary.is_some() => Some(format!(
                "{SECRET_VARIABLE} is not set, so the whole change was reviewed. Set it to \
                     review only what is new"
            )),
            Some(_) if has_history => Some(
                "The last summary comment is not signed with this job's secret, so its review was \
                 not continued"
                    .to_owned(),
            ),
            None | Some(_) => None,
        };
        memory
    }

    /// Notes which findings have a thread, and adds the blocker that each unsettled thread records.
    fn add_threads(&mut self, discussion: &Discussion, summary: Option<&Comment>) {
        for (id, comment) in discussion.first_comments() {
            if !thread::is_settled(&comment.body) {
                let mut recorded = blockers::recorded_in(&comment.body).pop();
                // Comments of the first format never marked a thread as closed, so only their
                // summary knows which are open. Their threads count only if there is no summary.
                if recorded.is_none()
                    && summary.is_none()
                    && let Some(thread) = &comment.thread
                {
                    let line = &thread.line;
                    recorded =
                        blockers::in_first_format_thread(&id, &comment.body, &line.path, line.new);
                }
                if let Some(blocker) = recorded {
                    self.blockers.insert(blocker.id.clone(), blocker);
                }
            }
            self.threads.insert(id);
        }
    }

    /// Returns the starting point for the next review: the review `given` by the user, or else the
    /// page's state. Either way, no blocker on the page is left out.
    pub fn start(&self, given: Option<EarlierReview>) -> ReviewStart {
        let note = self.why_no_state.clone().filter(|_| given.is_none());
        let blockers =
            if given.is_some() { self.handover().blockers } else { self.blockers_beyond_state() };
        let mut earlier = given.or(self.state.as_ref().map(|state| state.earlier.clone()));
        for blocker in blockers {
            earlier.get_or_insert_with(EarlierReview::unknown).add_blocker(blocker);
        }
        ReviewStart { earlier, note }
    }

    /// Returns the blockers on the page that the signed state knows nothing of. Without a state,
    /// that is all of them.
    fn blockers_beyond_state(&self) -> Vec<ReviewFinding> {
        let is_known = |id: &String| {
            let Some(PullRequestState { earlier, record }) = &self.state else { return false };
            let mut findings = earlier.findings.iter().chain(&earlier.basis.ended);
            record.threads.contains(id) || findings.any(|finding| finding.id == *id)
        };
        self.blockers.values().filter(|blocker| !is_known(&blocker.id)).cloned().collect()
    }

    /// Returns the record that the next review adds to: the state's, with the threads that exist
    /// now.
    pub fn record(&self) -> ActivityRecord {
        let record = self.state.as_ref().map(|state| state.record.clone()).unwrap_or_default();
        ActivityRecord { threads: self.threads.clone(), ..record }
    }

    /// Returns the state's line and all the blockers, for a summary that has no new review to pass
    /// on.
    pub fn handover(&self) -> Handover {
        let findings = self.state.iter().flat_map(|state| &state.earlier.findings);
        let mut blockers =
            Vec::from_iter(findings.filter(|finding| blockers::needs_record(finding)).cloned());
        blockers.extend(self.blockers_beyond_state());
        Handover { state_line: self.state_line.clone(), blockers }
    }

    /// Merges our finished review with what another job has posted. `self` is the page now, and
    /// `before` is the page when our job began.
    ///
    /// Returns the starting point and the record for a re-review that counts both. None if no other
    /// job has added anything.
    pub fn merged_with(
        &self,
        ours: &FinishedReview,
        before: &Self,
    ) -> Option<(ReviewStart, ActivityRecord)> {
        let is_same_commit =
            |state: &&PullRequestState| state.earlier.basis.head == ours.result.basis.head;
        let theirs = self.state.as_ref().filter(is_same_commit);
        let (mut earlier, record, mut added) = match theirs {
            // Another job has reviewed the same commit: continue from its state, and add our
            // findings.
            Some(theirs) if self.state_line != before.state_line => {
                let (earlier, record) = self.with_rulings_of(ours, theirs);
                (earlier, record, ours.result.findings.clone())
            }
            // Otherwise continue from our review, and add the blockers that have appeared since.
            _ => {
                let mut new = self.handover().blockers;
                let known = before.handover().blockers;
                new.retain(|blocker| known.iter().all(|old| old.id != blocker.id));
                if new.is_empty() {
                    return None;
                }
                (ours.result.clone().into_earlier(), ours.record.clone(), new)
            }
        };

        added.retain(blockers::needs_record);
        for blocker in added {
            earlier.add_blocker(blocker);
        }
        let note =
            "Another job posted a review meanwhile, and its findings are included".to_owned();
        Some((ReviewStart { earlier: Some(earlier), note: Some(note) }, record))
    }

    /// Returns the other job's review and record, with our panel's ruling on each reply that the
    /// other job has not answered.
    fn with_rulings_of(
        &self,
        ours: &FinishedReview,
        theirs: &PullRequestState,
    ) -> (EarlierReview, ActivityRecord) {
        let mut earlier = theirs.earlier.clone();
        let mut record = self.record();
        let unsent = theirs.record.unsent.iter().flat_map(|answer| &answer.keys);
        let handled = HashSet::<&String>::from_iter(unsent.chain(&self.answered));
        for (answer, id) in &ours.rulings {
            let is_handled = answer.keys.iter().any(|key| handled.contains(key));
            let ruled = ours.result.findings.iter().find(|finding| finding.id == *id);
            if !is_handled && let Some(ruled) = ruled {
                earlier.findings.retain(|finding| finding.id != *id);
                earlier.basis.ended.retain(|finding| finding.id != *id);
                earlier.findings.push(ruled.clone());
                record.unsent.push(answer.clone());
            }
        }
        (earlier, record)
    }
}

/// Updates `record` with the findings that `review` found fixed, and with how the review was made.
/// A review that asked no model leaves the earlier description in place.
pub fn add_review(record: &mut ActivityRecord, review: &ReviewResult) {
    let listed = || review.findings.iter().chain(review.fixed());
    // An old entry goes if its finding is open again, or is about to be added again.
    record.fixed.retain(|fixed| {
        listed().all(|finding| finding.id != fixed.id && !identity::is_about(&fixed.id, finding))
    });

    // A finding that was reported again in other words has its thread under an earlier id.
    let thread_id = |finding: &ReviewFinding| {
        if record.threads.contains(&finding.id) {
            return finding.id.clone();
        }
        let mut unclaimed =
            record.threads.iter().filter(|id| listed().all(|other| other.id != **id));
        unclaimed.find(|id| identity::is_about(id, finding)).unwrap_or(&finding.id).clone()
    };
    record.fixed.extend(review.fixed().into_iter().map(|finding| FixedFinding {
        id: thread_id(finding),
        title: shorten(&finding.title, LONGEST_TITLE).into_owned(),
        commit: review.basis.head.clone().unwrap_or_default(),
    }));
    record.fixed.drain(..record.fixed.len().saturating_sub(MOST_FIXED));

    if review.answers().next().is_some() || record.method.is_empty() {
        record.method = summary::method(review);
        record.caveats = summary::caveats(review);
    }
}
