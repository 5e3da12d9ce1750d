//! Has the models review the cases that they lack, and the judge label what they found.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use brainstorm_core::audition::{Attempt, AuditionResult, CaseResult, Outcome, SoloReview};
use brainstorm_core::cost::{Cost, Spending};
use brainstorm_core::flow::judging::Judging;
use brainstorm_project::admit;
use futures::future::join_all;
use futures::{StreamExt, stream};
use indexmap::{IndexMap, IndexSet};

use super::cap::SharedCap;
use super::{Audition, PlannedCase, caveats};
use crate::app::{Plan, new_id};
use crate::engine::{Estimate, Event, Listener, Session};
use crate::failure::{Failure, FailureKind};
use crate::providers::Participant;
use crate::results;

/// More would run into providers' rate limits, and a stop loses the reviews that are under way.
const CASES_AT_ONCE: usize = 3;
/// A rehearsal leaves out retries and a judge's second try, so a run reserves a multiple of its highest cost.
const RESERVE_FACTOR: f64 = 2.0;

/// What a face is told as the audition goes on.
pub enum Progress<'a> {
    /// There are so many cases with work to do.
    Began(usize),
    CaseDone(&'a CaseResult),
}

/// Who a run asks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// The model at this place.
    Reviewer(usize),
    Judge,
}

/// An audition under way. It has a result at any time, so its work may be dropped at any point.
pub struct Replay<'a> {
    audition: Audition<'a>,
    cap: SharedCap,
    listener: Listener,
    spending: Arc<Mutex<Spending>>,
    /// By the case's commit.
    failures: RefCell<HashMap<(String, Role), String>>,
    /// Those who are asked no further, since the next call would fail in the same way.
    dropped: RefCell<IndexMap<Role, Failure>>,
    warnings: RefCell<IndexSet<String>>,
}

