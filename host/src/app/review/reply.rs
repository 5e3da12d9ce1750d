//! Plans the run in which the panel rules on an author's reply to one finding of a review.

use anyhow::{Context, ensure};
use brainstorm_core::change::{Change, Target};
use brainstorm_core::flow::review::{self, AuthorReply, Gate, LOOKUP_ROUNDS, ReviewResult};
use brainstorm_core::{Admitted, model_of};
use brainstorm_project::{Notes, ReviewedSides, Revisions, SizeLimit, Workspace};
use serde_json::json;

use super::PathPatterns;
use super::admission::AdmissionRequest;
use super::source::ChangeSource;
use crate::app::{App, Plan, PlanOptions};
use crate::engine::Session;
use crate::limits::{self, KB};
use crate::results::{self, ReviewOrigin};
use crate::roster;

/// The limit on a reply's size. The whole reply goes to every model, along with the change.
const LONGEST_MESSAGE: usize = 20 * KB;

/// A finished review that a reply or a re-review continues from.
pub struct StoredReview {
    pub result: ReviewResult,
    /// The review's run. None if only its result is known, as from a file.
    pub session: Option<std::sync::Arc<Session>>,
    pub claims: ChangeClaims,
}

/// What the author said that the change does. A finding may depend on that, and a review's result
/// does not hold it.
#[derive(Default)]
pub struct ChangeClaims {
    title: Option<Admitted>,
    description: Option<Admitted>,
    issues: Option<Admitted>,
}

impl ChangeClaims {
    /// Copies the title, the description and the issues from a review's spec.
    pub fn from_review(review: &review::Review) -> Self {
        let review::Spec { title, description, issues, .. } = &*review.spec;
        Self { title: title.clone(), description: description.clone(), issues: issues.clone() }
    }
}

/// An author's reply to one finding, with the options for the run that rules on it.
pub struct ReplyRequest<'a> {
    /// The finding's id.
    pub finding: &'a str,
    pub message: &'a str,
    /// The models to ask. If it is empty, the review's own panel is asked.
    pub models: Vec<String>,
    pub options: PlanOptions<'a>,
    pub origin: ReviewOrigin,
    /// The folders that the caller may read. It is an error if the caller may read no project.
    pub workspace: anyhow::Result<Workspace>,
}

impl StoredReview {
    /// Takes the result and the claims from a finished run. Fails if the run is not a review.
    pub(super) fn from_session(session: std::sync::Arc<Session>) -> anyhow::Result<Self> {
        let review = session.flow().ok();
        let review = review.with_context(|| format!("Run {} is not a review.", session.run.id))?;
        let claims = ChangeClaims::from_review(review);
        Ok(Self { result: results::review(&session, review), session: Some(session), claims })
    }

    /// Returns the folder that an editor named for the review. None if the review came from
    /// elsewhere.
    pub fn cwd(&self) -> Option<String> {
        match ReviewOrigin::from_run(&self.session.as_ref()?.run) {
            ReviewOrigin::Editor { cwd } => cwd,
            ReviewOrigin::Terminal { .. } | ReviewOrigin::PullRequest => None,
        }
    }

    /// Returns where to get the reviewed change again. A change from git is read at the same
    /// revisions. A given diff is known only to its own run, and is empty if that run is gone.
    fn source(&self) -> anyhow::Result<ChangeSource> {
        let review::Subject { target, base, head, .. } = &self.result.subject;
        let Some(base) = base.clone().filter(|_| *target != Target::Given) else {
            let change = match &self.session {
                Some(session) => session.flow::<review::Review>()?.spec.change.clone(),
                None => Change::default(),
            };
            return Ok(ChangeSource::Stored(change.into()));
        };
        let review::RecordedRequest { trusted, untracked, .. } = self.request();
        Ok(ChangeSource::Git(Revisions::AsReviewed(ReviewedSides {
            base,
            head: head.clone(),
            is_staged: *target == Target::Staged,
            takes_untracked: untracked,
            trusted,
        })))
    }

