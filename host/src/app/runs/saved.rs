//! Loads runs from the history, and decides whether a saved copy is further on than the one in
//! memory.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use brainstorm_core::flow::review::ReviewResult;
use brainstorm_core::tally::Status;
use brainstorm_core::{Due, Run, Spec, TurnId};
use brainstorm_project::Revisions;
use serde_json::Value;
use tokio::task::block_in_place;

use super::{Lease, LeaseError, Runs};
use crate::app::claimed_elsewhere_error;
use crate::app::records::TURNED_OFF;
use crate::engine::{Saving, Session};
use crate::store::{HistoryScope, RunState, SavedRun};
use crate::text::shorten;

impl Runs {
    /// Loads the saved run `name` for a report, and calls no model. `last` means the latest run in
    /// `folder`'s project, apart from reviews of other branches.
    pub async fn saved(
        &self,
        name: &str,
        folder: Option<PathBuf>,
    ) -> anyhow::Result<Option<Arc<Session>>> {
        self.saved_in(name, self.recording.scope_of(name, folder, &Revisions::Working)).await
    }

    /// Loads the saved run `name` within `scope`, for a report. None if there is no such run.
    ///
    /// A run that is finished or waits for the editor is returned as it is. Any other is marked as
    /// running in another process, or as stopped.
    pub(super) async fn saved_in(
        &self,
        name: &str,
        scope: HistoryScope,
    ) -> anyhow::Result<Option<Arc<Session>>> {
        let Some(saved) = self.store.find(name, scope).await? else { return Ok(None) };
        let state = saved.state;
        let waited = saved.waited;
        let mut session = load(saved).await;

        // Tickets last only as long as their server. Only these flows can take the editor's answers
        // without them.
        let goes_on_without_tickets =
            matches!(session.run.spec, Spec::Debate(_) | Spec::Consensus(_));
        let waits_for_editor = |due: Due| {
            due.needs_only_editor() || (state == RunState::Waiting && !due.editor_turns.is_empty())
        };
        let is_at_rest = session.is_done
            || match session.advance().await {
                Some(due) => goes_on_without_tickets && waits_for_editor(due),
                None => true,
            };
        if is_at_rest {
            return Ok(Some(session.into()));
        }

        if state == RunState::Running {
            session = session.halt(Status::Running).await;
            session.warnings.push("Another process is still working on this run.".into());
        } else {
            let tail = waited.and_then(|waited| session.run.log.0.get(waited..));
            session.stopped_call_records = tail.unwrap_or_default().to_vec();
            session = self.as_stopped(session).await;
        }
        Ok(Some(session.into()))
    }

    /// Loads the saved run whose name a user typed. Unlike [`Runs::saved`], it fails if there is
    /// none.
    pub async fn named(&self, name: &str) -> anyhow::Result<Arc<Session>> {
        self.saved(name, None).await?.with_context(|| self.not_saved_error(name))
    }

    /// Returns the error message for a `name` that matches no saved run.
    pub(super) fn not_saved_error(&self, name: &str) -> String {
        let advice = match self.recording.history {
            Some(true) => "`brainstorm history --all` lists them.",
            _ => "To save runs, run `brainstorm history on`, or add --save.",
        };
        let place = if name == "last" { " in this project" } else { "" };
        format!("No saved run{place} matches `{}`. {advice}", shorten(name, 80))
    }

    /// Loads the saved copy of `run` in order to resume it. Fails if a follow-up has since taken
    /// over its id.
    pub(in crate::app) async fn reload(&self, run: &Run) -> anyhow::Result<Reloaded> {
        let saved =
            self.latest(&run.id).await.filter(|saved| saved.run.created_at == run.created_at);
        let saved = saved
            .context("A later follow-up has taken that run's place, so it can only be shown.")?;
        if saved.state == RunState::Done {
            return Ok(Reloaded::Finished(load(saved).await));
        }
        Ok(Reloaded::Unfinished(self.load_to_continue(saved).await))
    }

    /// Claims a saved run for this process. Returns false if another process has it, or has taken
    /// it further.
    pub(in crate::app) async fn claim(&self, session: &Session) -> anyhow::Result<bool> {
        self.store
            .claim(&session.run, session.run.log.0.len() + session.stopped_call_records.len())
            .await
    }

    /// Claims a saved run for a retry. In the returned session, the replies to the turns in `again`
    /// are set aside, so those turns are due again.
    pub(in crate::app) async fn reopen(
        &self,
        saved: Session,
        again: &HashSet<TurnId>,
    ) -> anyhow::Result<Session> {
        let is_turned_off = self.recording.history == Some(false);
        ensure!(
            is_turned_off || self.store.reopen(&saved.run).await?,
            claimed_elsewhere_error(&saved)
        );
        let Session { mut run, save_target, .. } = saved;
        block_in_place(|| run.begin_retry(again));
        let mut session = Session::load(run);
        session.save_target = save_target;
        session.saving = Some(Saving { stored: Some(0), failure: None });
        Ok(self.unsaved_if_turned_off(session))
    }

