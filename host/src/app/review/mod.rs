//! Plans a code review: reads the change, chooses the panel and the gate, and builds the spec.
//!
//! A re-review, a pull request and a hook differ only in the [`ReviewInputs`] that they pass. This
//! module must not know which front end calls it, or which forge a pull request is on.

mod admission;
mod config_changes;
mod keeping;
mod reply;
mod source;

use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};
use brainstorm_core::Question;
use brainstorm_core::flow::review::{
    self, Dismissal, EarlierReview, Examine, Gate, HOOK_ROUNDS, LOOKUP_ROUNDS, ReviewResult,
};
use brainstorm_project::{GatheredFiles, Notes, Revisions, SizeLimit, TooLarge, Workspace, admit};
use serde_json::{Value, json};

use self::admission::{AdmissionRequest, AdmittedChange};
pub use self::config_changes::PathPatterns;
pub use self::reply::{ChangeClaims, ReplyRequest, StoredReview};
use self::source::ChangeSource;
use super::panel::Panel;
use super::{App, Plan, PlanOptions, dry_run, requests};
use crate::config::Defaults;
use crate::results::ReviewOrigin;
use crate::text::{digest, given};
use crate::{limits, roster};

/// What a front end passes along with the request for a review.
pub struct ReviewInputs {
    pub subject: RequestedChange,
    /// The folders that the caller may read. It is an error if the caller may read no project.
    pub workspace: anyhow::Result<Workspace>,
    /// Extra files to send with the change.
    pub files: GatheredFiles,
    /// The review to continue from, which makes this one a re-review.
    pub earlier: Option<EarlierReview>,
    /// The dismissals that were made on a pull request.
    pub dismissals: Vec<Dismissal>,
    /// The text of the issues that a pull request says it closes.
    pub issues: Option<String>,
    /// If true, seats whose providers are not set up here are left out, and the review runs without
    /// them.
    pub allows_unavailable: bool,
    /// The caller's name for `max_diff_kb`, to use in an error message.
    pub limit_name: &'static str,
    /// `paths` and `exclude` as the caller typed them, if the request has them in another form.
    pub typed_patterns: Option<PathPatterns>,
    /// None unless the change is a pull request.
    pub pull_request: Option<PullRequestCommand>,
    pub origin: ReviewOrigin,
    /// True for an audition, which reviews an old commit as it was then. Today's `instructions` and
    /// the user's personal dismissals are left out, since they may tell what went wrong later.
    pub is_replay: bool,
}

/// The change that the caller wants reviewed.
pub enum RequestedChange {
    /// The text of a diff.
    Diff(String),
    /// A change from git. It holds None if the caller named no revisions.
    Git(Option<Revisions>),
}

/// How a pull request's review was asked for, so that suggested commands can repeat it. They must
/// not name its revisions, which are commit ids that a push makes stale.
pub struct PullRequestCommand {
    /// The flags that name the request, and that say what is posted to it.
    pub arguments: Vec<String>,
    /// Whether the review is posted with a signed state, from which the next one continues.
    pub signs_state: bool,
}

