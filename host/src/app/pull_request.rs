//! The workflow for reviewing a pull request: read its page, review it, answer comments, and
//! publish.
//!
//! "The page" is the pull request's comments and commit status on the forge. A job stores nothing
//! but what it posts there, and may be stopped at any request. So each job works out from the page
//! what is still to do: a commit to review, a comment to answer, a thread to close. This module
//! must not know any one forge's API.

mod allowed_work;
mod answering;
mod discussion;
mod history;
mod inbox;
mod issues;
mod page;
mod threads;

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use brainstorm_core::Spec;
use brainstorm_core::flow::review::{EarlierReview, ReviewResult};
use brainstorm_project::{GatheredFiles, NothingToReview, Repository, Revisions, Workspace};
use tokio_util::sync::CancellationToken;

use self::allowed_work::{AllowedWork, Initiator};
use self::discussion::Discussion;
use self::history::{PageHistory, ReviewStart};
use self::inbox::Inbox;
use self::page::Page;
use super::review::{PathPatterns, PullRequestCommand, RequestedChange, ReviewInputs};
use super::{App, Plan, requests};
use crate::comments::answer::CommandAnswer;
pub use crate::comments::marker::ReviewStage;
use crate::comments::state::{ActivityRecord, Signer};
use crate::comments::summary::Notice;
use crate::comments::{Suggestions, short_commit};
use crate::engine::Session;
use crate::forge::{self, CiJob, Forge, PullRequest, Trigger};
use crate::providers::NoProvider;
use crate::results::{self, ReviewOrigin};

/// Which pull request to review, and how.
pub struct PullRequestOptions {
    pub number: u64,
    pub request: requests::ReviewRequest,
    pub workspace: Workspace,
    /// Extra files to send with the change.
    pub files: GatheredFiles,
    /// The review to continue from, in place of the one that the summary comment holds.
    pub earlier: Option<EarlierReview>,
    /// `paths` and `exclude` as the user typed them, if `request` has them in another form.
    pub typed: Option<PathPatterns>,
    /// Whether to write to the pull request. If false, the review is only returned.
    pub posts: bool,
    /// Whether posting also sets a commit status.
    pub sets_status: bool,
    /// Whether a change with no paths counts as approved.
    pub allows_empty: bool,
}

/// The calls that the workflow makes to the front end, which is the terminal.
pub trait FrontEnd {
    /// Runs `plan` and shows its progress. Returns None after a dry run.
    async fn run(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>>;

    fn warn(&self, message: &str);
}

/// How the work on a pull request ended.
pub enum PullRequestOutcome {
    DryRun,
    /// The event that started the job calls for no review. This holds the stage of the newest
    /// commit, if the summary gives one.
    Ignored(Option<ReviewStage>),
    Reviewed {
        /// The last run: the review, or a reply to it.
        session: Arc<Session>,
        /// Whether posting worked. None if nothing was to be posted.
        posted: Option<anyhow::Result<()>>,
    },
}

/// A finished review, with everything that is posted along with it.
struct FinishedReview {
    session: Arc<Session>,
    result: ReviewResult,
    record: ActivityRecord,
    /// The panel's answers to replies in this job, each with the id of the finding that it ruled
    /// on.
    rulings: Vec<(CommandAnswer, String)>,
}

/// The work on one commit of the pull request.
struct Workflow<'a, F> {
    app: &'a App,
    options: &'a PullRequestOptions,
    front_end: &'a F,
    job: &'a CiJob,
    repository: &'a Repository,
    /// The name of the git remote that has the pull request's commits.
    remote: &'a str,
    page: Page<'a>,
    /// What the job's runs have cost so far.
    spent_usd: &'a Cell<f64>,
    /// True once the job has said on the page that the commit is being reviewed.
    has_begun: Cell<bool>,
}

