//! `brainstorm audition`: from a request to its cases, and to the plans of their reviews.
//!
//! Each model reviews each case in a run of its own. Its answer then depends on no other model, so
//! it can be kept and used again with any panel. This module knows no terminal and no format.

pub mod answers;
mod cap;
pub mod case_file;
mod caveats;
mod forecast;
mod replay;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use brainstorm_core::audition::{Case, MOST_MODELS, short_id};
use brainstorm_core::change::Change;
use brainstorm_core::flow::judging;
use brainstorm_core::flow::review::{Examine, Gate};
use brainstorm_core::{Admitted, Part, Spec, audition};
use brainstorm_project::admit::Policy;
use brainstorm_project::{CaseSearch, FoundCases, Gathered, Revisions, SizeLimit, Workspace};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::answers::Answers;
pub use self::forecast::{Forecast, Work};
pub use self::replay::{Progress, Replay};
use super::review::{Material, Subject};
use super::{App, Plan, PlanOptions, requests};
use crate::providers::Participant;
use crate::results::ReviewOrigin;
use crate::roster;

const LIMIT_NAME: &str = "--max-diff-kb";
/// Planning a case mostly waits for git.
const PLANNED_AT_ONCE: usize = 4;

pub enum CaseSource {
    /// So many, from the repository's history.
    History(usize),
    File(PathBuf),
}

pub struct Request {
    /// The panel, the cap for the whole audition, and the settings of each review.
    pub review: requests::Review,
    pub judge: Option<String>,
    pub workspace: Workspace,
}

/// An audition that is ready to begin.
pub struct Audition<'a> {
    app: &'a App,
    models: Vec<Participant>,
    judge: Participant,
    cases: Vec<PlannedCase>,
    answers: Answers,
    max_cost_usd: Option<f64>,
    /// On the search for cases, and on those that were left out.
    notes: Vec<String>,
}

struct PlannedCase {
    case: Case,
    /// It has a seat for each model.
    review: Plan,
    gate: Gate,
    /// The commit, and all else that decides what a review of it says. Kept answers are found by this.
    identity: String,
    /// None for a control.
    fix: Option<Fix>,
}

/// What only the judge may see.
struct Fix {
    message: Admitted,
    change: Change,
}

impl App {
    /// It blocks while git reads the history.
    pub fn audition_cases(
        &self,
        source: &CaseSource,
        request: &Request,
    ) -> anyhow::Result<FoundCases> {
        let repository = request.workspace.at(None)?.repository(&CancellationToken::new())?;
        match source {
            CaseSource::File(path) => case_file::read(path, &repository),
            CaseSource::History(cases) => {
                let paths = &self.registry.choices.defaults.paths;
                repository.find_cases(&CaseSearch {
                    cases: *cases,
                    policy: &Policy::new(paths, &repository.exclude)?.below(&repository.folder),
                    limit: self.size_limit(request),
                    now: jiff::Timestamp::now().as_second(),
                })
            }
        }
    }

    pub async fn plan_audition(
        &self,
        request: &Request,
        FoundCases { cases, mut notes }: FoundCases,
    ) -> anyhow::Result<Audition<'_>> {
        let mut common = request.review.common.clone();
        self.fill(&mut common)?;
        let models = self.panel(&common)?.if_any_is_ready()?.participants();
        ensure!(
            models.len() <= MOST_MODELS,
            "An audition compares at most {MOST_MODELS} models, and the panel has {}. Name fewer with --models.",
            models.len()
        );

        let planning = stream::iter(&cases).map(|case| self.plan_case(case, request));
        let outcomes: Vec<_> = planning.buffered(PLANNED_AT_ONCE).collect().await;
        let (mut planned, mut left_out) = (Vec::new(), Vec::new());
        for (case, outcome) in cases.iter().zip(outcomes) {
            match outcome {
                Ok(ready) => planned.push(ready),
                Err(error) => {
                    left_out.push(format!("{} is left out. {error:#}", short_id(&case.commit)))
                }
            }
        }
        ensure!(!planned.is_empty(), "No case can be reviewed. {}", left_out.join(" "));
        notes.extend(left_out);

