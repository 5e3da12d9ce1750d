//! From a request to the plan of a review: the change, and all that goes along with it.

use anyhow::{Context, anyhow, bail, ensure};
use brainstorm_core::change::Change;
use brainstorm_core::flow::review::{self, Dismissal, Earlier, Examine, Gate, Review, digest};
use brainstorm_core::look::Revision;
use brainstorm_core::tally::distinct_models;
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{App, Plan, rehearsal, requests, since};
use crate::text::given;
use crate::workspace::{
    self, Gathered, Repository, Revisions, Selection, SizeLimit, TooLarge, Workspace,
};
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
    /// What the caller knows `max_diff_kb` as.
    pub limit_name: &'static str,
}

pub enum Subject {
    Diff(String),
    /// None where the caller named no revisions.
    Git(Option<Revisions>),
}

/// What the request says of the gathering, which blocks.
pub(super) struct Gathering {
    pub selection: Selection,
    pub exclude: Vec<String>,
    pub limit: SizeLimit,
    pub settings: String,
    base: Option<String>,
    is_deep: bool,
}

impl App {
    pub async fn plan_review(
        &self,
        mut request: requests::Review,
        material: Material,
    ) -> anyhow::Result<Plan> {
        let defaults = &self.registry.choices.defaults;
        let advice = self.fill(&mut request.common)?;
        request.fill(defaults, matches!(material.subject, Subject::Git(None)));
        let requests::Review {
            common,
            focus,
            title,
            description,
            instructions,
            paths,
            exclude,
            ..
        } = &request;
        let is_deep = common.deep == Some(true);
        ensure!(
            is_deep || request.examine.is_none_or(|examine| examine == Examine::None),
            "`examine` needs `deep`, which lets the models look things up."
        );
        let gate = Gate {
            fail_on: request.fail_on.map_or(Gate::default().fail_on, Into::into),
            min_agreement: request.min_agreement.map_or(1, Into::into),
            examine: request
                .examine
                .or(defaults.examine)
                .filter(|_| is_deep)
                .unwrap_or(if is_deep { Examine::Blocking } else { Examine::None }),
        };
        // With nothing to review, that is the error, though no provider is ready either.
        let panel = self.registry.panel(&common.models);
        let mut ids: Vec<_> = panel.iter().flatten().map(|it| &it.id).collect();
        ids.sort();
        let settings =
            json!([ids, focus, instructions, is_deep, gate, paths, exclude, common.files]);
        let gathering = Gathering {
            selection: Selection::new(paths, exclude)?,
            exclude: exclude.clone(),
            limit: SizeLimit::new(request.max_diff_kb, material.limit_name),
            settings: digest(&[&settings.to_string()]),
            base: given(&request.base).map(|base| base.trim().to_owned()),
            is_deep,
        };
        let Material { subject, workspace, files, earlier, dismissals, .. } = material;
        // A cancel drops this future, but not the thread that waits for git.
        let cancel = CancellationToken::new();
        let _on_drop = cancel.clone().drop_guard();
        let gather = move || {
            let repository = || workspace?.at(None)?.repository(&cancel);
            match subject {
                Subject::Diff(text) => gathering.given(&text, repository, earlier),
                Subject::Git(revisions) => gathering.gathered(revisions, &repository()?, earlier),
            }
        };
        let (mut spec, notes) = spawn_blocking(gather).await?.map_err(|error| {
            match (error.downcast_ref(), &panel) {
                (Some(TooLarge { bytes, .. }), Ok(panel)) => {
                    anyhow!("{error} {}", rehearsal::of_diff(*bytes, panel))
                }
                _ => error,
            }
        })?;
        let words = [title, description, instructions].into_iter().flatten().map(String::len);
        limits::check_input(spec.change.text.len() + words.sum::<usize>() + files.bytes())?;
        let view = spec.question.view.take();
        spec.question = brainstorm_core::Question { view, ..files.question(None) };
        spec.dismissals.extend(dismissals);
        let masked = |text: &Option<String>| text.as_deref().map(workspace::mask);
        let (title, description, instructions) =
            (masked(title), masked(description), instructions.clone());
        let spec = review::Spec {
            file_notes: files.notes,
            title,
            description,
            instructions,
            focus: focus.clone(),
            gate,
            ..spec
        };
        // A change may have nothing left to send: only secrets that code found, or nothing new.
        let panel = if spec.change.text.is_empty() { Vec::new() } else { panel? };
        let replies: Vec<_> = panel.iter().map(|it| it.reply(Ok("".into()))).collect();
        ensure!(
            panel.is_empty() || gate.min_agreement <= distinct_models(&replies),
            "`min_agreement` is {}, and the panel has fewer different models, so nothing could block.",
            gate.min_agreement
        );
        Ok(self
            .plan(spec, roster::panelists(&panel), common.into())
            .with_notes(notes.into_iter().chain(advice)))
    }