impl App {
    /// Reviews a pull request, and posts the result if `options.posts` is set. If a push arrives
    /// during a write and its commits are in the clone, the newer commit is handled too.
    pub async fn review_pull_request(
        &self,
        mut options: PullRequestOptions,
        front_end: &impl FrontEnd,
    ) -> anyhow::Result<PullRequestOutcome> {
        let env = &self.config.env;
        let repository = options.workspace.at(None)?.repository(&CancellationToken::new())?;
        let (forge, remote) = forge::locate(env, &repository.remotes(), options.number)?;
        let signer = Signer::new(env, format!("{} {}", forge.address(), options.number))?;
        let job = CiJob::from_env(env);
        let common = &mut options.request.common;
        if options.posts && common.panel.is_none() {
            common.models = self.models_for_a_job(&common.models)?;
        }
        options.posts &= !common.dry_run && !common.show_prompts;

        let spent_usd = Cell::new(0.0);
        let workflow_for = |request| Workflow {
            app: self,
            options: &options,
            front_end,
            job: &job,
            repository: &repository,
            remote: &remote,
            page: Page::new(&*forge, request, signer.as_ref(), options.sets_status),
            spent_usd: &spent_usd,
            has_begun: Cell::new(false),
        };
        let request = read_request(&*forge, options.number).await;
        let workflow =
            workflow_for(request.map_err(|error| job_error(error, &job, options.number))?);
        let ending = workflow.run().await;

        // A forge has no conditional write. So a write that a push overtook may have replaced the
        // newer commit's result, which only a review can bring back.
        match workflow.page.overtaken_by().filter(|newer| has_commits(&repository, newer)) {
            Some(newer) => workflow_for(newer).run().await,
            None => ending,
        }
    }

    /// Returns the models that a CI job asks: those `named`, or else the config's, or else one for
    /// each key. A job's keys were put there for it, so none is left out as spare. An empty list
    /// means the usual default panel.
    pub fn models_for_a_job(&self, named: &[String]) -> anyhow::Result<Vec<String>> {
        if !named.is_empty() {
            return Ok(named.to_vec());
        }
        let chosen = self.registry.chosen_models()?;
        Ok(if chosen.is_empty() { self.registry.names_with_spare_keys() } else { chosen })
    }
}

/// Fetches the pull request, and checks that its base and head are full commit ids.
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

/// Returns true if the clone has both the base and the head commit of `request`.
fn has_commits(repository: &Repository, request: &PullRequest) -> bool {
    repository.has_commit(&request.base) && repository.has_commit(&request.head)
}

/// Returns the sentence that tells a fork's author how pull request `number` can get its review.
fn how_a_maintainer_starts(number: u64) -> String {
    format!(
        "A maintainer starts a review by commenting `brainstorm review`, or by running \
         `brainstorm review --pr {number} --post` in a clone."
    )
}

