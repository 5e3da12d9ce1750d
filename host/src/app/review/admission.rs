//! The part of planning a review that reads the project. It blocks, and asks the `project` crate
//! for every decision on a file.

use std::sync::Arc;

use brainstorm_core::change::Change;
use brainstorm_core::flow::review::{Checkout, Earlier, Since, Spec};
use brainstorm_core::look::Revision;
use brainstorm_project::admit::Policy;
use brainstorm_project::{
    Admission, Project, Repository, Revisions, Sides, SizeLimit, Workspace, given_change,
};
use tokio_util::sync::CancellationToken;

use super::config_changes::{self, Patterns};
use crate::config::Config;
use crate::dismissals;

const FILTERS_UNKNOWN: &str =
    "The diff was not sent, as it may show files that git encrypts, and git could not say which";

pub enum Source {
    Given(String),
    Git(Revisions),
}

pub struct Request {
    pub source: Source,
    /// The caller's, with the config's. [`Self::run`] adds what the project excludes.
    pub patterns: Patterns,
    /// Those that no change can touch: the caller's, and what the base of a range excludes.
    pub own_patterns: Patterns,
    pub limit: SizeLimit,
    pub is_deep: bool,
    pub settings: String,
    pub earlier: Option<Earlier>,
    pub config: Arc<Config>,
}

impl Source {
    /// What names this change on the command line.
    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Given(_) => vec!["-".into()],
            Self::Git(revisions) => arguments(revisions),
        }
    }
}

fn arguments(revisions: &Revisions) -> Vec<String> {
    match revisions {
        Revisions::Working => vec!["working".into()],
        Revisions::Staged => vec!["--staged".into()],
        Revisions::Range(range) => vec![range.clone()],
        Revisions::Branch(base, to) => {
            let to = to.as_deref().map(arguments).unwrap_or_default();
            [to, vec!["--base".into(), base.clone()]].concat()
        }
    }
}

impl Request {
    /// The spec as far as it comes from the project, and the notes for the user.
    pub fn run(
        mut self,
        workspace: anyhow::Result<Workspace>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<(Spec, Vec<String>)> {
        let project = workspace.and_then(|it| it.excluding(&self.patterns.exclude).at(None));
        let earlier = self.earlier.take();
        let mut spec = Spec { settings: self.settings.clone(), ..Spec::default() };
        let mut notes = Vec::new();
        match &self.source {
            Source::Given(text) => {
                if let Ok(project) = &project {
                    self.patterns.exclude = project.all_exclusions()?;
                }
                let names_a_filter = project.as_ref().is_ok_and(Project::names_a_filter);
                let repository = match project.and_then(|project| project.repository(cancel)) {
                    Err(error) if names_a_filter => return Err(error.context(FILTERS_UNKNOWN)),
                    repository => repository,
                };
                spec.change = self.given(text, repository.as_ref().ok())?;
                self.go_on_from(earlier, None, &mut spec, &mut notes);
                if self.is_deep {
                    self.add_working_tree(repository, &mut spec, &mut notes)?;
                }
            }
            Source::Git(revisions) => {
                let mut repository = project?.repository(cancel)?;
                let sides = repository.sides(revisions)?;
                let at_base = config_changes::excluded_at_base(&repository, &sides);
                repository.exclude.extend(at_base.clone());
                self.patterns.exclude.clone_from(&repository.exclude);
                self.own_patterns.exclude.extend(at_base);
                self.add_from_git(&repository, &sides, earlier, &mut spec, &mut notes)?;
            }
        }
        spec.dismissals.extend(dismissals::accepted_by_user(&self.config.paths, &mut notes));
        Ok((spec, notes))
    }

    fn policy(&self) -> anyhow::Result<Policy> {
        Policy::new(&self.patterns.paths, &self.patterns.exclude)
    }

    fn given(&self, text: &str, repository: Option<&Repository>) -> anyhow::Result<Change> {
        let policy = self.policy()?;
        let change = given_change(text, &policy, repository)?;
        match config_changes::without_given(
            &self.own_patterns,
            &self.patterns,
            &self.config,
            &change,
        ) {
            Some(Patterns { paths, exclude }) => {
                given_change(text, &policy.before_change(&paths, &exclude)?, repository)
            }
            None => Ok(change),
        }
    }

    fn add_from_git(
        &self,
        repository: &Repository,
        sides: &Sides,
        earlier: Option<Earlier>,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let mut policy = self.policy()?.below(&repository.folder);
        let before = config_changes::without_change(
            &self.own_patterns,
            &self.patterns,
            &self.config,
            repository,
            sides,
        )?;
        if let Some(Patterns { paths, exclude }) = before {
            policy = policy.before_change(&paths, &exclude)?;
        }
        let earlier_head = earlier.as_ref().and_then(|earlier| earlier.basis.head.clone());
        let tip = sides.head().unwrap_or("HEAD");
        let follows_earlier =
            earlier_head.as_ref().is_none_or(|head| repository.is_ancestor(head, tip));
        let earlier_head = earlier_head.filter(|_| follows_earlier);
        let Admission { change, view, notes: on_sides } =
            repository.admit(sides, &policy, self.limit, earlier_head.as_deref())?;
        notes.extend(on_sides);
        spec.change = change;

        let mut checkout = Checkout { follows_earlier, ..Checkout::default() };
        if let Some(earlier) = &earlier {
            checkout.texts =
                repository.tree(view.clone())?.texts(earlier.paths_to_check(&spec.change))?;
        }
        self.go_on_from(earlier, Some(&checkout), spec, notes);
        self.limit.check(&spec.sent().files)?;
        spec.question.view = Some(view);
        spec.dismissals = dismissals::of_project(repository, sides.trusted.as_deref(), notes);
        if self.is_deep && spec.sent().sent_bytes() > 0 {
            spec.commits = repository.commits(sides, notes);
            let trusted = sides.trusted.clone().map_or(Revision::Working, Revision::Commit);
            self.add_rules(repository, trusted, spec, notes)?;
        }
        Ok(())
    }

    /// Nobody knows which revision a given diff is of, so it gets no dismissals from the project.
    fn add_working_tree(
        &self,
        repository: anyhow::Result<Repository>,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let repository = match repository {
            Ok(repository) => repository,
            Err(error) => {
                notes.push(format!("Nothing could be looked up. {error:#}"));
                return Ok(());
            }
        };
        notes.push(
            "The diff was given, so lookups read the working tree, which may be another revision"
                .into(),
        );
        spec.question.view = Some(repository.view(Revision::Working));
        if repository.has_commit("HEAD") {
            self.add_rules(&repository, Revision::Commit("HEAD".into()), spec, notes)?;
        }
        Ok(())
    }

    fn go_on_from(
        &self,
        earlier: Option<Earlier>,
        checkout: Option<&Checkout>,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) {
        if let Some(earlier) = earlier {
            let (since, note) = Since::new(earlier, &spec.change, &self.settings, checkout);
            spec.since = Some(since);
            notes.push(note);
        }
    }

    fn add_rules(
        &self,
        repository: &Repository,
        revision: Revision,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let changed = Vec::from_iter(spec.sent().sent_paths().into_iter().map(String::as_str));
        let tree = repository.tree(repository.view(revision))?;
        spec.rules = tree.rules(&changed, notes)?;
        Ok(())
    }
}
