//! The part of planning a review that reads the project: the change, the dismissals, the rule
//! files, and what an earlier review has already read.
//!
//! It does blocking I/O, and leaves every decision on whether a file may be sent to the `project`
//! crate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brainstorm_core::change::Change;
use brainstorm_core::flow::review::{self, Checkout, Dismissal, EarlierReview, Since, Spec};
use brainstorm_core::lookup::Revision;
use brainstorm_project::admit::Policy;
use brainstorm_project::{
    Admission, Project, Repository, Revisions, Sides, SizeLimit, Workspace, branch_of, given_change,
};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::config_changes::{self, PathPatterns};
use super::source::{ChangeSource, current_work};
use crate::config::Config;
use crate::dismissals::{self, PersonalDismissals};

const FILTERS_UNKNOWN: &str =
    "The diff was not sent, as it may show files that git encrypts, and git could not say which";

/// A change that the caller supplied, so that it is not read from git.
enum GivenDiff<'a> {
    /// The text of a diff.
    Text(&'a str),
    /// A diff that an earlier run has already parsed and masked.
    Admitted(Box<Change>),
}

/// Says which change to read from the project, and under which rules.
pub struct AdmissionRequest {
    pub source: ChangeSource,
    /// The caller's patterns with the config's. [`Self::run`] adds what the project excludes.
    pub patterns: PathPatterns,
    /// The patterns that the change itself can't have edited: the caller's, and what the base of a
    /// range excludes.
    pub trusted_patterns: PathPatterns,
    pub limit: SizeLimit,
    /// Whether the review also gets lookups, rule files and commit messages.
    pub is_deep: bool,
    /// A hash of the review's settings. A re-review compares it with the earlier review's.
    pub settings: String,
    pub earlier: Option<EarlierReview>,
    /// The dismissals that were made on a pull request.
    pub dismissals: Vec<Dismissal>,
    pub config: Arc<Config>,
    /// The request as the result will record it. [`Self::run`] adds what only the project knows.
    pub record: review::RecordedRequest,
    /// Whether a change with no paths is allowed, as it is when it may close earlier findings.
    pub may_be_empty: bool,
    /// Whether the caller is the user of this machine, whose personal dismissals then count.
    pub is_local: bool,
}

/// The parts of a review that were read from the project.
pub struct AdmittedChange {
    /// The review's spec, with only the fields that come from the project filled in.
    pub spec: Spec,
    /// Notes for the user.
    pub notes: Vec<String>,
    /// The caller's folder.
    pub folder: PathBuf,
}

impl AdmissionRequest {
    /// Reads the change on a blocking thread. Dropping the future cancels the work of git.
    pub async fn admit(
        self,
        workspace: anyhow::Result<Workspace>,
    ) -> anyhow::Result<AdmittedChange> {
        // A cancel drops this future, but not the thread that waits for git.
        let cancel = CancellationToken::new();
        let _on_drop = cancel.clone().drop_guard();
        spawn_blocking(move || self.run(workspace, &cancel)).await?
    }

    /// Reads the change from its source. A given diff needs no project, so a `workspace` that is an
    /// error fails only a change from git.
    fn run(
        mut self,
        workspace: anyhow::Result<Workspace>,
        cancel: &CancellationToken,
    ) -> anyhow::Result<AdmittedChange> {
        let project =
            workspace.and_then(|workspace| workspace.excluding(&self.patterns.exclude).at(None));
        let folder =
            project.as_ref().map_or(self.config.paths.cwd.clone(), |project| project.path().into());
        let spec = Spec { settings: self.settings.clone(), ..Spec::default() };
        let mut admitted = AdmittedChange { spec, notes: Vec::new(), folder };

        match std::mem::replace(&mut self.source, ChangeSource::CurrentWork) {
            ChangeSource::Given(text) => {
                self.add_given(GivenDiff::Text(&text), project, cancel, &mut admitted)?
            }
            ChangeSource::Stored(change) => {
                self.add_given(GivenDiff::Admitted(change), project, cancel, &mut admitted)?
            }
            ChangeSource::Git(revisions) => {
                self.add_git(Some(revisions), project?.repository(cancel)?, &mut admitted)?
            }
            ChangeSource::CurrentWork => {
                self.add_git(None, project?.repository(cancel)?, &mut admitted)?
            }
        }

        let PathPatterns { paths, exclude } = self.patterns;
        admitted.spec.request = Some(review::RecordedRequest { paths, exclude, ..self.record });
        Ok(admitted)
    }