/// Explains an `error` whose likely cause is a job without secrets, as in a fork. Any other error
/// is returned as it is.
fn job_error(error: anyhow::Error, job: &CiJob, number: u64) -> anyhow::Error {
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

impl<F: FrontEnd> Workflow<'_, F> {
    /// Reviews and posts. An error that stops the review is also reported on the page.
    async fn run(&self) -> anyhow::Result<PullRequestOutcome> {
        let ending = self.review_and_post().await;
        let ending = ending.map_err(|error| job_error(error, self.job, self.options.number));
        if let Err(error) = &ending {
            let is_empty = self.options.allows_empty && error.is::<NothingToReview>();
            let notice =
                if is_empty { Notice::Empty } else { Notice::NotReviewed(format!("{error:#}")) };
            self.post_notice(notice).await;
        }
        for warning in self.page.warnings() {
            self.front_end.warn(&warning);
        }
        ending
    }

    /// Puts `notice` in the summary and the commit status, if this job posts. A failure is only a
    /// warning.
    async fn post_notice(&self, notice: Notice) {
        // When a comment started this job, the commit has had a job of its own. So it probably has
        // a verdict, unless this job has begun to review it again.
        let expects_verdict =
            matches!(self.job.trigger, Trigger::Comment(_)) && !self.has_begun.get();
        if self.options.posts
            && let Err(failure) = self.page.give_notice(&notice, expects_verdict).await
        {
            self.front_end.warn(&format!("The summary could not be updated: {failure}."));
        }
    }

    /// Reads the page, checks that this job may spend money, runs the review, answers the pending
    /// comments, and publishes the result.
    async fn review_and_post(&self) -> anyhow::Result<PullRequestOutcome> {
        let Self { options, page, .. } = self;
        let (discussion, inbox) = self.read_page().await?;
        let stage = discussion.stage(page.revision());
        let allowed_work = self.allowed_work(stage, &inbox).await?;
        if allowed_work == AllowedWork::Nothing {
            return Ok(PullRequestOutcome::Ignored(stage));
        }
        ensure!(
            allowed_work != AllowedWork::AwaitMaintainer,
            "This pull request comes from a fork, so it is not reviewed until a maintainer asks. {}",
            how_a_maintainer_starts(options.number)
        );

        let memory = page.history(&discussion);
        let plan = self.plan(memory.start(options.earlier.clone()), &inbox).await?;
        if matches!(plan.spec(), Spec::Review(spec) if spec.needs_panel()) {
            if allowed_work == AllowedWork::WithoutReviewing {
                return Ok(PullRequestOutcome::Ignored(stage));
            }
            self.has_begun.set(true);
            self.post_notice(Notice::Reviewing).await;
        }
        if options.posts && self.is_strangers_fork().await? {
            self.acknowledge_review_commands(&inbox).await;
        }

        let Some(session) = self.run_plan(plan).await? else {
            return Ok(PullRequestOutcome::DryRun);
        };
        if !options.posts || !session.is_done {
            self.post_notice(Notice::NotReviewed("The job was stopped. Run it again.".into()))
                .await;
            return Ok(PullRequestOutcome::Reviewed { session, posted: None });
        }

        let mut reviewed = self.finish(session, memory.record(), &discussion, &inbox).await?;
        match self.merge_with_other_job(&reviewed, &memory).await {
            Ok(merged) => reviewed = merged.unwrap_or(reviewed),
            Err(error) => return Ok(self.end_unposted(reviewed, error).await),
        }

        let read_file = |path: &str| self.repository.bytes_at(&page.request.head, path);
        let suggestions = Suggestions { tag: page.forge.suggestion_tag(), read_file: &read_file };
        let posted = page.publish(&reviewed.result, &reviewed.record, &suggestions).await;
        Ok(PullRequestOutcome::Reviewed {
            session: reviewed.session,
            posted: Some(posted.map_err(Into::into)),
        })
    }

    /// Reports that a finished review was not posted, since the check for another job's result
    /// failed with `error`. The review is still returned.
    async fn end_unposted(
        &self,
        reviewed: FinishedReview,
        error: anyhow::Error,
    ) -> PullRequestOutcome {
        self.post_notice(Notice::NotReviewed(format!("The review could not be posted: {error:#}")))
            .await;
        PullRequestOutcome::Reviewed { session: reviewed.session, posted: Some(Err(error)) }
    }

    /// Returns true if the pull request comes from a fork, and its author has no write access.
    async fn is_strangers_fork(&self) -> forge::Result<bool> {
        let request = &self.page.request;
        Ok(request.is_from_fork && !self.page.may_write(&request.author).await?)
    }

    /// Answers each pending `brainstorm review` comment before any model is paid. A push in the
    /// meantime then can't use the same comment as its permission.
    async fn acknowledge_review_commands(&self, inbox: &Inbox) {
        let commit = short_commit(&self.page.request.head);
        let text = format!(
            "Reviewing {commit}. The summary comment shows the progress. A later push needs a new \
             comment."
        );
        if let Err(failure) = self.page.answer_requests_for_review(inbox, &text).await {
            self.front_end.warn(&format!("A request for review could not be answered: {failure}."));
        }
    }

    /// Decides what this job may do, from who started it, the newest commit's `stage` and the
    /// pending commands.
    async fn allowed_work(
        &self,
        stage: Option<ReviewStage>,
        inbox: &Inbox,
    ) -> forge::Result<AllowedWork> {
        let Self { page, job, .. } = self;
        let starter = match &job.trigger {
            Trigger::Person => Initiator::Person,
            Trigger::Automatic => Initiator::Event,
            Trigger::Comment(_) if !self.options.posts => Initiator::Event,
            Trigger::Comment(Some(user)) if page.may_write(user).await? => {
                Initiator::WritersComment
            }
            // The job does not say whose comment it was, but a writer's comment awaits its answer.
            Trigger::Comment(None) if !inbox.pending.is_empty() => Initiator::WritersComment,
            Trigger::Comment(_) => Initiator::StrangersComment,
        };
        let pending = Vec::from_iter(inbox.pending.iter().map(|message| &message.command));
        Ok(AllowedWork::decide(starter, self.is_strangers_fork().await?, stage, &pending))
    }

    /// Returns what is left of the cost cap, which is for the whole job. None if there is no cap.
    /// Fails if the cap is used up.
    fn cap_left(&self) -> anyhow::Result<Option<f64>> {
        let cap = self.options.request.common.max_cost_usd;
        let cap = cap.or(self.app.registry.choices.defaults.max_cost_usd);
        let spent = self.spent_usd.get();
        ensure!(cap.is_none_or(|cap| spent == 0.0 || spent < cap), "The job's cost cap is used up");
        Ok(cap.map(|cap| cap - spent))
    }

    /// Has the front end run `plan`, and adds the cost to the job's spending. Returns None after a
    /// dry run.
    async fn run_plan(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>> {
        let session = self.front_end.run(plan).await?;
        let cost = session.as_ref().and_then(|session| session.spending().usd);
        self.spent_usd.update(|spent| spent + cost.unwrap_or_default());
        Ok(session)
    }

    /// Fetches the comments, and picks out the commands of people with write access.
    async fn read_page(&self) -> anyhow::Result<(Discussion, Inbox)> {
        let why = "Can't read the pull request's comments, which hold its open blocking findings";
        let discussion = self.page.discussion().await.context(why)?;
        let inbox = Inbox::collect(&discussion, &self.page).await;
        Ok((discussion, inbox.context("Can't check who has write access")?))
    }

    /// Plans the review of the pull request's commits, continuing from `start` and with the
    /// dismissals in `inbox`. Fails if the clone lacks the commits.
    async fn plan(&self, start: ReviewStart, inbox: &Inbox) -> anyhow::Result<Plan> {
        let Self { options, page, remote, .. } = self;
        let PullRequest { title, description, base, head, .. } = &page.request;
        ensure!(
            has_commits(self.repository, &page.request),
            "This clone lacks the commits of pull request {}. Run `git fetch {remote} {base} {}`. In CI, check out with full history.",
            options.number,
            page.forge.head_ref()
        );

        let mut request = options.request.clone();
        // A used-up cap still allows a run that asks nobody.
        request.common.max_cost_usd = self.cap_left().unwrap_or(Some(0.0));
        request.title.get_or_insert_with(|| title.clone());
        request.description.get_or_insert_with(|| description.clone());

        let mut arguments = vec!["--pr".to_owned(), options.number.to_string()];
        if options.posts {
            arguments.push("--post".into());
        }
        if options.posts && !options.sets_status {
            arguments.push("--no-status".into());
        }
        let signs_state = options.posts && self.page.signs_state();

        let mut notes = Vec::from_iter(start.note);
        let material = ReviewInputs {
            subject: RequestedChange::Git(Some(Revisions::Range(format!("{base}...{head}")))),
            workspace: Ok(options.workspace.clone()),
            files: options.files.clone(),
            earlier: start.earlier,
            dismissals: inbox.dismissals.clone(),
            issues: issues::closed_by(&page.request, page.forge, &mut notes).await,
            allows_unavailable: false,
            limit_name: "--max-diff-kb",
            typed_patterns: options.typed.clone(),
            pull_request: Some(PullRequestCommand { arguments, signs_state }),
            origin: ReviewOrigin::PullRequest,
            is_replay: false,
        };
        Ok(self.app.plan_review(request, material).await?.with_notes(notes))
    }

    /// Adds a finished review to `record`, and works out an answer to each pending comment.
    async fn finish(
        &self,
        session: Arc<Session>,
        mut record: ActivityRecord,
        discussion: &Discussion,
        inbox: &Inbox,
    ) -> anyhow::Result<FinishedReview> {
        let result = results::review(&session, session.flow()?);
        history::add_review(&mut record, &result);
        let mut reviewed = FinishedReview { session, result, record, rulings: Vec::new() };
        self.prepare_answers(discussion, &inbox.pending, &mut reviewed).await;
        Ok(reviewed)
    }

    /// Merges in what another job posted while the models worked, by running a re-review from both
    /// results. Otherwise our summary would erase that job's blockers, or the panel's answers to
    /// it.
    ///
    /// Returns None if no other job added anything, or if the pull request has been pushed to
    /// since.
    async fn merge_with_other_job(
        &self,
        ours: &FinishedReview,
        at_start: &PageHistory,
    ) -> anyhow::Result<Option<FinishedReview>> {
        let now = self.page.history(&self.page.discussion().await?);
        let Some((start, record)) = now.merged_with(ours, at_start) else { return Ok(None) };
        if self.page.newer_request().await?.is_some() {
            return Ok(None);
        }
        let (discussion, inbox) = self.read_page().await?;
        let session = self.run_plan(self.plan(start, &inbox).await?).await?;
        let session = session.filter(|session| session.is_done).context("The job was stopped")?;
        self.finish(session, record, &discussion, &inbox).await.map(Some)
    }
}
