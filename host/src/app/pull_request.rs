//! The review of a pull request, from reading its page to leaving that page true.
//!
//! A run keeps nothing but what it posts, and may stop at any request. So each run works out from
//! the page what is still to do: a commit to review, a comment to answer, a thread to close.

mod answering;
mod discussion;
mod inbox;
mod issues;
mod mandate;
mod memory;
mod page;
mod threads;

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use brainstorm_core::Spec;
use brainstorm_core::flow::review::{Earlier, ReviewResult};
use brainstorm_project::{Gathered, NothingToReview, Repository, Revisions, Workspace};
use tokio_util::sync::CancellationToken;

use self::discussion::Discussion;
use self::inbox::Inbox;
use self::mandate::{Mandate, Starter};
use self::memory::{Memory, Start};
use self::page::Page;
use super::review::{Material, Patterns, Subject};
use super::{App, Plan, requests};
use crate::comments::answer::Answer;
pub use crate::comments::marker::Stage;
use crate::comments::state::{Record, Signer};
use crate::comments::summary::Notice;
use crate::comments::{Suggestions, short_commit};
use crate::engine::Session;
use crate::forge::{self, Forge, Job, PullRequest, Trigger};
use crate::providers::NoProvider;
use crate::results::{self, ReviewOrigin};

/// What a caller asks for.
pub struct Order {
    pub number: u64,
    pub request: requests::Review,
    pub workspace: Workspace,
    pub files: Gathered,
    /// The review to go on from, in place of the one that the summary holds.
    pub earlier: Option<Earlier>,
    pub typed: Option<Patterns>,
    pub posts: bool,
    pub sets_status: bool,
    /// A change with no paths passes.
    pub allows_empty: bool,
}

/// What the workflow needs of the terminal.
pub trait Face {
    /// None after a dry run.
    async fn run(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>>;

    fn warn(&self, message: &str);
}

pub enum Ending {
    DryRun,
    /// The comment that started the job asks for nothing. It holds the stage of the newest commit.
    Ignored(Option<Stage>),
    Reviewed {
        /// The last run: the review, or a reply to it.
        session: Arc<Session>,
        /// None if nothing was to be posted.
        posted: Option<anyhow::Result<()>>,
    },
}

/// A finished review, with all that goes on the page beside it.
struct Reviewed {
    session: Arc<Session>,
    result: ReviewResult,
    record: Record,
    /// Each answer that the panel gave in this job, with the id of the finding that it ruled on.
    rulings: Vec<(Answer, String)>,
}

/// The work on one commit of the request.
struct Workflow<'a, F> {
    app: &'a App,
    order: &'a Order,
    face: &'a F,
    job: &'a Job,
    repository: &'a Repository,
    /// The name of the remote that has the request's commits.
    remote: &'a str,
    page: Page<'a>,
    /// What the job's runs have cost so far.
    spent_usd: &'a Cell<f64>,
    /// It has said on the page that the commit is being reviewed.
    has_begun: Cell<bool>,
}

impl App {
    pub async fn review_pull_request(
        &self,
        mut order: Order,
        face: &impl Face,
    ) -> anyhow::Result<Ending> {
        let env = &self.config.env;
        let repository = order.workspace.at(None)?.repository(&CancellationToken::new())?;
        let (forge, remote) = forge::locate(env, &repository.remotes(), order.number)?;
        let signer = Signer::new(env, format!("{} {}", forge.address(), order.number))?;
        let job = Job::of(env);
        let common = &mut order.request.common;
        if order.posts && common.panel.is_none() {
            common.models = self.models_for_a_job(&common.models)?;
        }
        order.posts &= !common.dry_run && !common.show_prompts;

        let spent_usd = Cell::new(0.0);
        let on = |request| Workflow {
            app: self,
            order: &order,
            face,
            job: &job,
            repository: &repository,
            remote: &remote,
            page: Page::new(&*forge, request, signer.as_ref(), order.sets_status),
            spent_usd: &spent_usd,
            has_begun: Cell::new(false),
        };
        let request = read_request(&*forge, order.number).await;
        let workflow = on(request.map_err(|error| job_error(error, &job, order.number))?);
        let ending = workflow.run().await;
        // A forge can't make a write depend on what is there. So a write that a push overtook may
        // have replaced the newer commit's result, which only a review can bring back.
        match workflow.page.overtaken_by().filter(|newer| has_commits(&repository, newer)) {
            Some(newer) => on(newer).run().await,
            None => ending,
        }
    }

    /// The models that a CI job asks: those `named`, the config's, or one for each key. A job's keys
    /// were put there for it, so none is left out as spare. Empty for the usual default panel.
    pub fn models_for_a_job(&self, named: &[String]) -> anyhow::Result<Vec<String>> {
        if !named.is_empty() {
            return Ok(named.to_vec());
        }
        let chosen = self.registry.chosen_models()?;
        Ok(if chosen.is_empty() { self.registry.names_with_spare_keys() } else { chosen })
    }
}

