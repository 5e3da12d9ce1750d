//! From a request to the plan of a review.
//!
//! A re-review, a pull request and a hook differ only in the [`Material`] that they hand over.

mod admission;
mod config_changes;
mod keeping;
mod reply;
mod source;

use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};
use brainstorm_core::Question;
use brainstorm_core::flow::review::{
    self, Dismissal, Earlier, Examine, Gate, HOOK_ROUNDS, LOOKUP_ROUNDS, ReviewResult,
};
use brainstorm_project::{Gathered, Notes, Revisions, SizeLimit, TooLarge, Workspace, admit};
use serde_json::{Value, json};

use self::admission::{Admitted, Request};
pub use self::config_changes::Patterns;
pub use self::reply::{Claims, Kept, Reply};
use self::source::Source;
use super::panel::Panel;
use super::{App, Plan, PlanOptions, rehearsal, requests};
use crate::config::Defaults;
use crate::results::ReviewOrigin;
use crate::text::{digest, given};
use crate::{limits, roster};

/// What a face hands over beside the request.
pub struct Material {
    pub subject: Subject,
    /// An error where the caller may read no project.
    pub workspace: anyhow::Result<Workspace>,
    pub files: Gathered,
    pub earlier: Option<Earlier>,
    /// Those that were made on a pull request.
    pub dismissals: Vec<Dismissal>,
    /// The text of the issues that a pull request says it closes.
    pub issues: Option<String>,
    /// Seats whose providers are not set up here are left out, so that the review goes on without them.
    pub allows_unavailable: bool,
    /// What the caller knows `max_diff_kb` as.
    pub limit_name: &'static str,
    /// `paths` and `exclude` as the caller wrote them, where the request has them in another form.
    pub typed: Option<Patterns>,
    pub origin: ReviewOrigin,
    /// An old commit is reviewed as it was then. Today's `instructions` and the user's own dismissals
    /// are left out, since they may tell what went wrong later.
    pub is_replay: bool,
}

pub enum Subject {
    Diff(String),
    /// None where the caller named no revisions.
    Git(Option<Revisions>),
}

impl App {
    pub async fn plan_review(
        &self,
        mut request: requests::Review,
        material: Material,
    ) -> anyhow::Result<Plan> {
        let Material {
            subject,
            workspace,
            mut files,
            earlier,
            dismissals,
            issues,
            allows_unavailable,
            limit_name,
            typed,
            origin,
            is_replay,
        } = material;
        let defaults = &self.registry.choices.defaults;
        let own_patterns =
            Patterns { paths: request.paths.clone(), exclude: request.exclude.clone() };
        let options = own_options(&request, typed.as_ref().unwrap_or(&own_patterns));
        let advice = self.fill(&mut request.common)?;
        request.fill(defaults, matches!(subject, Subject::Git(None)));
        request.instructions.take_if(|_| is_replay);
        let source = source(subject, given(&request.base))?;
        let (lookup_rounds, mut gate) = depth(&request, &source, defaults)?;
        let requests::Review { common, focus, instructions, paths, exclude, .. } = &request;

        // With nothing to review, that is the error, though no provider is ready either.
        let mut panel = self.panel(common);
        let mut left_out = Vec::new();
        if allows_unavailable {
            panel = Panel::less_those_not_ready(panel, &mut left_out);
        } else if matches!(origin, ReviewOrigin::PullRequest) {
            panel = panel.and_then(Panel::if_any_is_ready);
        }
        let models = panel.as_ref().map(Panel::ids).unwrap_or_default();
        if let Some(panel) = panel.as_ref().ok().filter(|_| !left_out.is_empty()) {
            // A missing key must not be what lets a serious finding pass.
            gate.min_agreement = gate.min_agreement.min(panel.models().max(1));
        }
        let mut ids = models.clone();
        ids.sort();
        let settings =
            json!([ids, focus, instructions, lookup_rounds, gate, paths, exclude, common.files]);
        let record = review::Request {
            arguments: source.arguments(),
            options,
            models,
            hosted: panel.as_ref().map(Panel::hosted_ids).unwrap_or_default(),
            fail_on: Some(gate.fail_on),
            min_agreement: Some(gate.min_agreement),
            deep: common.deep,
            ..review::Request::default()
        };
        let admission = Request {
            source,
            patterns: Patterns { paths: paths.clone(), exclude: exclude.clone() },
            own_patterns,
            limit: SizeLimit::new(request.max_diff_kb, limit_name),
            is_deep: lookup_rounds > 0,
            settings: digest(&[&settings.to_string()]),
            may_be_empty: earlier
                .as_ref()
                .is_some_and(|it| it.findings.iter().any(|it| it.stands())),
            earlier,
            dismissals,
            record,
            is_local: self.recording.is_local() && !is_replay,
            ..self.admission()
        };
        let admitted = admission.in_background(workspace).await;
        let Admitted { mut spec, mut notes, folder } =
            admitted.map_err(|error| match (error.downcast_ref(), &panel) {
                (Some(TooLarge { bytes, .. }), Ok(panel)) => {
                    anyhow!("{error} {}", rehearsal::of_diff(*bytes, &panel.participants()))
                }
                _ => error,
            })?;

        if let Some(view) = &spec.question.view {
            files.exclude(&view.exclude)?;
        }
        let words =
            [&request.title, &request.description, &issues, instructions].into_iter().flatten();
        let sent_bytes = spec.sent().sent_bytes();
        limits::check_input(sent_bytes + words.map(String::len).sum::<usize>() + files.bytes())?;
        let view = spec.question.view.take();
        let mut masked = Notes::default();
        let mut admitted = |name, text: &Option<String>| Some(masked.words(name, text.as_ref()?));
        let spec = review::Spec {
            title: admitted("the title", &request.title),
            description: admitted("the description", &request.description),
            issues: admitted("the issues", &issues),
            instructions: admitted("the instructions", instructions),
            focus: focus.clone(),
            lookup_rounds: if view.is_some() { lookup_rounds } else { 0 },
            question: Question { view, ..files.question() },
            file_notes: files.notes,
            gate,
            ..spec
        };
        notes.extend(masked.into_lines());
        let panel = if spec.needs_panel() { panel? } else { Panel::default() };
        if spec.needs_panel() {
            notes.extend(left_out.iter().cloned());
        }
        ensure!(
            !spec.needs_panel() || !left_out.is_empty() || gate.min_agreement <= panel.models(),
            "`min_agreement` is {}, and the panel has fewer different models, so nothing could block.",
            gate.min_agreement
        );
        let mut options = PlanOptions::from(common);
        options.save |= self.has_chosen_to_keep(&folder);
        let plan = self.plan(spec, panel.seats(roster::reviewer), options);
        Ok(plan.with_origin(json!(origin)).with_notes(notes.into_iter().chain(advice)))
    }