    /// Leases the saved copy of a waiting run if that is further on than `held`, the copy in
    /// memory. Otherwise it returns `held`. The run is missing if the saved copy is done, or has
    /// never waited for the editor.
    pub(super) async fn lease_furthest<'a>(
        &'a self,
        id: &str,
        held: Option<Lease<'a, Session>>,
    ) -> Result<Lease<'a, Session>, LeaseError> {
        let is_further =
            |saved: &SavedRun| held.as_ref().is_none_or(|lease| is_ahead_of(saved, &lease.value));
        let Some(mut saved) = self.latest(id).await.filter(is_further) else {
            return held.ok_or(LeaseError::Missing);
        };
        if let Some(outdated) = held {
            outdated.close();
        }

        // The run continues from where it last waited. The later entries become its tail, whose
        // answers count again if the editor repeats the same turn.
        let waited =
            saved.waited.filter(|_| saved.state != RunState::Done).ok_or(LeaseError::Missing)?;
        let tail = saved.run.log.0.split_off(waited.min(saved.run.log.0.len()));
        let mut session = self.load_to_continue(saved).await;
        session.stopped_call_records = tail;
        let mut lease = self.open(session).map_err(|_| LeaseError::Busy)?;
        lease.keep();
        Ok(lease)
    }

    /// Loads the last finished run with this id. If the latest one has not ended, this is the run
    /// that it follows up.
    pub(super) async fn finished_in_history(&self, id: &str) -> Option<Arc<Session>> {
        let mut saved = self.latest(id).await?;
        if saved.state != RunState::Done {
            saved.run = saved.run.spec.earlier().filter(|earlier| earlier.id == id)?.clone();
        }
        Some(load(saved).await.into())
    }

    /// Returns the latest saved run with exactly this id. A database error counts as none.
    async fn latest(&self, id: &str) -> Option<SavedRun> {
        let scope = HistoryScope { takes_short_ids: false, ..self.recording.scope(None) };
        self.store.find(id, scope).await.ok()?.filter(|saved| saved.run.id == id)
    }

    /// Loads a saved run in order to continue it. Its progress is saved too, unless history has
    /// been turned off.
    async fn load_to_continue(&self, saved: SavedRun) -> Session {
        self.unsaved_if_turned_off(load(saved).await)
    }

    /// Stops `session` from being saved, with a warning, if history has been turned off.
    fn unsaved_if_turned_off(&self, mut session: Session) -> Session {
        if self.recording.history == Some(false) {
            session.saving = None;
            session.warnings.push(TURNED_OFF.into());
            if !self.recording.records_spending(false) {
                session.save_target = None;
            }
        }
        session
    }
}

/// A run as the history has it now.
pub enum Reloaded {
    Finished(Session),
    Unfinished(Session),
}

/// Returns true if another process has taken the saved run further than `session` knows.
fn is_ahead_of(saved: &SavedRun, session: &Session) -> bool {
    let logged = session.run.log.0.len();
    let seen = logged + session.stopped_call_records.len();
    let has_gone_on = saved.state == RunState::Done
        || saved.waited > Some(logged)
        || saved.run.log.0.len() > seen;
    saved.run.created_at >= session.run.created_at && has_gone_on
}

/// Rebuilds a session by replaying a saved run's log. If the replay of a finished run reaches
/// another conclusion than the recorded one, the session gets a warning.
async fn load(saved: SavedRun) -> Session {
    let SavedRun { run, save_target, result, conclusion, lost_earlier, state, .. } = saved;
    let stored = Some(run.log.0.len());
    let mut session = Session::load(run);
    session.saving = Some(Saving { stored, failure: None });
    session.advance().await;
    session.save_target = Some(save_target);
    session.stored_result = result;
    if lost_earlier {
        let lost = "The run that this one follows up has been erased, and is no longer part of it.";
        session.warnings.push(lost.into());
    }

    let is_readable = |json: &Value| ReviewResult::from_json(json.clone()).is_ok();
    if state == RunState::Done
        && matches!(session.run.spec, Spec::Review(_))
        && session.stored_result.as_ref().is_some_and(is_readable)
    {
        // Every view of a review is made from its recorded result, so the replay does not matter.
        session.is_done = true;
    } else if state == RunState::Done
        && (!session.is_done || session.outcome.conclusion() != conclusion)
    {
        session.warnings.push(format!(
            "This version of brainstorm draws a different conclusion from these answers than \
                 the version that ran them. The conclusion that was recorded stands: {}",
            conclusion.unwrap_or_default()
        ));
    }
    session
}