impl App {
    /// Plans a review. It fills in the config's defaults, reads the change from the project, masks
    /// the caller's texts, and seats the panel.
    ///
    /// A change with nothing to send gets no seats, so it needs no provider.
    pub async fn plan_review(
        &self,
        mut request: requests::ReviewRequest,
        material: ReviewInputs,
    ) -> anyhow::Result<Plan> {
        let ReviewInputs {
            subject,
            workspace,
            files,
            earlier,
            dismissals,
            issues,
            allows_unavailable,
            limit_name,
            typed_patterns: typed,
            pull_request,
            origin,
            is_replay,
        } = material;

        let defaults = &self.registry.choices.defaults;
        let trusted_patterns =
            PathPatterns { paths: request.paths.clone(), exclude: request.exclude.clone() };
        let options = flags_to_repeat(&request, typed.as_ref().unwrap_or(&trusted_patterns));
        let advice = self.fill_common(&mut request.common)?;
        request.fill_defaults(defaults, matches!(subject, RequestedChange::Git(None)));
        if is_replay {
            request.instructions = None;
        }
        let source = change_source(subject, given(&request.base))?;
        let (lookup_rounds, mut gate) = lookup_rounds_and_gate(&request, &source, defaults)?;
        let requests::ReviewRequest { common, paths, exclude, .. } = &request;

        // An error about the panel is held back. If there is nothing to review, that is the error
        // to show, even if no provider is ready.
        let mut panel = self.panel(common);
        let mut left_out = Vec::new();
        if allows_unavailable {
            panel = Panel::without_unready(panel, &mut left_out);
        } else if matches!(origin, ReviewOrigin::PullRequest) {
            panel = panel.and_then(Panel::require_one_ready);
        }
        if !left_out.is_empty()
            && let Ok(panel) = &panel
        {
            // A missing key must not be what lets a serious finding pass.
            gate.min_agreement = gate.min_agreement.min(panel.distinct_model_count().max(1));
        }

        let models = panel.as_ref().map(Panel::ids).unwrap_or_default();
        let settings = settings_hash(&request, &models, lookup_rounds, gate);
        let record = review::RecordedRequest {
            signed: pull_request.as_ref().is_some_and(|command| command.signs_state),
            arguments: pull_request.map_or_else(|| source.arguments(), |command| command.arguments),
            options,
            models,
            hosted: panel.as_ref().map(Panel::hosted_ids).unwrap_or_default(),
            fail_on: Some(gate.fail_on),
            min_agreement: Some(gate.min_agreement),
            deep: common.deep,
            ..review::RecordedRequest::default()
        };

        let has_open_findings = earlier
            .as_ref()
            .is_some_and(|earlier| earlier.findings.iter().any(|finding| finding.stands()));
        let admission = AdmissionRequest {
            source,
            patterns: PathPatterns { paths: paths.clone(), exclude: exclude.clone() },
            trusted_patterns,
            limit: SizeLimit::new(request.max_diff_kb, limit_name),
            is_deep: lookup_rounds > 0,
            settings,
            may_be_empty: has_open_findings,
            earlier,
            dismissals,
            record,
            is_local: self.recording.is_local() && !is_replay,
            ..self.default_admission()
        };
        let admitted = admission.admit(workspace).await;
        let AdmittedChange { mut spec, mut notes, folder } =
            admitted.map_err(|error| with_cost_if_too_large(error, &panel))?;

        add_callers_texts(&mut spec, &request, &issues, files, &mut notes)?;
        spec.lookup_rounds = if spec.question.view.is_some() { lookup_rounds } else { 0 };
        spec.gate = gate;

        let mut seats = Vec::new();
        if spec.needs_panel() {
            let panel = panel?;
            ensure!(
                !left_out.is_empty() || gate.min_agreement <= panel.distinct_model_count(),
                "`min_agreement` is {}, and the panel has fewer different models, so nothing could block.",
                gate.min_agreement
            );
            notes.extend(left_out);
            seats = panel.seats(roster::reviewer);
        }

        let mut options = PlanOptions::from(common);
        options.save |= self.has_chosen_to_keep(&folder);
        let plan = self.plan(spec, seats, options);
        Ok(plan.with_origin(json!(origin)).with_notes(notes.into_iter().chain(advice)))
    }

    /// Reads one commit's diff and message, masked as a deep review would send them. An audition
    /// shows them to its judge.
    pub(super) async fn admit_commit(
        &self,
        id: &str,
        workspace: Workspace,
        limit: SizeLimit,
    ) -> anyhow::Result<review::Spec> {
        let source = ChangeSource::Git(Revisions::commit(id));
        let paths = self.registry.choices.defaults.paths.clone();
        let patterns = PathPatterns { paths, ..PathPatterns::default() };
        let admission =
            AdmissionRequest { source, patterns, limit, is_deep: true, ..self.default_admission() };
        Ok(admission.admit(Ok(workspace)).await?.spec)
    }

