//! What the page remembers of earlier reviews, and how far that can be trusted.

use std::collections::{BTreeSet, HashSet};

use brainstorm_core::flow::review::{Earlier, ReviewFinding, ReviewResult, identity};
use indexmap::IndexMap;

use super::Reviewed;
use super::discussion::Discussion;

use crate::comments::state::{self, Fixed, Record, SECRET_VARIABLE, Signer, State};
use crate::comments::summary::{self, Handover};
use crate::comments::{blockers, thread};
use crate::forge::Comment;
use crate::text::shorten;

/// The summary lists so many of the latest fixed findings.
const MOST_FIXED: usize = 50;
const LONGEST_TITLE: usize = 200;

pub struct Memory {
    /// None unless it is signed with this job's secret.
    state: Option<State>,
    /// The state as it is written, for a summary that has no new one.
    state_line: Option<String>,
    /// The blockers that the summary and the open threads record, whatever the state says.
    blockers: IndexMap<String, ReviewFinding>,
    threads: BTreeSet<String>,
    /// The keys of the comments that have an answer on the page.
    answered: HashSet<String>,
    /// Why there is no state to go on from, though there has been a review.
    distrust: Option<String>,
}

/// Where a review starts.
pub struct Start {
    pub earlier: Option<Earlier>,
    pub note: Option<String>,
}

impl Memory {
    pub fn of(discussion: &Discussion, signer: Option<&Signer>) -> Self {
        let summary = discussion.summary();
        let signed = discussion.summaries().find_map(|it| Some((signer?.open(&it.body)?, it)));
        let holder = signed.as_ref().map(|(_, comment)| *comment).or(summary);
        let state = signed.map(|(state, _)| state);

        let mut memory = Self {
            state_line: holder.and_then(|comment| state::line_in(&comment.body)),
            blockers: IndexMap::new(),
            threads: BTreeSet::new(),
            answered: discussion.answered(),
            distrust: None,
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
        memory.distrust = match signer {
            _ if memory.state.is_some() => None,
            None if summary.is_some() => {
                Some(format!("{SECRET_VARIABLE} is not set. With it, only what is new is reviewed"))
            }
            Some(_) if has_history => Some(
                "The last summary holds no state that is signed with this job's secret".to_owned(),
            ),
            None | Some(_) => None,
        };
        memory
    }

    fn add_threads(&mut self, discussion: &Discussion, summary: Option<&Comment>) {
        for (id, comment) in discussion.first_comments() {
            if !thread::is_settled(&comment.body) {
                let mut recorded = blockers::recorded_in(&comment.body).pop();
                // The first format never closed a thread, so only its summary knows which are open.
                if let Some(place) = comment.thread.as_ref().filter(|_| summary.is_none()) {
                    let (path, line) = (&place.line.path, place.line.new);
                    recorded = recorded.or(blockers::in_first_format_thread(
                        &id,
                        &comment.body,
                        path,
                        line,
                    ));
                }
                self.blockers.extend(recorded.map(|blocker| (blocker.id.clone(), blocker)));
            }
            self.threads.insert(id);
        }
    }

    /// `given` takes the place of the page's state. Either way, no blocker on the page is left out.
    pub fn start(&self, given: Option<Earlier>) -> Start {
        let note = self.distrust.clone().filter(|_| given.is_none());
        let blockers = if given.is_some() { self.handover().blockers } else { self.beyond_state() };
        let mut earlier = given.or(self.state.as_ref().map(|state| state.earlier.clone()));
        for blocker in blockers {
            earlier.get_or_insert_with(Earlier::unknown).add_blocker(blocker);
        }
        Start { earlier, note }
    }

    /// The blockers on the page that the state has never heard of.
    fn beyond_state(&self) -> Vec<ReviewFinding> {
        let is_known = |id: &String| {
            self.state.as_ref().is_some_and(|State { earlier, record }| {
                let mut findings = earlier.findings.iter().chain(&earlier.basis.ended);
                record.threads.contains(id) || findings.any(|it| it.id == *id)
            })
        };
        self.blockers.values().filter(|it| !is_known(&it.id)).cloned().collect()
    }

    /// The record for a review that starts from here.
    pub fn record(&self) -> Record {
        let record = self.state.as_ref().map(|state| state.record.clone()).unwrap_or_default();
        Record { threads: self.threads.clone(), ..record }
    }

    /// All of it, for a summary that has nothing to add.
    pub fn handover(&self) -> Handover {
        let findings = self.state.iter().flat_map(|state| &state.earlier.findings);
        let mut blockers = Vec::from_iter(findings.filter(|it| blockers::is_kept(it)).cloned());
        blockers.extend(self.beyond_state());
        Handover { state_line: self.state_line.clone(), blockers }
    }

    /// Where to start again so that both `ours` and what another job has posted since `before`
    /// count. None if no other job has added anything.
    pub fn merged_with(&self, ours: &Reviewed, before: &Self) -> Option<(Start, Record)> {
        let is_same_commit = |it: &&State| it.earlier.basis.head == ours.result.basis.head;
        let theirs = self.state.as_ref().filter(is_same_commit);
        let (mut earlier, record, mut added) = match theirs {
            Some(theirs) if self.state_line != before.state_line => {
                let (earlier, record) = self.with_rulings_of(ours, theirs);
                (earlier, record, ours.result.findings.clone())
            }
            _ => {
                let mut new = self.handover().blockers;
                let known = before.handover().blockers;
                new.retain(|blocker| known.iter().all(|it| it.id != blocker.id));
                if new.is_empty() {
                    return None;
                }
                (ours.result.clone().into_earlier(), ours.record.clone(), new)
            }
        };
        added.retain(blockers::is_kept);
        for blocker in added {
            earlier.add_blocker(blocker);
        }
        let note = "Another job posted meanwhile, and its findings were taken up".to_owned();
        Some((Start { earlier: Some(earlier), note: Some(note) }, record))
    }

    /// Their state, with what the panel told us about each reply that they have not answered.
    fn with_rulings_of(&self, ours: &Reviewed, theirs: &State) -> (Earlier, Record) {
        let mut earlier = theirs.earlier.clone();
        let mut record = self.record();
        let unsent = theirs.record.unsent.iter().flat_map(|answer| &answer.keys);
        let handled = HashSet::<&String>::from_iter(unsent.chain(&self.answered));
        for (answer, id) in &ours.rulings {
            let ruled = ours.result.findings.iter().find(|finding| finding.id == *id);
            if let Some(ruled) =
                ruled.filter(|_| !answer.keys.iter().any(|key| handled.contains(key)))
            {
                earlier.findings.retain(|finding| finding.id != *id);
                earlier.basis.ended.retain(|finding| finding.id != *id);
                earlier.findings.push(ruled.clone());
                record.unsent.push(answer.clone());
            }
        }
        (earlier, record)
    }
}

/// Notes what a review has found fixed, and how it went about it.
pub fn add_review(record: &mut Record, review: &ReviewResult) {
    let listed = || review.findings.iter().chain(review.fixed());
    record
        .fixed
        .retain(|fixed| listed().all(|it| it.id != fixed.id && !identity::is_about(&fixed.id, it)));
    // A finding that was made again in other words has its thread under an earlier id.
    let thread_id = |finding: &ReviewFinding| {
        let mut free = record.threads.iter().filter(|id| listed().all(|it| it.id != **id));
        let earlier = free.find(|id| identity::is_about(id, finding));
        earlier.filter(|_| !record.threads.contains(&finding.id)).unwrap_or(&finding.id).clone()
    };
    record.fixed.extend(review.fixed().into_iter().map(|finding| Fixed {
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