async fn read_request(forge: &dyn Forge, number: u64) -> anyhow::Result<PullRequest> {
    let request = forge.pull_request().await;
    let request = request.with_context(|| format!("Can't read pull request {number}"))?;
    let is_id = |id: &str| id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    ensure!(
        is_id(&request.base) && is_id(&request.head),
        "The forge names no commits for pull request {number}."
    );
    Ok(request)
}

fn has_commits(repository: &Repository, request: &PullRequest) -> bool {
    repository.has_commit(&request.base) && repository.has_commit(&request.head)
}

fn how_a_maintainer_starts(number: u64) -> String {
    format!(
        "A maintainer starts a review by commenting `brainstorm review`, or by running \
         `brainstorm review --pr {number} --post` in a clone."
    )
}

/// Adds what a job without secrets means, where that is the likely cause of `error`.
fn job_error(error: anyhow::Error, job: &Job, number: u64) -> anyhow::Error {
    if job.runs_in_fork {
        return anyhow!(
            "This merge request was not reviewed, since a fork's pipeline has none of the project's \
             secrets. A maintainer starts a review by running a pipeline on the default branch with \
             BRAINSTORM_MR={number}, or `brainstorm review --pr {number} --post` in a clone. ({error:#})"
        );
    }
    if error.is::<NoProvider>() {
        return anyhow!(
            "This pull request was not reviewed, since the job has no provider's key. A job for a \
             fork or for Dependabot gets no secrets. {} ({error:#})",
            how_a_maintainer_starts(number)
        );
    }
    error
}