    /// Returns an admission request with neutral values, for a caller to fill in.
    fn default_admission(&self) -> AdmissionRequest {
        AdmissionRequest {
            source: ChangeSource::CurrentWork,
            patterns: PathPatterns::default(),
            trusted_patterns: PathPatterns::default(),
            limit: SizeLimit::new(None, "max_diff_kb"),
            is_deep: false,
            settings: String::new(),
            earlier: None,
            dismissals: Vec::new(),
            config: self.config.clone(),
            record: review::RecordedRequest::default(),
            may_be_empty: false,
            is_local: self.recording.is_local(),
        }
    }

    /// Finds the review `name` in this server's memory or in the history. `last` means the latest
    /// review of the branch that `change` is on, in the caller's `folder`.
    pub async fn stored_review(
        &self,
        name: &str,
        folder: Option<PathBuf>,
        change: &Revisions,
    ) -> anyhow::Result<StoredReview> {
        StoredReview::from_session(
            self.runs.review(name, self.recording.scope_of(name, folder, change)).await?,
        )
    }

    /// Returns this project's newest saved review that holds an id which starts with `start`.
    pub async fn review_with_id(&self, start: &str) -> anyhow::Result<Option<ReviewResult>> {
        let found = self.store.review_with_id(start.to_owned(), self.recording.scope(None)).await?;
        found.map(ReviewResult::from_json).transpose()
    }
}

impl RequestedChange {
    /// Returns the revisions that tell which branch the change is on. They default to the working
    /// tree.
    pub fn revisions(&self) -> &Revisions {
        match self {
            Self::Git(Some(revisions)) => revisions,
            Self::Git(None) | Self::Diff(_) => &Revisions::Working,
        }
    }
}

/// Returns a hash of the panel and the options that decide what a review says. A re-review compares
/// it with the earlier review's, to see whether that review's reading still holds.
fn settings_hash(
    request: &requests::ReviewRequest,
    models: &[String],
    lookup_rounds: usize,
    gate: Gate,
) -> String {
    let requests::ReviewRequest { common, focus, instructions, paths, exclude, .. } = request;
    let mut models = models.to_vec();
    models.sort();
    let settings =
        json!([models, focus, instructions, lookup_rounds, gate, paths, exclude, common.files]);
    digest(&[&settings.to_string()])
}

/// Adds what the caller sent along with the change to `spec`: the request's texts and focus, the
/// `issues` and the extra `files`. Secrets in the texts are masked, and `notes` says so. Fails if
/// all of that and the diff together are too large.
fn add_callers_texts(
    spec: &mut review::Spec,
    request: &requests::ReviewRequest,
    issues: &Option<String>,
    mut files: GatheredFiles,
    notes: &mut Vec<String>,
) -> anyhow::Result<()> {
    let requests::ReviewRequest { title, description, instructions, focus, .. } = request;
    if let Some(view) = &spec.question.view {
        files.exclude(&view.exclude)?;
    }
    let texts = [title, description, issues, instructions].into_iter().flatten();
    let text_bytes: usize = texts.map(String::len).sum();
    limits::check_input(spec.sent().sent_bytes() + text_bytes + files.bytes())?;

    let mut masked = Notes::default();
    let mut mask = |name, text: &Option<String>| Some(masked.admit_text(name, text.as_ref()?));
    spec.title = mask("the title", title);
    spec.description = mask("the description", description);
    spec.issues = mask("the issues", issues);
    spec.instructions = mask("the instructions", instructions);
    notes.extend(masked.into_lines());

    spec.focus.clone_from(focus);
    spec.question = Question { view: spec.question.view.take(), ..files.question() };
    spec.file_notes = files.notes;
    Ok(())
}

/// Adds the likely cost of the review to an error that says that the diff is too large.
fn with_cost_if_too_large(error: anyhow::Error, panel: &anyhow::Result<Panel>) -> anyhow::Error {
    if let Some(TooLarge { bytes, .. }) = error.downcast_ref()
        && let Ok(panel) = panel
    {
        return anyhow!("{error} {}", dry_run::describe_diff_cost(*bytes, &panel.participants()));
    }
    error
}

