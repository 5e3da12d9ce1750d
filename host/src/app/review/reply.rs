//! From an author's reply to the plan of a run that puts it to the panel.

use anyhow::{Context, ensure};
use brainstorm_core::change::{Change, Target};
use brainstorm_core::flow::review::{self, AuthorReply, Gate, LOOKUP_ROUNDS, ReviewResult};
use brainstorm_core::{Admitted, model_of};
use brainstorm_project::{Notes, Reviewed, Revisions, SizeLimit, Workspace};
use serde_json::json;

use super::Patterns;
use super::admission::Request;
use super::source::Source;
use crate::app::{App, Plan, PlanOptions};
use crate::engine::Session;
use crate::limits::{self, KB};
use crate::results::{self, ReviewOrigin};
use crate::roster;

/// It goes to every model whole, beside the change.
const LONGEST_MESSAGE: usize = 20 * KB;

/// A review that someone wants to go on from.
pub struct Kept {
    pub result: ReviewResult,
    /// None for a result in a file.
    pub session: Option<std::sync::Arc<Session>>,
    pub claims: Claims,
}

/// What the change was said to do. A finding may rest on that, and a result does not hold it.
#[derive(Default)]
pub struct Claims {
    title: Option<Admitted>,
    description: Option<Admitted>,
    issues: Option<Admitted>,
}

impl Claims {
    pub fn of(review: &review::Review) -> Self {
        let review::Spec { title, description, issues, .. } = &*review.spec;
        Self { title: title.clone(), description: description.clone(), issues: issues.clone() }
    }
}

pub struct Reply<'a> {
    pub finding: &'a str,
    pub message: &'a str,
    /// Empty for the review's own panel.
    pub models: Vec<String>,
    pub options: PlanOptions<'a>,
    pub origin: ReviewOrigin,
    /// An error where the caller may read no project.
    pub workspace: anyhow::Result<Workspace>,
}

impl Kept {
    pub(super) fn of(session: std::sync::Arc<Session>) -> anyhow::Result<Self> {
        let review = session.flow().ok();
        let review = review.with_context(|| format!("Run {} is no review.", session.run.id))?;
        let claims = Claims::of(review);
        Ok(Self { result: results::review(&session, review), session: Some(session), claims })
    }

    /// The folder that an editor named for the review.
    pub fn cwd(&self) -> Option<String> {
        match ReviewOrigin::of(&self.session.as_ref()?.run) {
            ReviewOrigin::Editor { cwd } => cwd,
            ReviewOrigin::Terminal { .. } | ReviewOrigin::PullRequest => None,
        }
    }

    /// Git gives the change again. A given diff is known only to its own run.
    fn source(&self) -> anyhow::Result<Source> {
        let review::Subject { target, base, head, .. } = &self.result.subject;
        let Some(base) = base.clone().filter(|_| *target != Target::Given) else {
            let review = self.session.as_ref().map(|it| it.flow::<review::Review>()).transpose()?;
            return Ok(Source::Kept(
                review.map_or_else(Change::default, |it| it.spec.change.clone()).into(),
            ));
        };
        let review::Request { trusted, untracked, .. } = self.request();
        Ok(Source::Git(Revisions::AsReviewed(Reviewed {
            base,
            head: head.clone(),
            is_staged: *target == Target::Staged,
            takes_untracked: untracked,
            trusted,
        })))
    }

    /// A result in the first format has no record of its request.
    fn request(&self) -> review::Request {
        let ReviewResult { request, participants, coverage, subject, .. } = &self.result;
        request.clone().unwrap_or_else(|| review::Request {
            models: participants.iter().map(|answer| answer.id.clone()).collect(),
            exclude: coverage.left_out.iter().map(|path| format!("/{path}")).collect(),
            trusted: subject.base.clone(),
            untracked: subject.target == Target::Working,
            ..review::Request::default()
        })
    }
}

impl Reply<'_> {
    /// Fails for a reply that no panel could be asked about.
    pub fn check(&self, kept: &Kept) -> anyhow::Result<()> {
        ensure!(
            self.message.len() <= LONGEST_MESSAGE,
            "The reply is over {}. Name the file and the line, and the panel will read them.",
            limits::size(LONGEST_MESSAGE)
        );
        AuthorReply::check(kept.result.finding(self.finding)?, self.message)
    }
}

impl App {
    pub async fn plan_reply(&self, kept: Kept, reply: Reply<'_>) -> anyhow::Result<Plan> {
        reply.check(&kept)?;
        let Reply { finding, message, mut models, mut options, origin, workspace } = reply;
        let mut masked = Notes::default();
        let message = masked.words("the reply", message.trim());
        let mut reply = AuthorReply::new(kept.result.clone(), finding, message)?;
        let request = kept.request();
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
        let patterns = Patterns { paths: request.paths.clone(), exclude };
        let is_deep = request.deep.or(defaults.deep) != Some(false);
        let admission = Request {
            source: kept.source()?,
            patterns: patterns.clone(),
            own_patterns: patterns,
            // Only the part with the finding is sent.
            limit: SizeLimit::new(Some(limits::INPUT_BYTES / KB), "max_diff_kb"),
            is_deep,
            record: request.clone(),
            may_be_empty: true,
            ..self.admission()
        };
        let admitted = admission.in_background(workspace).await?;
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
        spec.request = Some(review::Request {
            branch: request.branch.clone().or(spec.request.take().and_then(|it| it.branch)),
            ..request
        });
        spec.reply = Some(reply);
        Claims { title: spec.title, description: spec.description, issues: spec.issues } =
            kept.claims;

        options.earlier = kept.session.as_deref();
        options.save |= self.has_chosen_to_keep(&admitted.folder);
        let plan =
            self.plan(spec, panel.seats(roster::reviewer), options).with_origin(json!(origin));
        let plan = plan.with_notes(admitted.notes.into_iter().chain(masked.into_lines()));
        Ok(plan.continuing(kept.session.as_ref().map(|session| session.run.id.clone())))
    }
}
