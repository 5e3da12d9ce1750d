//! Runs an audition: each model reviews the cases that it has no cached review of, and the judge
//! labels the findings.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use brainstorm_core::audition::{Attempt, AttemptOutcome, AuditionResult, CaseResult, SoloReview};
use brainstorm_core::cost::{Cost, Spending};
use brainstorm_core::flow::judging::Judging;
use brainstorm_project::admit;
use futures::future::join_all;
use futures::{StreamExt, stream};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;

use super::cap::SharedCap;
use super::{Audition, PlannedCase, caveats};
use crate::app::{Plan, new_id};
use crate::engine::{Estimate, Event, Listener, Session};
use crate::failure::{Failure, FailureKind};
use crate::providers::Participant;
use crate::results;

/// More would run into providers' rate limits, and a stop loses the reviews that are under way.
const CASES_AT_ONCE: usize = 3;
/// A dry run leaves out retries and a judge's second try, so a run reserves this multiple of its
/// highest estimated cost.
const RESERVE_FACTOR: f64 = 2.0;

/// An event that tells the front end how far the audition is.
pub enum Progress<'a> {
    /// The audition has begun, and this many cases have work to do.
    Began(usize),
    CaseDone(&'a CaseResult),
}

/// The model that one of the audition's runs asks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// The candidate at this index in the audition's models.
    Reviewer(usize),
    Judge,
}

/// An audition in progress. It can give a result at any time, so the future of [`Self::run`] may be
/// dropped at any point.
pub struct AuditionRunner<'a> {
    audition: Audition<'a>,
    cap: SharedCap,
    listener: Listener,
    spending: Arc<Mutex<Spending>>,
    /// Why a call failed, by the case's commit and the model that was asked.
    failures: RefCell<HashMap<(String, Role), String>>,
    /// The models that are asked no further, since the next call would fail in the same way.
    dropped: RefCell<IndexMap<Role, Failure>>,
    warnings: RefCell<IndexSet<String>>,
}