    /// One commit's diff and message, as a deep review of it would send them.
    pub(super) async fn admit_commit(
        &self,
        id: &str,
        workspace: Workspace,
        limit: SizeLimit,
    ) -> anyhow::Result<review::Spec> {
        let source = Source::Git(Revisions::commit(id));
        let paths = self.registry.choices.defaults.paths.clone();
        let patterns = Patterns { paths, ..Patterns::default() };
        let admission = Request { source, patterns, limit, is_deep: true, ..self.admission() };
        Ok(admission.in_background(Ok(workspace)).await?.spec)
    }

    /// An admission of nothing in particular, for a caller to fill in.
    fn admission(&self) -> Request {
        Request {
            source: Source::Here,
            patterns: Patterns::default(),
            own_patterns: Patterns::default(),
            limit: SizeLimit::new(None, "max_diff_kb"),
            is_deep: false,
            settings: String::new(),
            earlier: None,
            dismissals: Vec::new(),
            config: self.config.clone(),
            record: review::Request::default(),
            may_be_empty: false,
            is_local: self.recording.is_local(),
        }
    }

    /// A review from this server's memory or from the history. `last` is that of the branch that
    /// `change` is on, in the caller's `folder`.
    pub async fn kept_review(
        &self,
        name: &str,
        folder: Option<PathBuf>,
        change: &Revisions,
    ) -> anyhow::Result<Kept> {
        Kept::of(self.runs.review(name, self.recording.scope_of(name, folder, change)).await?)
    }

    /// This project's newest saved review that has an id which starts with `start`.
    pub async fn review_with_id(&self, start: &str) -> anyhow::Result<Option<ReviewResult>> {
        let found = self.store.review_with_id(start.to_owned(), self.recording.scope(None)).await?;
        found.map(ReviewResult::from_json).transpose()
    }
}

impl Subject {
    /// The revisions that say which branch it is on.
    pub fn revisions(&self) -> &Revisions {
        match self {
            Self::Git(Some(revisions)) => revisions,
            Self::Git(None) | Self::Diff(_) => &Revisions::Working,
        }
    }
}

/// What a command must repeat in order to be the same review. The config supplies the rest again.
fn own_options(
    request: &requests::Review,
    Patterns { paths, exclude }: &Patterns,
) -> Vec<(String, String)> {
    let requests::Review { common, focus, instructions, fail_on, min_agreement, examine, .. } =
        request;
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

fn source(subject: Subject, base: Option<&str>) -> anyhow::Result<Source> {
    Ok(match (subject, base) {
        (Subject::Diff(_), Some(_)) => bail!("Give a diff or `base`, not both."),
        (Subject::Diff(text), None) => Source::Given(text),
        (Subject::Git(Some(Revisions::Range(_))), Some(_)) => {
            bail!("Give a range or `base`, not both.")
        }
        (Subject::Git(to), Some(base)) => {
            Source::Git(Revisions::Branch(base.trim().into(), to.map(Box::new)))
        }
        (Subject::Git(Some(revisions)), None) => Source::Git(revisions),
        (Subject::Git(None), None) => Source::Here,
    })
}

/// How many rounds of lookups the reviewers get, and what is examined.
fn depth(
    request: &requests::Review,
    source: &Source,
    defaults: &Defaults,
) -> anyhow::Result<(usize, Gate)> {
    // Lookups for a given diff read the working tree, which may be another revision.
    let is_deep = request.common.deep.unwrap_or(!matches!(source, Source::Given(_)));
    ensure!(
        is_deep || request.examine.is_none_or(|examine| examine == Examine::None),
        "`examine` needs `deep`, which lets the models look things up."
    );
    let chosen = request.examine.or(defaults.examine);
    let (rounds, examine) = match source {
        _ if !is_deep => (0, chosen.filter(|it| *it == Examine::None).unwrap_or(Examine::Unplaced)),
        Source::Git(revisions) if revisions.is_staged() => {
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