impl<F: Face> Workflow<'_, F> {
    /// Whatever stops the review, the page says so.
    async fn run(&self) -> anyhow::Result<Ending> {
        let ending = self.review_and_post().await;
        let ending = ending.map_err(|error| job_error(error, self.job, self.order.number));
        if let Err(error) = &ending {
            let is_empty = self.order.allows_empty && error.is::<NothingToReview>();
            self.report(if is_empty {
                Notice::Empty
            } else {
                Notice::NotReviewed(format!("{error:#}"))
            })
            .await;
        }
        for warning in self.page.warnings() {
            self.face.warn(&warning);
        }
        ending
    }

    async fn report(&self, notice: Notice) {
        // A comment is on a commit that has had its own job, unless this job has begun it anew.
        let expects_verdict =
            matches!(self.job.trigger, Trigger::Comment(_)) && !self.has_begun.get();
        if self.order.posts
            && let Err(failure) = self.page.give_notice(&notice, expects_verdict).await
        {
            self.face.warn(&format!("The summary could not be updated: {failure}."));
        }
    }

    async fn review_and_post(&self) -> anyhow::Result<Ending> {
        let Self { order, page, .. } = self;
        let (discussion, inbox) = self.read().await?;
        let stage = discussion.stage(page.revision());
        let mandate = self.mandate(stage, &inbox).await?;
        if mandate == Mandate::Nothing {
            return Ok(Ending::Ignored(stage));
        }
        ensure!(
            mandate != Mandate::AwaitMaintainer,
            "This pull request comes from a fork, so it is not reviewed until a maintainer asks. {}",
            how_a_maintainer_starts(order.number)
        );
        let memory = page.memory(&discussion);
        let plan = self.plan(memory.start(order.earlier.clone()), &inbox).await?;
        if matches!(plan.spec(), Spec::Review(spec) if spec.needs_panel()) {
            if mandate == Mandate::WithoutReviewing {
                return Ok(Ending::Ignored(stage));
            }
            self.has_begun.set(true);
            self.report(Notice::Reviewing).await;
        }
        if order.posts && self.is_strangers_fork().await? {
            self.take_up_request(&inbox).await;
        }
        let Some(session) = self.run_plan(plan).await? else { return Ok(Ending::DryRun) };
        if !order.posts || !session.is_done {
            self.report(Notice::NotReviewed("The job was stopped. Run it again.".into())).await;
            return Ok(Ending::Reviewed { session, posted: None });
        }
        let mut reviewed = self.finish(session, memory.record(), &inbox).await?;
        match self.merge_with_other_job(&reviewed, &memory).await {
            Ok(merged) => reviewed = merged.unwrap_or(reviewed),
            Err(error) => return Ok(self.unposted(reviewed, error).await),
        }
        let read_file = |path: &str| self.repository.bytes_at(&page.request.head, path);
        let suggestions = Suggestions { tag: page.forge.suggestion_tag(), read_file: &read_file };
        let posted = page.publish(&reviewed.result, &reviewed.record, &suggestions).await;
        Ok(Ending::Reviewed { session: reviewed.session, posted: Some(posted.map_err(Into::into)) })
    }

    /// The review stands, though the page could not be checked for another job's result.
    async fn unposted(&self, reviewed: Reviewed, error: anyhow::Error) -> Ending {
        self.report(Notice::NotReviewed(format!("The review could not be posted: {error:#}")))
            .await;
        Ending::Reviewed { session: reviewed.session, posted: Some(Err(error)) }
    }

    async fn is_strangers_fork(&self) -> forge::Result<bool> {
        let request = &self.page.request;
        Ok(request.is_from_fork && !self.page.may_write(&request.author).await?)
    }

    /// Answers `brainstorm review` before any model is paid, so that a push meanwhile can't use it again.
    async fn take_up_request(&self, inbox: &Inbox) {
        let commit = short_commit(&self.page.request.head);
        let text = format!(
            "Reviewing {commit}. The summary says how that stands. A later push needs a new comment."
        );
        if let Err(failure) = self.page.answer_requests_for_review(inbox, &text).await {
            self.face.warn(&format!("A request for review could not be answered: {failure}."));
        }
    }

    async fn mandate(&self, stage: Option<Stage>, inbox: &Inbox) -> forge::Result<Mandate> {
        let Self { page, job, .. } = self;
        let starter = match &job.trigger {
            Trigger::Person => Starter::Person,
            Trigger::Automatic => Starter::Event,
            Trigger::Comment(_) if !self.order.posts => Starter::Event,
            Trigger::Comment(Some(user)) if page.may_write(user).await? => Starter::WritersComment,
            // The job does not say whose comment it was, and a writer's awaits its answer.
            Trigger::Comment(None) if !inbox.pending.is_empty() => Starter::WritersComment,
            Trigger::Comment(_) => Starter::StrangersComment,
        };
        let pending = Vec::from_iter(inbox.pending.iter().map(|message| &message.command));
        Ok(Mandate::of(starter, self.is_strangers_fork().await?, stage, &pending))
    }

    /// What is left of the cost cap, which is for the whole job.
    fn cap_left(&self) -> anyhow::Result<Option<f64>> {
        let cap = self.order.request.common.max_cost_usd;
        let cap = cap.or(self.app.registry.choices.defaults.max_cost_usd);
        let spent = self.spent_usd.get();
        ensure!(cap.is_none_or(|cap| spent == 0.0 || spent < cap), "The job's cost cap is used up");
        Ok(cap.map(|cap| cap - spent))
    }

    async fn run_plan(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>> {
        let session = self.face.run(plan).await?;
        let cost = session.as_ref().and_then(|session| session.spending().usd);
        self.spent_usd.update(|spent| spent + cost.unwrap_or_default());
        Ok(session)
    }

    async fn read(&self) -> anyhow::Result<(Discussion, Inbox)> {
        let why = "Its comments can't be read, so its open blockers are not known";
        let discussion = self.page.discussion().await.context(why)?;
        let inbox = Inbox::of(&discussion, &self.page).await;
        Ok((discussion, inbox.context("Can't check who has write access")?))
    }

    async fn plan(&self, start: Start, inbox: &Inbox) -> anyhow::Result<Plan> {
        let Self { order, page, remote, .. } = self;
        let PullRequest { title, description, base, head, .. } = &page.request;
        ensure!(
            has_commits(self.repository, &page.request),
            "This clone lacks the commits of pull request {}. Run `git fetch {remote} {base} {}`. In CI, check out with full history.",
            order.number,
            page.forge.head_ref()
        );
        let mut request = order.request.clone();
        // A used-up cap still allows a run that asks nobody.
        request.common.max_cost_usd = self.cap_left().unwrap_or(Some(0.0));
        request.title.get_or_insert_with(|| title.clone());
        request.description.get_or_insert_with(|| description.clone());
        let mut notes = Vec::from_iter(start.note);
        let material = Material {
            subject: Subject::Git(Some(Revisions::Range(format!("{base}...{head}")))),
            workspace: Ok(order.workspace.clone()),
            files: order.files.clone(),
            earlier: start.earlier,
            dismissals: inbox.dismissals.clone(),
            issues: issues::closed_by(&page.request, page.forge, &mut notes).await,
            allows_unavailable: false,
            limit_name: "--max-diff-kb",
            typed: order.typed.clone(),
            origin: ReviewOrigin::PullRequest,
            is_replay: false,
        };
        Ok(self.app.plan_review(request, material).await?.with_notes(notes))
    }

    /// Adds the review to the record, and works out an answer to each comment that awaits one.
    async fn finish(
        &self,
        session: Arc<Session>,
        mut record: Record,
        inbox: &Inbox,
    ) -> anyhow::Result<Reviewed> {
        let result = results::review(&session, session.flow()?);
        memory::add_review(&mut record, &result);
        let mut reviewed = Reviewed { session, result, record, rulings: Vec::new() };
        self.answer(&inbox.pending, &mut reviewed).await;
        Ok(reviewed)
    }

    /// Another job may have posted while the models worked. Writing over it must not lose its
    /// blockers, or what the panel told it. None if there was no such job.
    async fn merge_with_other_job(
        &self,
        ours: &Reviewed,
        at_start: &Memory,
    ) -> anyhow::Result<Option<Reviewed>> {
        let now = self.page.memory(&self.page.discussion().await?);
        let Some((start, record)) = now.merged_with(ours, at_start) else { return Ok(None) };
        if self.page.newer_request().await?.is_some() {
            return Ok(None);
        }
        let (_, inbox) = self.read().await?;
        let session = self.run_plan(self.plan(start, &inbox).await?).await?;
        let session = session.filter(|session| session.is_done).context("The job was stopped")?;
        self.finish(session, record, &inbox).await.map(Some)
    }
}