        let answers = match self.recording.history {
            Some(false) => Answers::in_memory(),
            Some(true) | None => Answers::on_disk(&self.config.paths),
        };
        let judge = self.judge(request.judge.as_deref(), &models, &planned, &answers)?;
        let max_cost_usd = planned[0].review.max_cost_usd();
        Ok(Audition { app: self, models, judge, cases: planned, answers, max_cost_usd, notes })
    }

    async fn plan_case(&self, case: &Case, request: &Request) -> anyhow::Result<PlannedCase> {
        // A model that reviews alone has nobody to agree with, or to test its findings.
        let alone = requests::Review {
            min_agreement: Some(1),
            examine: Some(Examine::None),
            ..request.review.clone()
        };
        let material = Material {
            subject: Subject::Git(Some(Revisions::commit(&case.commit))),
            workspace: Ok(request.workspace.clone()),
            files: Gathered::default(),
            earlier: None,
            dismissals: Vec::new(),
            issues: None,
            allows_unavailable: false,
            limit_name: LIMIT_NAME,
            typed: None,
            origin: ReviewOrigin::default(),
            is_replay: true,
        };
        let review = self.plan_review(alone, material).await?;
        let spec = match review.spec() {
            Spec::Review(spec) if spec.needs_panel() => spec.clone(),
            _ => bail!("It changes no file that a review reads."),
        };
        let patterns = spec.request.as_ref().map(|it| [&it.paths, &it.exclude]);
        let identity =
            json!([case.commit, spec.lookup_rounds, spec.gate.fail_on, spec.focus, patterns]);
        let fix = match &case.fix {
            Some(fix) => Some(
                self.admit_fix(fix, request).await.context("The judge can't be shown its fix")?,
            ),
            None => None,
        };
        Ok(PlannedCase {
            case: case.clone(),
            review,
            gate: spec.gate,
            identity: identity.to_string(),
            fix,
        })
    }

    async fn admit_fix(&self, id: &str, request: &Request) -> anyhow::Result<Fix> {
        let spec =
            self.admit_commit(id, request.workspace.clone(), self.size_limit(request)).await?;
        ensure!(spec.change.sent_bytes() > 0, "It changes no file that may be sent.");
        Ok(Fix { message: spec.commits, change: spec.change })
    }

    fn size_limit(&self, request: &Request) -> SizeLimit {
        let default = self.registry.choices.defaults.max_diff_kb;
        SizeLimit::new(request.review.max_diff_kb.or(default), LIMIT_NAME)
    }

    /// Unless one is named, it is the model that has judged the most of these cases before, so that
    /// a new model at the head of the list doesn't have them all judged again.
    fn judge(
        &self,
        name: Option<&str>,
        models: &[Participant],
        cases: &[PlannedCase],
        answers: &Answers,
    ) -> anyhow::Result<Participant> {
        let judge = match name {
            Some(name) => self.registry.seated_or_named(models, name)?,
            None => {
                let unjudged = |model: &Participant| {
                    cases.iter().filter(|it| answers.labels(&it.case, &model.id).is_empty()).count()
                };
                let best = models.iter().min_by_key(|it| (it.problem().is_some(), unjudged(it)));
                best.context("The panel is empty.")?.clone()
            }
        };
        if let Some(problem) = judge.problem() {
            bail!("The judge, {}, can't be asked. {problem}", judge.id);
        }
        Ok(judge)
    }
}

impl Audition<'_> {
    /// The plan of having the judge label `findings`.
    fn plan_judging(&self, fix: &Fix, findings: Vec<audition::Finding>) -> Plan {
        let spec =
            judging::Spec { message: fix.message.clone(), fix: fix.change.clone(), findings };
        let seats = vec![roster::seat(&self.judge, Part::Judge)];
        self.app.plan(spec, seats, PlanOptions::with_cap(self.max_cost_usd))
    }

    /// The places of the models that have not reviewed this case yet.
    fn lacking(&self, case: &PlannedCase) -> Vec<usize> {
        let lacks =
            |place: &usize| self.answers.review(&case.identity, &self.models[*place].id).is_none();
        (0..self.models.len()).filter(lacks).collect()
    }

    /// The findings on this case that the judge has not seen. Their order says nothing of their authors.
    fn unlabelled(&self, case: &PlannedCase) -> Vec<audition::Finding> {
        let labels = self.answers.labels(&case.case, &self.judge.id);
        let reviews =
            self.models.iter().filter_map(|it| self.answers.review(&case.identity, &it.id));
        let findings = reviews.flat_map(|review| review.findings).map(|it| (it.key(), it));
        let by_key = std::collections::BTreeMap::from_iter(
            findings.filter(|it| !labels.contains_key(&it.0)),
        );
        by_key.into_values().collect()
    }
}