    /// Fills in the spec from a diff that the caller supplied. It works without a repository,
    /// unless the project names a git filter: the diff might then show files that git encrypts.
    fn add_given(
        &mut self,
        given: GivenDiff,
        project: anyhow::Result<Project>,
        cancel: &CancellationToken,
        AdmittedChange { spec, notes, folder }: &mut AdmittedChange,
    ) -> anyhow::Result<()> {
        if let Ok(project) = &project {
            self.patterns.exclude = project.all_exclusions()?;
        }
        let names_a_filter = project.as_ref().is_ok_and(Project::names_a_filter);
        let repository = match project.and_then(|project| project.repository(cancel)) {
            Err(error) if names_a_filter => return Err(error.context(FILTERS_UNKNOWN)),
            repository => repository,
        };

        let mut branch = String::new();
        if let Ok(repository) = &repository {
            folder.clone_from(&repository.start);
            branch = branch_of(folder, &Revisions::Working);
        }
        self.record.branch = Some(branch);

        spec.change = match given {
            GivenDiff::Text(text) => self.parse_given(text, repository.as_ref().ok())?,
            GivenDiff::Admitted(change) => *change,
        };
        spec.dismissals = self.personal_dismissals(folder, notes);
        self.continue_from_earlier(None, spec, notes);
        if self.is_deep {
            self.add_working_tree(repository, spec, notes)?;
        }
        Ok(())
    }