    /// Returns the request that the result records. A result in the first format has none, so one
    /// is rebuilt from its participants and its coverage.
    fn request(&self) -> review::RecordedRequest {
        let ReviewResult { request, participants, coverage, subject, .. } = &self.result;
        request.clone().unwrap_or_else(|| review::RecordedRequest {
            models: participants.iter().map(|answer| answer.id.clone()).collect(),
            exclude: coverage.left_out.iter().map(|path| format!("/{path}")).collect(),
            trusted: subject.base.clone(),
            untracked: subject.target == Target::Working,
            ..review::RecordedRequest::default()
        })
    }
}

impl ReplyRequest<'_> {
    /// Fails if no panel could be asked about this reply: it is empty or too long, or its finding
    /// is unknown or comes from the secret check.
    pub fn check(&self, stored: &StoredReview) -> anyhow::Result<()> {
        ensure!(
            self.message.len() <= LONGEST_MESSAGE,
            "The reply is over {}. Name the file and the line, and the panel will read them.",
            limits::size(LONGEST_MESSAGE)
        );
        AuthorReply::check(stored.result.finding(self.finding)?, self.message)
    }
}

impl App {
    /// Plans a run in which the panel examines one finding again, in the light of `reply`. It has
    /// the stored review's gate and patterns, and takes over the id of that review's run.
    pub async fn plan_reply(
        &self,
        stored: StoredReview,
        reply: ReplyRequest<'_>,
    ) -> anyhow::Result<Plan> {
        reply.check(&stored)?;
        let ReplyRequest { finding, message, mut models, mut options, origin, workspace } = reply;
        let mut masked = Notes::default();
        let message = masked.admit_text("the reply", message.trim());
        let mut reply = AuthorReply::new(stored.result.clone(), finding, message)?;

        let request = stored.request();
        let mut hosted = &[][..];
        if models.is_empty() {
            models = request.models.iter().map(|seat| model_of(seat).to_owned()).collect();
            hosted = &request.hosted;
        }
        ensure!(
            hosted.is_empty() || matches!(origin, ReviewOrigin::Editor { .. }),
            "An editor's subagents sat on that review's panel. Reply from the editor, or name \
             another panel with --models."
        );
        let panel = self.panel_of(&models, |name| hosted.iter().any(|seat| seat == name))?;

        let defaults = &self.registry.choices.defaults;
        let exclude = [&request.exclude[..], &defaults.exclude].concat();
        let patterns = PathPatterns { paths: request.paths.clone(), exclude };
        let is_deep = request.deep.or(defaults.deep) != Some(false);
        let admission = AdmissionRequest {
            source: stored.source()?,
            patterns: patterns.clone(),
            trusted_patterns: patterns,
            // Only the part with the finding is sent.
            limit: SizeLimit::new(Some(limits::INPUT_BYTES / KB), "max_diff_kb"),
            is_deep,
            record: request.clone(),
            may_be_empty: true,
            ..self.default_admission()
        };
        let admitted = admission.admit(workspace).await?;

        let mut spec = admitted.spec;
        reply.is_outdated =
            spec.change.target != Target::Given && !reply.review.basis.is_of(&spec.change);
        let usual = Gate::default();
        spec.gate = Gate {
            fail_on: request.fail_on.unwrap_or(usual.fail_on),
            min_agreement: request.min_agreement.unwrap_or(usual.min_agreement),
            examine: review::Examine::All,
        };
        spec.lookup_rounds =
            if is_deep && spec.question.view.is_some() { LOOKUP_ROUNDS } else { 0 };
        spec.name = Some(reply.review.subject.question.clone());
        let current_branch = spec.request.take().and_then(|current| current.branch);
        spec.request = Some(review::RecordedRequest {
            branch: request.branch.clone().or(current_branch),
            ..request
        });
        spec.reply = Some(reply);
        spec.title = stored.claims.title;
        spec.description = stored.claims.description;
        spec.issues = stored.claims.issues;

        options.earlier = stored.session.as_deref();
        options.save |= self.has_chosen_to_keep(&admitted.folder);
        let plan =
            self.plan(spec, panel.seats(roster::reviewer), options).with_origin(json!(origin));
        let plan = plan.with_notes(admitted.notes.into_iter().chain(masked.into_lines()));
        Ok(plan.continuing(stored.session.as_ref().map(|session| session.run.id.clone())))
    }
}