impl<'a> Replay<'a> {
    /// `listener` hears the turns of all runs.
    pub fn new(audition: Audition<'a>, listener: Listener) -> Self {
        let spending = Arc::new(Mutex::new(Spending::default()));
        let counted = spending.clone();
        let asked = [&audition.models[..], std::slice::from_ref(&audition.judge)].concat();
        let listener = Arc::new(move |event: Event| {
            if let Event::Finished(_, reply) = event {
                let model = asked.iter().find(|it| it.id == reply.id);
                let cost = model.map_or(reply.cost, |model| cost_of(model, reply.cost));
                let mut spending = counted.lock().unwrap_or_else(PoisonError::into_inner);
                spending.add(&reply.id, reply.usage, cost);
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

    pub async fn run(&self, report: impl Fn(Progress)) -> anyhow::Result<()> {
        let has_work = |case: &&PlannedCase| {
            self.case_result(case).results.iter().any(|it| !it.outcome.is_scored())
        };
        let (faults, controls) =
            self.audition.cases.iter().filter(has_work).partition(|it| it.fix.is_some());
        let cases = mixed(faults, controls);
        if cases.is_empty() {
            return Ok(());
        }
        self.audition.answers.check_writable()?;
        report(Progress::Began(cases.len()));
        let report = &report;
        let replay = |case| async move {
            join_all(self.audition.lacking(case).into_iter().map(|it| self.review(case, it))).await;
            self.judge(case).await;
            report(Progress::CaseDone(&self.case_result(case)));
        };
        let still_wanted = stream::iter(cases).take_while(|_| std::future::ready(!self.is_over()));
        still_wanted.for_each_concurrent(CASES_AT_ONCE, replay).await;
        Ok(())
    }

    /// `was_interrupted` says that [`Self::run`] did not reach its end.
    pub fn result(&self, was_interrupted: bool) -> AuditionResult {
        let Audition { models, judge, cases, answers, notes, .. } = &self.audition;
        let ids = Vec::from_iter(models.iter().map(|model| model.id.clone()));
        let cases = Vec::from_iter(cases.iter().map(|case| self.case_result(case)));
        let is_unfinished =
            cases.iter().flat_map(|it| &it.results).any(|it| it.outcome == Outcome::NotAsked);
        let mut result = AuditionResult::new(&ids, &judge.id, cases, is_unfinished);

        let spending = self.spending.lock().unwrap_or_else(PoisonError::into_inner);
        result.spent_usd = spending.unknown.is_empty().then(|| spending.usd.unwrap_or(0.0));
        result.spent = spending.to_string();
        result.notes.extend(self.dropped.borrow().iter().map(|(role, failure)| match role {
            Role::Reviewer(place) => format!("{} was asked no further. {failure}", ids[*place]),
            Role::Judge => {
                format!("The judge was asked no further, and so nobody else was. {failure}")
            }
        }));
        if was_interrupted && is_unfinished {
            result.notes.push("Calls that were under way at the stop may be billed too.".into());
        }
        result.notes.extend(notes.iter().chain(&*self.warnings.borrow()).cloned());
        result.notes.extend(caveats::of(&result, answers.folder().is_some()));
        result
    }

    /// Without a judge, or without a reviewer, further calls would score nothing.
    fn is_over(&self) -> bool {
        let dropped = self.dropped.borrow();
        dropped.contains_key(&Role::Judge) || dropped.len() == self.audition.models.len()
    }

    async fn review(&self, case: &PlannedCase, place: usize) {
        let (role, model) = (Role::Reviewer(place), &self.audition.models[place]);
        let read = |session: &Session| {
            let result = results::review(session, session.flow().map_err(|it| it.to_string())?);
            let costs = session.outcome.flow().replies().into_iter().map(|reply| reply.cost);
            let cost = cost_of(model, costs.fold(Cost::Nothing, |sum, cost| sum + cost));
            SoloReview::of(&result, &case.gate, cost, admit::mask)
        };
        if let Some(review) = self.ask(case, role, case.review.for_seat(place), read).await {
            self.warn_of(self.audition.answers.add_review(&case.identity, &model.id, &review));
        }
    }

    async fn judge(&self, case: &PlannedCase) {
        let findings = self.audition.unlabelled(case);
        let Some(fix) = case.fix.as_ref().filter(|_| !findings.is_empty()) else { return };
        let plan = self.audition.plan_judging(fix, findings);
        let read =
            |session: &Session| session.flow::<Judging>().map_err(|it| it.to_string())?.labels();
        if let Some(labels) = self.ask(case, Role::Judge, plan, read).await {
            let Audition { answers, judge, .. } = &self.audition;
            self.warn_of(answers.add_labels(&case.case, &judge.id, labels.into_iter().collect()));
        }
    }

    /// Runs a plan of one seat within the cap. None if it gave nothing that counts.
    async fn ask<T>(
        &self,
        case: &PlannedCase,
        role: Role,
        plan: Plan,
        read: impl FnOnce(&Session) -> Result<T, String>,
    ) -> Option<T> {
        let app = self.audition.app;
        let asked = match role {
            Role::Reviewer(place) => &self.audition.models[place],
            Role::Judge => &self.audition.judge,
        };
        let most_usd = || match Estimate::of_model(asked) {
            Estimate::Unforeseen => Some(f64::INFINITY),
            _ => Some(app.rehearse(&plan, true).seats.pop()?.1.highest_cost_usd? * RESERVE_FACTOR),
        };
        let reservation = self.cap.reserve(most_usd).await;
        // A model may have been dropped during the wait. The judge still labels the reviews that were made.
        let is_dropped = self.dropped.borrow().contains_key(&role);
        if is_dropped || (self.is_over() && role != Role::Judge) {
            self.cap.settle(reservation, 0.0);
            return None;
        }
        let plan = plan.in_batch(reservation.taken_by_others_usd);
        let session = app.start(&new_id(), plan, &self.listener).await;
        self.cap.settle(reservation, session.as_ref().map_or(0.0, |it| it.run.log.held_usd()));

        let answer = session.map_err(|error| format!("{error:#}")).and_then(|session| {
            self.warnings.borrow_mut().extend(session.own_notes());
            read(&session).inspect_err(|_| self.drop_if_hopeless(role, &session))
        });
        let is_over_budget =
            self.dropped.borrow().get(&role).is_some_and(|it| it.kind == FailureKind::Budget);
        if let (Err(why), false) = (&answer, is_over_budget) {
            self.failures.borrow_mut().insert((case.case.commit.clone(), role), why.clone());
        }
        answer.ok()
    }

    fn drop_if_hopeless(&self, role: Role, session: &Session) {
        use FailureKind::{Auth, Budget, Denied, NotInstalled, Quota, UnknownModel};
        let mut failures = session.run.log.replies().filter_map(|(_, reply)| reply.error());
        let lasts = |it: &&Failure| {
            matches!(it.kind, Auth | Budget | Denied | NotInstalled | Quota | UnknownModel)
        };
        if let Some(failure) = failures.find(lasts) {
            self.dropped.borrow_mut().entry(role).or_insert_with(|| failure.clone());
        }
    }

    fn warn_of(&self, written: anyhow::Result<()>) {
        self.warnings.borrow_mut().extend(written.err().map(|error| format!("{error:#}")));
    }

    fn case_result(&self, planned: &PlannedCase) -> CaseResult {
        let Audition { models, judge, answers, .. } = &self.audition;
        let PlannedCase { case, identity, .. } = planned;
        let labels = answers.labels(case, &judge.id);
        let failure = |role| self.failures.borrow().get(&(case.commit.clone(), role)).cloned();
        let attempt = |(place, model): (usize, &Participant)| {
            let (attempt, why) = match answers.review(identity, &model.id) {
                Some(mut review) => {
                    review
                        .findings
                        .iter_mut()
                        .for_each(|it| it.matches_fix = labels.get(&it.key()).copied());
                    let why = failure(Role::Judge).map(|why| format!("The judge failed. {why}"));
                    (Attempt::of(&model.id, case, review), why)
                }
                None => {
                    let role = Role::Reviewer(place);
                    let dropped = self.dropped.borrow();
                    // A cap is no failure of the model's, and the audition can go on from there.
                    let lasting = dropped.get(&role).filter(|it| it.kind != FailureKind::Budget);
                    (
                        Attempt::not_asked(&model.id),
                        failure(role).or(lasting.map(Failure::to_string)),
                    )
                }
            };
            match why {
                Some(why) if attempt.outcome == Outcome::NotAsked => attempt.failed(why),
                _ => attempt,
            }
        };
        CaseResult { case: case.clone(), results: models.iter().enumerate().map(attempt).collect() }
    }
}

/// The user's own server has no price because it charges nothing.
fn cost_of(model: &Participant, reported: Cost) -> Cost {
    match reported {
        Cost::Unknown if model.provider.is_users_own_server() => Cost::Usd(0.0),
        cost => cost,
    }
}

/// Both lists spread evenly through one, so that an audition that stops early has some of each.
fn mixed<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
    let (of_first, of_second) = (first.len(), second.len());
    let first = first.into_iter().enumerate().map(|(place, it)| (place * of_second, it));
    let second = second.into_iter().enumerate().map(|(place, it)| (place * of_first, it));
    let mut all = Vec::from_iter(first.chain(second));
    all.sort_by_key(|(position, _)| *position);
    all.into_iter().map(|(_, it)| it).collect()
}