    /// Fills in the spec from git, and records the base and the branch. With no `revisions`, the
    /// change is whatever the user is working on.
    fn add_git(
        &mut self,
        revisions: Option<Revisions>,
        mut repository: Repository,
        AdmittedChange { spec, notes, folder }: &mut AdmittedChange,
    ) -> anyhow::Result<()> {
        folder.clone_from(&repository.start);
        let earlier = self.earlier.as_ref().and_then(|earlier| earlier.request.as_ref());
        let earlier_base = earlier.and_then(|request| request.base.clone());
        let revisions = match revisions {
            Some(revisions) => revisions,
            None => current_work(&repository, earlier_base, notes)?,
        };
        let sides = repository.sides(&revisions)?;
        self.record.base = revisions.base().map(String::from);
        self.record.trusted.clone_from(&sides.trusted);
        self.record.untracked = sides.takes_untracked;

        let at_base = config_changes::excluded_at_base(&repository, &sides);
        repository.exclude.extend(at_base.clone());
        self.patterns.exclude.clone_from(&repository.exclude);
        self.trusted_patterns.exclude.extend(at_base);

        // The user waits for all of this before any model starts, so the change is named on a
        // second thread.
        let (branch, name) = std::thread::scope(|threads| {
            let naming = threads.spawn(|| {
                let branch = branch_of(&repository.start, &revisions);
                let name = repository.review_title(&branch, &sides);
                (branch, name)
            });
            self.read_diff(&repository, &sides, spec, notes)?;
            anyhow::Ok(naming.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        self.record.branch = Some(branch);
        spec.name = Some(name);
        Ok(())
    }

    /// Returns the user's personal dismissals for the project that holds `folder`. A remote caller
    /// has none.
    fn personal_dismissals(&self, folder: &Path, notes: &mut Vec<String>) -> Vec<Dismissal> {
        if self.is_local {
            PersonalDismissals::new(&self.config.paths, folder).all(notes)
        } else {
            Vec::new()
        }
    }

    /// Returns the policy on which files may be sent, from the current patterns.
    fn policy(&self) -> anyhow::Result<Policy> {
        Policy::new(&self.patterns.paths, &self.patterns.exclude)
    }

    /// Parses and masks a given diff. If it edits a project's config file, it is parsed again with
    /// a policy that also knows the patterns which can't be its own doing.
    fn parse_given(&self, text: &str, repository: Option<&Repository>) -> anyhow::Result<Change> {
        let policy = self.policy()?;
        let change = given_change(text, &policy, repository)?;
        let before = config_changes::patterns_before_given_diff(
            &self.trusted_patterns,
            &self.patterns,
            &self.config,
            &change,
        );
        let Some(PathPatterns { paths, exclude }) = before else { return Ok(change) };
        given_change(text, &policy.before_change(&paths, &exclude)?, repository)
    }

    /// Reads the diff between `sides` into `spec`, with the dismissals and what an earlier review
    /// has already read. A deep review also gets the commit messages and the rule files. Fails if
    /// the part to be sent is too large.
    fn read_diff(
        &mut self,
        repository: &Repository,
        sides: &Sides,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let mut policy = self.policy()?.relative_to(&repository.folder);
        let before = config_changes::patterns_before_change(
            &self.trusted_patterns,
            &self.patterns,
            &self.config,
            repository,
            sides,
        )?;
        if let Some(PathPatterns { paths, exclude }) = before {
            policy = policy.before_change(&paths, &exclude)?;
        }

        // The earlier review's commit is of use only if this change builds on it, unlike after a
        // rebase.
        let earlier_head = self.earlier.as_ref().and_then(|earlier| earlier.basis.head.clone());
        let tip = sides.head().unwrap_or("HEAD");
        let follows_earlier =
            earlier_head.as_ref().is_none_or(|head| repository.is_ancestor(head, tip));
        let earlier_head = earlier_head.filter(|_| follows_earlier);
        let admission = repository.admit(sides, &policy, self.limit, earlier_head.as_deref())?;
        if !self.may_be_empty {
            admission.check_not_empty()?;
        }
        let Admission { change, view, notes: on_sides } = admission;
        notes.extend(on_sides);
        spec.change = change;
        self.check_secrets_since_earlier(repository, sides, &policy, spec, notes)?;

        let mut checkout = Checkout { follows_earlier, ..Checkout::default() };
        if let Some(earlier) = &self.earlier {
            checkout.texts =
                repository.tree(view.clone())?.texts(earlier.paths_to_check(&spec.change))?;
        }
        spec.dismissals = dismissals::of_project(repository, sides.trusted.as_deref(), notes);
        spec.dismissals.extend(self.personal_dismissals(&repository.start, notes));
        self.continue_from_earlier(Some(&checkout), spec, notes);

        self.limit.check(&spec.sent().files)?;
        spec.question.view = Some(view);
        if self.is_deep && spec.sent().sent_bytes() > 0 {
            spec.commits = repository.commit_messages(sides, notes);
            let trusted = sides.trusted.clone().map_or(Revision::Working, Revision::Commit);
            self.add_rules(repository, trusted, spec, notes)?;
        }
        Ok(())
    }

    /// Widens the secret check to the base of an earlier review whose secrets are still open.
    /// Otherwise a secret would pass for fixed once its commit is no longer part of the change.
    fn check_secrets_since_earlier(
        &mut self,
        repository: &Repository,
        sides: &Sides,
        policy: &Policy,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let Some(first_base) = self.earlier.as_ref().and_then(EarlierReview::base_of_open_secrets)
        else {
            return Ok(());
        };
        let base = repository.shared_base(first_base, sides)?;
        if base == sides.old {
            return Ok(());
        }

        let (secrets, unchecked) = repository.secrets_since(&base, sides, policy)?;
        spec.change.secrets = secrets;
        notes.extend(unchecked);
        notes.push("The secret check also covered the commits since the earlier review.".into());
        self.record.first_base = Some(base);
        Ok(())
    }

    /// Lets the review of a given diff look things up in the working tree, and adds the rule files
    /// at `HEAD`. Without a repository, it only adds a note.
    ///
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
                notes.push(format!("The models could not look anything up. {error:#}"));
                return Ok(());
            }
        };
        notes.push(
            "The diff was given as text, so the models' lookups read the working tree, which may \
             be at another revision."
                .into(),
        );
        spec.question.view = Some(repository.view(Revision::Working));
        if repository.has_commit("HEAD") {
            self.add_rules(&repository, Revision::Commit("HEAD".into()), spec, notes)?;
        }
        Ok(())
    }

    /// Moves the pull request's dismissals into `spec`, and makes it a re-review if there is an
    /// earlier review. `checkout` has the files' current texts, and is None for a given diff.
    fn continue_from_earlier(
        &mut self,
        checkout: Option<&Checkout>,
        spec: &mut Spec,
        notes: &mut Vec<String>,
    ) {
        spec.dismissals.append(&mut self.dismissals);
        if let Some(earlier) = self.earlier.take() {
            let (since, note) = Since::new(earlier, spec, checkout);
            spec.since = Some(since);
            notes.push(note);
        }
    }

    /// Adds the rule files that apply to the files being sent, as they are at `revision`.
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
