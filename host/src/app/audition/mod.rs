//! Plans `brainstorm audition`, which has models review past commits to see who catches known
//! faults.
//!
//! Each model reviews each case in a run of its own. Its answer then depends on no other model, so
//! it can be cached and used again with any panel. This module must not know about terminals or
//! report formats.

pub mod answers;
mod cap;
pub mod case_file;
mod caveats;
mod forecast;
mod replay;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use brainstorm_core::audition::{Case, MOST_MODELS, short_id};
use brainstorm_core::change::Change;
use brainstorm_core::flow::judging;
use brainstorm_core::flow::review::{Examine, Gate};
use brainstorm_core::{Admitted, SeatRole, Spec, audition};
use brainstorm_project::admit::Policy;
use brainstorm_project::{CaseSearch, FoundCases, GatheredFiles, Revisions, SizeLimit, Workspace};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::answers::AnswerCache;
pub use self::forecast::{Forecast, RemainingWork};
pub use self::replay::{AuditionRunner, Progress};
use super::review::{RequestedChange, ReviewInputs};
use super::{App, Plan, PlanOptions, requests};
use crate::providers::Participant;
use crate::results::ReviewOrigin;
use crate::roster;

/// The flag that an error names when a diff is too large.
const LIMIT_NAME: &str = "--max-diff-kb";
/// How many cases are planned concurrently. Planning a case mostly waits for git.
const PLANNED_AT_ONCE: usize = 4;

/// Where an audition's cases come from.
pub enum CaseSource {
    /// Search the repository's history for this many cases.
    History(usize),
    File(PathBuf),
}

/// What the user asked an audition to do.
pub struct AuditionRequest {
    /// The panel, the cap for the whole audition, and the settings of each review.
    pub review: requests::ReviewRequest,
    /// The model that labels the findings. None picks one of the panel.
    pub judge: Option<String>,
    pub workspace: Workspace,
}

/// An audition that is ready to begin.
pub struct Audition<'a> {
    app: &'a App,
    /// The candidates. Other code refers to one by its index here.
    models: Vec<Participant>,
    judge: Participant,
    cases: Vec<PlannedCase>,
    answers: AnswerCache,
    max_cost_usd: Option<f64>,
    /// Notes for the user about the search for cases, and about cases that were left out.
    notes: Vec<String>,
}

/// A case with everything that is needed to review and judge it.
struct PlannedCase {
    case: Case,
    /// The plan of the case's review, with a seat for each model.
    review: Plan,
    gate: Gate,
    /// The commit and the settings that decide what a review of it says. It is the key of the
    /// cached reviews.
    identity: String,
    /// None for a control.
    fix: Option<Fix>,
}

/// The later commit that fixed a case's fault. Only the judge may see it.
struct Fix {
    message: Admitted,
    change: Change,
}

impl App {
    /// Reads the cases from a file, or finds them in the history. It blocks while git runs.
    pub fn audition_cases(
        &self,
        source: &CaseSource,
        request: &AuditionRequest,
    ) -> anyhow::Result<FoundCases> {
        let repository = request.workspace.at(None)?.repository(&CancellationToken::new())?;
        match source {
            CaseSource::File(path) => case_file::read(path, &repository),
            CaseSource::History(cases) => {
                let paths = &self.registry.choices.defaults.paths;
                repository.find_cases(&CaseSearch {
                    cases: *cases,
                    policy: &Policy::new(paths, &repository.exclude)?
                        .relative_to(&repository.folder),
                    limit: self.size_limit(request),
                    now: jiff::Timestamp::now().as_second(),
                })
            }
        }
    }

    /// Chooses the panel and the judge, and plans each case's review. A case that can't be planned
    /// is left out with a note. Fails if no case remains.
    pub async fn plan_audition(
        &self,
        request: &AuditionRequest,
        FoundCases { cases, mut notes }: FoundCases,
    ) -> anyhow::Result<Audition<'_>> {
        let mut common = request.review.common.clone();
        self.fill_common(&mut common)?;
        let models = self.panel(&common)?.require_one_ready()?.participants();
        ensure!(
            models.len() <= MOST_MODELS,
            "An audition compares at most {MOST_MODELS} models, and the panel has {}. Name fewer with --models.",
            models.len()
        );