    /// The review that `since` names, from this server's memory or from the history.
    pub async fn earlier_review(&self, name: &str) -> anyhow::Result<Earlier> {
        let session = self.runs.finished_or_named(name).await?;
        let review = session
            .flow::<Review>()
            .ok()
            .with_context(|| format!("`since`: run {name} is no review."))?;
        // Through JSON in either case, which leaves behind all that held only within that run.
        let of_memory =
            || json!(Earlier { basis: review.basis(), findings: review.findings.clone() });
        Ok(serde_json::from_value(session.recorded.clone().unwrap_or_else(of_memory))?)
    }
}

impl Gathering {
    fn spec(&self, change: Change) -> review::Spec {
        review::Spec { change, settings: self.settings.clone(), ..review::Spec::default() }
    }

    /// Nobody knows which revision a given diff is of, so it reads no dismissals.
    fn given(
        &self,
        text: &str,
        repository: impl FnOnce() -> anyhow::Result<Repository>,
        earlier: Option<Earlier>,
    ) -> anyhow::Result<(review::Spec, Vec<String>)> {
        ensure!(self.base.is_none(), "Give a diff or `base`, not both.");
        let (mut spec, mut notes) =
            (self.spec(workspace::given_change(text, &self.selection)?), Vec::new());
        match self.is_deep.then(repository) {
            None => {}
            Some(Err(error)) => notes.push(format!("Nothing could be looked up. {error:#}")),
            Some(Ok(repository)) => {
                notes.push("The diff was given, so lookups read the working tree, which may be another revision".into());
                spec.question.view = Some(repository.view(Revision::Working, &self.exclude));
                if repository.has_commit("HEAD") {
                    self.add_rules(
                        &mut spec,
                        &repository,
                        Revision::Commit("HEAD".into()),
                        &mut notes,
                    )?;
                }
            }
        }
        if let Some(earlier) = earlier {
            notes.push("All of the change was reviewed again, since a given diff has no revisions to compare".into());
            spec.since = Some(since::carried_whole(earlier, &spec.change, None)?);
        }
        Ok((spec, notes))
    }

    fn gathered(
        &self,
        revisions: Option<Revisions>,
        repository: &Repository,
        earlier: Option<Earlier>,
    ) -> anyhow::Result<(review::Spec, Vec<String>)> {
        let revisions = match (&self.base, revisions) {
            (None, revisions) => revisions.unwrap_or(Revisions::Working),
            (Some(_), Some(Revisions::Range(_))) => bail!("Give a range or `base`, not both."),
            (Some(base), to) => Revisions::Branch(base.clone(), to.map(Box::new)),
        };
        let sides = repository.sides(&revisions)?;
        // Only what is sent counts towards the limit, and that is known later.
        let limit = if earlier.is_some() { SizeLimit::HIGHEST } else { self.limit };
        let mut change = repository.changes(&sides, limit, &self.selection)?;
        let view = repository.view_after(&sides, &change, &self.exclude);
        let (tree, mut notes) = (repository.tree(view.clone())?, Vec::new());
        tree.count_twins(&mut change)?;
        let mut spec = self.spec(change);
        spec.dismissals = repository.dismissals(sides.trusted.as_deref(), &mut notes);
        if let Some(earlier) = earlier {
            notes.push(since::narrow(&mut spec, earlier, self, (repository, &sides, &tree))?);
        }
        if self.is_deep {
            (spec.question.view, spec.commits) = (Some(view.clone()), repository.commits(&sides));
            let trusted = sides.trusted.clone().map_or(Revision::Working, Revision::Commit);
            self.add_rules(&mut spec, repository, trusted, &mut notes)?;
        }
        Ok((spec, notes))
    }

    fn add_rules(
        &self,
        spec: &mut review::Spec,
        repository: &Repository,
        revision: Revision,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let changed = Vec::from_iter(spec.change.paths().into_iter().map(String::as_str));
        spec.rules =
            repository.tree(repository.view(revision, &self.exclude))?.rules(&changed, notes)?;
        Ok(())
    }
}
