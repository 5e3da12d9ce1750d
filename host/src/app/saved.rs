//! Runs from the history: who may read them, and how they go on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use brainstorm_core::chat::Access;
use brainstorm_core::tally::Status;
use brainstorm_core::{Run, Seat};

use super::{App, Lease, Unavailable, User};
use crate::engine::{Listener, Saving, Session};
use crate::roster::Seating;
use crate::store::{Account, Filing, Saved, Scope, State};
use crate::text::shorten;

pub const TURNED_OFF: &str =
    "Nothing new was saved: history is turned off, by the config or BRAINSTORM_HISTORY.";
/// No token can have this name.
const ANONYMOUS: &str = "(single token)";

pub fn elsewhere(session: &Session) -> String {
    format!(
        "Another process is working on run {}, or has just taken it further. Try again when it is done.",
        session.run.id
    )
}

impl User {
    /// Empty for the user of this machine.
    pub fn name(&self) -> &str {
        match self {
            Self::Local => "",
            Self::Anonymous => ANONYMOUS,
            Self::Named(holding) => &holding.name,
        }
    }

    /// A file or folder of the older servers' tools. Each named token has its own beside it.
    pub fn own(&self, shared: &Path) -> PathBuf {
        let Self::Named(holding) = self else { return shared.to_owned() };
        let name = shared.file_name().unwrap_or_default().to_string_lossy();
        shared.with_file_name(format!("token-{}.{name}", holding.name))
    }
}

impl App {
    /// Whether a run's spending goes on record.
    pub fn keeps_records(&self, save: bool) -> bool {
        let choices = &self.registry.choices;
        choices.history.unwrap_or(save)
            || choices.monthly_budget_usd.is_some()
            || matches!(self.user, User::Named(_))
    }

    pub(super) fn filing(&self, folder: Option<PathBuf>) -> Filing {
        Filing { caller: self.user.name().to_owned(), project: self.project(folder) }
    }

    pub(super) fn account(&self, filing: Filing) -> Account {
        let own =
            if let User::Named(holding) = &self.user { holding.monthly_budget_usd } else { None };
        Account {
            filing,
            budget_usd: self.registry.choices.monthly_budget_usd,
            callers_budget_usd: own,
        }
    }

    /// The repository that holds `folder`, or else the folder itself.
    fn project(&self, folder: Option<PathBuf>) -> String {
        let folder = folder.unwrap_or_else(|| self.config.paths.cwd.clone());
        let folder = folder.canonicalize().unwrap_or(folder);
        let top = folder.ancestors().find(|folder| folder.join(".git").exists());
        top.unwrap_or(&folder).to_string_lossy().into_owned()
    }

    /// What this user may read, from `folder`.
    pub fn scope(&self, folder: Option<PathBuf>) -> Scope {
        let is_local = self.user == User::Local;
        Scope {
            caller: (!is_local).then(|| self.user.name().to_owned()),
            project: is_local.then(|| self.project(folder)),
            takes_short_ids: self.user != User::Anonymous,
        }
    }

    /// The latest saved run of the session with exactly this id.
    async fn latest(&self, id: &str) -> Option<Saved> {
        let scope = Scope { takes_short_ids: false, ..self.scope(None) };
        self.store.find(id, scope).await.ok()?.filter(|saved| saved.run.id == id)
    }

    async fn load(&self, saved: Saved) -> Session {
        let Saved { run, filing, result, conclusion, lost_earlier, state, .. } = saved;
        let stored = Some(run.log.0.len());
        let mut session = Session::load(run);
        session.advance().await;
        session.saving = Some(Saving { stored, failure: None });
        session.filing = Some(filing);
        session.recorded = result;
        if lost_earlier {
            let lost =
                "The run that this one follows up has been erased, and is no longer part of it.";
            session.warnings.push(lost.into());
        }
        if state == State::Done && (!session.is_done || session.outcome.conclusion() != conclusion)
        {
            session.warnings.push(format!(
                "This release reads the answers otherwise than the one that ran them. The JSON format has \
                 the result as it was recorded, whose conclusion stands: {}",
                conclusion.unwrap_or_default()
            ));
        }
        session
    }

    /// A saved run, for a report. It calls nobody.
    pub async fn saved(&self, name: &str, scope: Scope) -> anyhow::Result<Option<Arc<Session>>> {
        let Some(saved) = self.store.find(name, scope).await? else { return Ok(None) };
        let (state, waited) = (saved.state, saved.waited);
        let mut session = self.load(saved).await;
        let is_at_rest = session.advance().await.is_none_or(|due| due.is_editors());
        match state {
            _ if is_at_rest => {}
            State::Running => {
                session = session.halt(Status::Running).await;
                session.warnings.push("Another process is still working on this run.".into());
            }
            _ => {
                let tail = waited.and_then(|waited| session.run.log.0.get(waited..));
                session.tail = tail.unwrap_or_default().to_vec();
                session = session.halt(Status::Stopped).await;
                session.warnings.push(self.how_to_go_on(&session));
            }
        }
        Ok(Some(session.into()))
    }

    /// As [`App::saved`], for a name that a user typed.
    pub async fn named(&self, name: &str) -> anyhow::Result<Arc<Session>> {
        self.saved(name, self.scope(None)).await?.with_context(|| self.not_saved(name))
    }