        let planning = stream::iter(&cases).map(|case| self.plan_case(case, request));
        let outcomes: Vec<_> = planning.buffered(PLANNED_AT_ONCE).collect().await;
        let mut planned = Vec::new();
        let mut left_out = Vec::new();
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
            Some(false) => AnswerCache::in_memory(),
            Some(true) | None => AnswerCache::on_disk(&self.config.paths),
        };
        let judge = self.choose_judge(request.judge.as_deref(), &models, &planned, &answers)?;
        let max_cost_usd = planned[0].review.max_cost_usd();
        Ok(Audition { app: self, models, judge, cases: planned, answers, max_cost_usd, notes })
    }

    /// Plans the review of one case's commit, and reads its fix for the judge. Fails if either
    /// commit changes no file that may be sent.
    async fn plan_case(
        &self,
        case: &Case,
        request: &AuditionRequest,
    ) -> anyhow::Result<PlannedCase> {
        // A model that reviews alone has nobody to agree with, or to test its findings.
        let alone = requests::ReviewRequest {
            min_agreement: Some(1),
            examine: Some(Examine::None),
            ..request.review.clone()
        };
        let material = ReviewInputs {
            subject: RequestedChange::Git(Some(Revisions::commit(&case.commit))),
            workspace: Ok(request.workspace.clone()),
            files: GatheredFiles::default(),
            earlier: None,
            dismissals: Vec::new(),
            issues: None,
            allows_unavailable: false,
            limit_name: LIMIT_NAME,
            typed_patterns: None,
            pull_request: None,
            origin: ReviewOrigin::default(),
            is_replay: true,
        };
        let review = self.plan_review(alone, material).await?;
        let spec = match review.spec() {
            Spec::Review(spec) if spec.needs_panel() => spec.clone(),
            _ => bail!("It changes no file that a review reads."),
        };

        let patterns = spec.request.as_ref().map(|request| [&request.paths, &request.exclude]);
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

    /// Reads the diff and the message of the fixing commit `id`, with their secrets masked.
    async fn admit_fix(&self, id: &str, request: &AuditionRequest) -> anyhow::Result<Fix> {
        let spec =
            self.admit_commit(id, request.workspace.clone(), self.size_limit(request)).await?;
        ensure!(spec.change.sent_bytes() > 0, "It changes no file that may be sent.");
        Ok(Fix { message: spec.commits, change: spec.change })
    }

    /// Returns the limit on a diff's size: the request's, or else the config's.
    fn size_limit(&self, request: &AuditionRequest) -> SizeLimit {
        let default = self.registry.choices.defaults.max_diff_kb;
        SizeLimit::new(request.review.max_diff_kb.or(default), LIMIT_NAME)
    }

    /// Returns the model that labels the findings, and fails if it can't be asked.
    ///
    /// Without a `name`, it is the ready model that has judged the most of these cases before, so
    /// that a new model at the head of the list doesn't have them all judged again.
    fn choose_judge(
        &self,
        name: Option<&str>,
        models: &[Participant],
        cases: &[PlannedCase],
        answers: &AnswerCache,
    ) -> anyhow::Result<Participant> {
        let judge = match name {
            Some(name) => self.registry.seated_or_named(models, name)?,
            None => {
                let unjudged = |model: &Participant| {
                    cases
                        .iter()
                        .filter(|planned| answers.labels(&planned.case, &model.id).is_empty())
                        .count()
                };
                let best =
                    models.iter().min_by_key(|model| (model.problem().is_some(), unjudged(model)));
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
    /// Plans a run in which the judge says which of `findings` describe the fault that `fix` fixed.
    fn plan_judging(&self, fix: &Fix, findings: Vec<audition::SoloFinding>) -> Plan {
        let spec =
            judging::Spec { message: fix.message.clone(), fix: fix.change.clone(), findings };
        let seats = vec![roster::seat(&self.judge, SeatRole::Judge)];
        self.app.plan(spec, seats, PlanOptions::with_cap(self.max_cost_usd))
    }

    /// Returns the indexes of the models that have no cached review of `case`.
    fn models_without_review(&self, case: &PlannedCase) -> Vec<usize> {
        let lacks =
            |index: &usize| self.answers.review(&case.identity, &self.models[*index].id).is_none();
        (0..self.models.len()).filter(lacks).collect()
    }

    /// Returns the cached findings on `case` that the judge has not labelled. They are sorted by
    /// key, so their order doesn't tell the judge who wrote them.
    fn unlabelled_findings(&self, case: &PlannedCase) -> Vec<audition::SoloFinding> {
        let labels = self.answers.labels(&case.case, &self.judge.id);
        let mut by_key = BTreeMap::new();
        for model in &self.models {
            let Some(review) = self.answers.review(&case.identity, &model.id) else { continue };
            for finding in review.findings {
                let key = finding.key();
                if !labels.contains_key(&key) {
                    by_key.insert(key, finding);
                }
            }
        }
        by_key.into_values().collect()
    }
}