/// Returns the flags and values that a later command must repeat to be the same review. Call it
/// before the defaults are filled in, since the config supplies those again.
fn flags_to_repeat(
    request: &requests::ReviewRequest,
    PathPatterns { paths, exclude }: &PathPatterns,
) -> Vec<(String, String)> {
    let requests::ReviewRequest {
        common,
        focus,
        instructions,
        fail_on,
        min_agreement,
        examine,
        ..
    } = request;
    let options = [
        ("--paths", json!(paths)),
        ("--exclude", json!(exclude)),
        ("--models", json!(common.models)),
        ("--panel", json!(common.panel)),
        ("--files", json!(common.files)),
        ("--focus", json!(focus)),
        ("--instructions", json!(instructions.as_deref().map(admit::mask))),
        ("--deep", json!(common.deep)),
        ("--examine", json!(examine)),
        ("--fail-on", json!(fail_on)),
        ("--min-agreement", json!(min_agreement)),
        ("--max-diff-kb", json!(request.max_diff_kb)),
        ("--max-cost-usd", json!(common.max_cost_usd)),
    ];
    let written = |value: Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(items) => Vec::from_iter(items.iter().filter_map(Value::as_str)).join(","),
        other => other.to_string(),
    };
    let options = options.into_iter().map(|(flag, value)| (flag.to_owned(), written(value)));
    options.filter(|(_, value)| !value.is_empty()).collect()
}

/// Combines the requested change with the `base` option. Fails if `base` comes with a diff or a
/// range.
fn change_source(subject: RequestedChange, base: Option<&str>) -> anyhow::Result<ChangeSource> {
    Ok(match (subject, base) {
        (RequestedChange::Diff(_), Some(_)) => bail!("Give a diff or `base`, not both."),
        (RequestedChange::Diff(text), None) => ChangeSource::Given(text),
        (RequestedChange::Git(Some(Revisions::Range(_))), Some(_)) => {
            bail!("Give a range or `base`, not both.")
        }
        (RequestedChange::Git(to), Some(base)) => {
            ChangeSource::Git(Revisions::Branch(base.trim().into(), to.map(Box::new)))
        }
        (RequestedChange::Git(Some(revisions)), None) => ChangeSource::Git(revisions),
        (RequestedChange::Git(None), None) => ChangeSource::CurrentWork,
    })
}

/// Returns how many rounds of lookups the reviewers get, and the gate that decides what is examined
/// and what blocks. A staged change gets a lighter review by default, since a commit hook waits for
/// it.
fn lookup_rounds_and_gate(
    request: &requests::ReviewRequest,
    source: &ChangeSource,
    defaults: &Defaults,
) -> anyhow::Result<(usize, Gate)> {
    // Lookups for a given diff read the working tree, which may be another revision.
    let is_deep = request.common.deep.unwrap_or(!matches!(source, ChangeSource::Given(_)));
    ensure!(
        is_deep || request.examine.is_none_or(|examine| examine == Examine::None),
        "`examine` needs `deep`, which lets the models look things up."
    );

    let chosen = request.examine.or(defaults.examine);
    let (rounds, examine) = match source {
        _ if !is_deep => {
            (0, chosen.filter(|examine| *examine == Examine::None).unwrap_or(Examine::Unplaced))
        }
        ChangeSource::Git(revisions) if revisions.is_staged() => {
            (HOOK_ROUNDS, chosen.unwrap_or(Examine::Blocking))
        }
        _ => (LOOKUP_ROUNDS, chosen.unwrap_or(Examine::Notable)),
    };
    let gate = Gate {
        fail_on: request.fail_on.map_or(Gate::default().fail_on, Into::into),
        min_agreement: request.min_agreement.map_or(1, Into::into),
        examine,
    };
    Ok((rounds, gate))
}