    fn not_saved(&self, name: &str) -> String {
        let advice = match self.registry.choices.history {
            Some(true) => "`brainstorm history --all` lists them.",
            _ => "Runs are kept after `brainstorm history on`, or with --save.",
        };
        let place = if name == "last" { " in this project" } else { "" };
        format!("No saved run{place} is `{}`. {advice}", shorten(name, 80))
    }

    pub(super) fn how_to_go_on(&self, session: &Session) -> String {
        let way = match (session.tail.is_empty(), session.is_saved()) {
            (false, _) => {
                " Send the same turn again to go on: these answers are not paid for twice.".into()
            }
            (_, true) if self.user == User::Local => {
                format!(
                    " `brainstorm resume {}` finishes it, and pays only for what is missing.",
                    session.run.id
                )
            }
            _ => String::new(),
        };
        format!("The run was stopped before its end, and this is what had been answered.{way}")
    }

    /// The sole right to go on with a run that waits for the editor.
    pub async fn lease(&self, id: &str) -> Result<Lease<'_, Session>, Unavailable> {
        let held = match self.unfinished.lease(id) {
            Ok(lease) if lease.value.saving.is_none() => return Ok(lease),
            Err(Unavailable::Busy) => return Err(Unavailable::Busy),
            held => held.ok(),
        };
        let is_further = |saved: &Saved| {
            held.as_ref().is_none_or(|lease| {
                let Session { run, tail, .. } = &lease.value;
                let (at, seen) = (run.log.0.len(), run.log.0.len() + tail.len());
                saved.run.created_at >= run.created_at
                    && (saved.state == State::Done
                        || saved.waited > Some(at)
                        || saved.run.log.0.len() > seen)
            })
        };
        let Some(mut saved) = self.latest(id).await.filter(is_further) else {
            return held.ok_or(Unavailable::Missing);
        };
        held.map(Lease::close);
        let waited =
            saved.waited.filter(|_| saved.state != State::Done).ok_or(Unavailable::Missing)?;
        let tail = saved.run.log.0.split_off(waited.min(saved.run.log.0.len()));
        let mut session = self.load_to_go_on(saved).await;
        session.tail = tail;
        let mut lease = self.open(session).map_err(|_| Unavailable::Busy)?;
        lease.keep();
        Ok(lease)
    }

    async fn load_to_go_on(&self, saved: Saved) -> Session {
        let mut session = self.load(saved).await;
        if self.registry.choices.history == Some(false) {
            session.saving = None;
            session.filing.take_if(|_| !self.keeps_records(false));
            session.warnings.push(TURNED_OFF.into());
        }
        session
    }

    /// The session's last run that has ended.
    pub async fn finished(&self, id: &str) -> Option<Arc<Session>> {
        if let Some(session) = self.results.get(id) {
            return Some(session);
        }
        let mut saved = self.latest(id).await?;
        if saved.state != State::Done {
            saved.run = saved.run.spec.earlier().filter(|earlier| earlier.id == id)?.clone();
        }
        Some(self.load(saved).await.into())
    }

    pub(super) fn claim(
        &self,
        session: &Session,
    ) -> impl Future<Output = anyhow::Result<bool>> + use<> {
        self.store.claim(&session.run, session.run.log.0.len() + session.tail.len())
    }

    /// Asks the turns that a saved run lacks, of the same models.
    pub async fn resume(&self, run: &Run, listener: &Listener) -> anyhow::Result<Arc<Session>> {
        let saved = self.latest(&run.id).await.filter(|it| it.run.created_at == run.created_at);
        let saved = saved
            .context("A later follow-up has taken that run's place, so it can only be shown.")?;
        if saved.state == State::Done {
            return Ok(self.load(saved).await.into());
        }
        let mut session = self.load_to_go_on(saved).await;
        pin_models(&mut session.run);
        self.check_seats(&session.run)?;
        ensure!(self.claim(&session).await?, elsewhere(&session));
        Ok(self.go_on(self.open(session)?, None, listener).await)
    }

    /// A seat that failed now for want of a key would stay failed in the run.
    fn check_seats(&self, run: &Run) -> anyhow::Result<()> {
        let seating = Seating::new(&run.seats, &self.registry, &self.deliberation);
        for Seat { id, access, .. } in run.seats.iter().filter(|seat| seat.source.is_some()) {
            let last = run.log.replies().rfind(|(turn, _)| turn.seat == *id);
            let has_left =
                last.and_then(|(_, reply)| reply.error()).is_some_and(|it| it.kind.is_final());
            let problem = match seating.participant(id, None) {
                _ if has_left => continue,
                _ if matches!(access, Access::Write(_)) => {
                    "It worked in a copy of the project, which is gone.".into()
                }
                Err(failure) => failure.message,
                Ok(participant) => match participant.problem() {
                    Some(failure) => failure.message.clone(),
                    None => continue,
                },
            };
            bail!(
                "The run can't go on, as {id} can't be asked. {problem} Nobody was called, and `brainstorm show` has its answers so far."
            );
        }
        Ok(())
    }
}

/// A local server's first model may be another by now.
fn pin_models(Run { seats, log, .. }: &mut Run) {
    for Seat { id, source, .. } in seats {
        let mut replies = log.replies().filter(|(turn, _)| turn.seat == *id);
        if let Some(source) = source.as_mut().filter(|source| source.model.is_none()) {
            source.model = replies.find_map(|(_, reply)| reply.requested_model.clone());
        }
    }
}