impl<'a> AuditionRunner<'a> {
    /// Creates the runner. `listener` gets the events of all runs, after each reply's cost has been
    /// added to the audition's spending.
    pub fn new(audition: Audition<'a>, listener: Listener) -> Self {
        let spending = Arc::new(Mutex::new(Spending::default()));
        let counted = spending.clone();
        let asked = [&audition.models[..], std::slice::from_ref(&audition.judge)].concat();
        let listener = Arc::new(move |event: Event| {
            if let Event::Finished(_, reply) = event {
                let model = asked.iter().find(|model| model.id == reply.id);
                let cost = model.map_or(reply.cost, |model| cost_of(model, reply.cost));
                counted.lock().add(&reply.id, reply.usage, cost);
            }
            listener(event);
        });
        Self {
            cap: SharedCap::new(audition.max_cost_usd),
            audition,
            listener,
            spending,
            failures: RefCell::default(),
            dropped: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    /// Reviews and judges every case that is not fully scored, a few at a time. It starts no
    /// further case once the judge or all the reviewers have been dropped. Fails only if the cache
    /// can't be written to.
    pub async fn run(&self, report: impl Fn(Progress)) -> anyhow::Result<()> {
        let has_work = |case: &&PlannedCase| {
            self.case_result(case).results.iter().any(|attempt| !attempt.outcome.is_scored())
        };
        let (faults, controls) =
            self.audition.cases.iter().filter(has_work).partition(|case| case.fix.is_some());
        let cases = interleave(faults, controls);
        if cases.is_empty() {
            return Ok(());
        }
        self.audition.answers.check_writable()?;
        report(Progress::Began(cases.len()));

        let report = &report;
        let replay = |case| async move {
            join_all(
                self.audition
                    .models_without_review(case)
                    .into_iter()
                    .map(|index| self.review(case, index)),
            )
            .await;
            self.judge(case).await;
            report(Progress::CaseDone(&self.case_result(case)));
        };
        let still_wanted = stream::iter(cases).take_while(|_| std::future::ready(!self.is_over()));
        still_wanted.for_each_concurrent(CASES_AT_ONCE, replay).await;
        Ok(())
    }

    /// Scores the answers that are cached so far. `was_interrupted` says that [`Self::run`] did not
    /// reach its end.
    pub fn result(&self, was_interrupted: bool) -> AuditionResult {
        let Audition { models, judge, cases, answers, notes, .. } = &self.audition;
        let ids = Vec::from_iter(models.iter().map(|model| model.id.clone()));
        let cases = Vec::from_iter(cases.iter().map(|case| self.case_result(case)));
        let mut attempts = cases.iter().flat_map(|case| &case.results);
        let is_unfinished = attempts.any(|attempt| attempt.outcome == AttemptOutcome::NotAsked);
        let mut result = AuditionResult::new(&ids, &judge.id, cases, is_unfinished);

        let spending = self.spending.lock();
        result.spent_usd = spending.unknown.is_empty().then(|| spending.usd.unwrap_or(0.0));
        result.spent = spending.to_string();

        result.notes.extend(self.dropped.borrow().iter().map(|(role, failure)| match role {
            Role::Reviewer(index) => {
                format!("{} was not asked again. {failure}", ids[*index])
            }
            Role::Judge => {
                format!("The judge was not asked again, so the audition stopped. {failure}")
            }
        }));
        if was_interrupted && is_unfinished {
            result.notes.push(
                "Calls that were in progress when the audition stopped may be billed too.".into(),
            );
        }
        result.notes.extend(notes.iter().chain(&*self.warnings.borrow()).cloned());
        result.notes.extend(caveats::for_result(&result, answers.folder().is_some()));
        result
    }

    /// Returns true if the judge or all the reviewers have been dropped, so that further calls
    /// would score nothing.
    fn is_over(&self) -> bool {
        let dropped = self.dropped.borrow();
        dropped.contains_key(&Role::Judge) || dropped.len() == self.audition.models.len()
    }

    /// Has the model at `index` review `case`, and caches the review if it counts.
    async fn review(&self, case: &PlannedCase, index: usize) {
        let role = Role::Reviewer(index);
        let model = &self.audition.models[index];
        let read = |session: &Session| {
            let result =
                results::review(session, session.flow().map_err(|error| error.to_string())?);
            let costs = session.outcome.flow().replies().into_iter().map(|reply| reply.cost);
            let cost = cost_of(model, costs.fold(Cost::Nothing, |sum, cost| sum + cost));
            SoloReview::from_result(&result, &case.gate, cost, admit::mask)
        };
        if let Some(review) = self.ask(case, role, case.review.for_seat(index), read).await {
            self.warn_if_unsaved(self.audition.answers.add_review(
                &case.identity,
                &model.id,
                &review,
            ));
        }
    }

    /// Has the judge label the unlabelled findings on `case`, and caches the labels. A control has
    /// nothing to judge.
    async fn judge(&self, case: &PlannedCase) {
        let findings = self.audition.unlabelled_findings(case);
        let Some(fix) = case.fix.as_ref().filter(|_| !findings.is_empty()) else { return };
        let plan = self.audition.plan_judging(fix, findings);
        let read = |session: &Session| {
            session.flow::<Judging>().map_err(|error| error.to_string())?.labels()
        };
        if let Some(labels) = self.ask(case, Role::Judge, plan, read).await {
            let Audition { answers, judge, .. } = &self.audition;
            self.warn_if_unsaved(answers.add_labels(
                &case.case,
                &judge.id,
                labels.into_iter().collect(),
            ));
        }
    }

    /// Runs a plan of one seat within the shared cap, and returns what `read` makes of the finished
    /// session.
    ///
    /// Returns None if the model has been dropped or gave no answer that counts. The reason for a
    /// failure is recorded for the case's result, unless it is the budget.
    async fn ask<T>(
        &self,
        case: &PlannedCase,
        role: Role,
        plan: Plan,
        read: impl FnOnce(&Session) -> Result<T, String>,
    ) -> Option<T> {
        let app = self.audition.app;
        let asked = match role {
            Role::Reviewer(index) => &self.audition.models[index],
            Role::Judge => &self.audition.judge,
        };
        let most_usd = || {
            if matches!(Estimate::of_model(asked), Estimate::Unforeseen) {
                return Some(f64::INFINITY);
            }
            let (_, estimate) = app.dry_run(&plan, true).seats.pop()?;
            Some(estimate.highest_cost_usd? * RESERVE_FACTOR)
        };
        let reservation = self.cap.reserve(most_usd).await;

        // A model may have been dropped during the wait. The judge still labels the reviews that
        // were made.
        let is_dropped = self.dropped.borrow().contains_key(&role);
        if is_dropped || (self.is_over() && role != Role::Judge) {
            self.cap.settle(reservation, 0.0);
            return None;
        }

        let plan = plan.in_batch(reservation.taken_by_others_usd);
        let session = app.start(&new_id(), plan, &self.listener).await;
        let spent_usd = session.as_ref().map_or(0.0, |session| session.run.log.held_usd());
        self.cap.settle(reservation, spent_usd);

        let answer = session.map_err(|error| format!("{error:#}")).and_then(|session| {
            self.warnings.borrow_mut().extend(session.session_notes());
            read(&session).inspect_err(|_| self.drop_if_hopeless(role, &session))
        });
        let is_over_budget = self
            .dropped
            .borrow()
            .get(&role)
            .is_some_and(|failure| failure.kind == FailureKind::Budget);
        if let Err(why) = &answer
            && !is_over_budget
        {
            self.failures.borrow_mut().insert((case.case.commit.clone(), role), why.clone());
        }
        answer.ok()
    }

    /// Stops asking `role` if `session` has a failure that would only repeat, such as a bad key.
    fn drop_if_hopeless(&self, role: Role, session: &Session) {
        use FailureKind::{Auth, Budget, Denied, NotInstalled, Quota, UnknownModel};
        let mut failures = session.run.log.replies().filter_map(|(_, reply)| reply.error());
        let is_permanent = |failure: &&Failure| {
            matches!(failure.kind, Auth | Budget | Denied | NotInstalled | Quota | UnknownModel)
        };
        if let Some(failure) = failures.find(is_permanent) {
            self.dropped.borrow_mut().entry(role).or_insert_with(|| failure.clone());
        }
    }

    /// Turns a failed write to the cache into a warning, since the answer is still in memory.
    fn warn_if_unsaved(&self, written: anyhow::Result<()>) {
        if let Err(error) = written {
            self.warnings.borrow_mut().insert(format!("{error:#}"));
        }
    }

    /// Returns how each model has done on one case so far, from the cached reviews and labels. An
    /// attempt that has no score and a recorded failure is marked as failed.
    fn case_result(&self, planned: &PlannedCase) -> CaseResult {
        let Audition { models, judge, answers, .. } = &self.audition;
        let PlannedCase { case, identity, .. } = planned;
        let labels = answers.labels(case, &judge.id);
        let failure = |role| self.failures.borrow().get(&(case.commit.clone(), role)).cloned();
        let attempt = |(index, model): (usize, &Participant)| {
            let (attempt, why) = match answers.review(identity, &model.id) {
                Some(mut review) => {
                    for finding in &mut review.findings {
                        finding.matches_fix = labels.get(&finding.key()).copied();
                    }
                    let why = failure(Role::Judge).map(|why| format!("The judge failed. {why}"));
                    (Attempt::scored(&model.id, case, review), why)
                }
                None => {
                    let role = Role::Reviewer(index);
                    let dropped = self.dropped.borrow();
                    // A cap is no failure of the model's, and the audition can go on from there.
                    let lasting =
                        dropped.get(&role).filter(|failure| failure.kind != FailureKind::Budget);
                    let why = failure(role).or(lasting.map(Failure::to_string));
                    (Attempt::not_asked(&model.id), why)
                }
            };
            match why {
                Some(why) if attempt.outcome == AttemptOutcome::NotAsked => attempt.failed(why),
                _ => attempt,
            }
        };
        CaseResult { case: case.clone(), results: models.iter().enumerate().map(attempt).collect() }
    }
}

/// Returns the `reported` cost, except that an unknown cost is zero on the user's own server, which
/// has no price because it charges nothing.
fn cost_of(model: &Participant, reported: Cost) -> Cost {
    match reported {
        Cost::Unknown if model.provider.is_users_own_server() => Cost::Usd(0.0),
        cost => cost,
    }
}

/// Merges two lists so that each is spread evenly through the result. An audition that stops early
/// then has some of each kind of case.
fn interleave<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
    let first_len = first.len();
    let second_len = second.len();

    // Scaling each index by the other list's length puts both lists on the same scale.
    let first = first.into_iter().enumerate().map(|(index, item)| (index * second_len, item));
    let second = second.into_iter().enumerate().map(|(index, item)| (index * first_len, item));
    let mut all = Vec::from_iter(first.chain(second));
    all.sort_by_key(|(position, _)| *position);
    all.into_iter().map(|(_, item)| item).collect()
}
