//! Writes a run to the database as it grows, and reads it back.
//!
//! A run has one row in `runs`, which lists and searches use. Its JSON is in `parts`: the head,
//! each log entry at its index, and the result. A save so writes only the new entries.

use anyhow::{Context, ensure};
use brainstorm_core::cost::Spending;
use brainstorm_core::flow::review::upgrade_spec;
use brainstorm_core::{Log, Run};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::listing::{self, HistoryScope};
use super::{Store, texts};
use crate::secret::scrub;
use crate::text::shorten;

/// The place in `parts` of a run's head, which is the run without its log.
const HEAD: i64 = -1;
/// The place in `parts` of a run's result.
const RESULT: i64 = -2;
const DAMAGED: &str = "The saved run is damaged. `brainstorm history forget` erases it";
const SUBJECT_BYTES: usize = 300;
/// The JSON pointer at which a follow-up holds the run before it. If that run is saved too, only
/// its key is stored there, so that `forget` has one copy to erase.
const EARLIER: &str = "/spec/debate/earlier";

/// The caller and the project under which a run is saved and its spending is recorded.
#[derive(Clone, Debug)]
pub struct SaveTarget {
    /// The name of the caller's token. Empty for the user of this machine.
    pub caller: String,
    pub project: String,
}

/// How far a saved run has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    /// The run waits for the editor or its subagents.
    Waiting,
    Stopped,
    Done,
}

/// A run to be saved, with how much of it the database already has.
pub struct RunUpdate {
    pub run: Run,
    pub save_target: SaveTarget,
    /// How many of the log's entries the database has. `None` if all of the run is to be written.
    pub stored: Option<usize>,
    pub state: RunState,
    /// A finished run's outcome in one line, for the history's list.
    pub conclusion: Option<String>,
    /// The JSON result to store, if there is one.
    pub result: Option<Value>,
}

/// A run as it was loaded from the database.
pub struct SavedRun {
    pub run: Run,
    pub save_target: SaveTarget,
    pub state: RunState,
    /// How many log entries the run had when it last waited for the editor.
    pub waited: Option<usize>,
    /// The outcome in one line, as the release that made the run reported it.
    pub conclusion: Option<String>,
    /// The JSON result, as the release that made the run reported it.
    pub result: Option<Value>,
    /// Whether the run follows up one that has been erased.
    pub lost_earlier: bool,
}

impl RunState {
    /// Returns the name that the database stores and the history shows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromSql for RunState {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map_err(FromSqlError::other)
    }
}

impl Store {
    /// Saves a run in one transaction: its new log entries, its state, its cost and any result.
    ///
    /// A running run is marked as held by this process, and any other is indexed for search. If the
    /// user has erased the run meanwhile, nothing is written.
    pub fn save(&self, update: RunUpdate) -> impl Future<Output = anyhow::Result<()>> + use<> {
        self.database.write(move |database, holders| {
            let RunUpdate { run, save_target, stored, state, conclusion, result } = update;
            let holder = (state == RunState::Running).then(|| holders.own_name()).transpose()?;
            let key = match (key_of(database, &run)?, stored) {
                (Some(key), Some(_)) => key,
                (Some(key), None) => write_head(database, key, &run).map(|()| key)?,
                (None, None) => insert(database, &run, &save_target)?,
                // The user erased the run while it ran.
                (None, Some(_)) => return Ok(()),
            };

            let from = stored.unwrap_or(0);
            database
                .prepare_cached("DELETE FROM parts WHERE run = ? AND place >= ?")?
                .execute([key, from as i64])?;
            for (place, record) in run.log.0.iter().enumerate().skip(from) {
                texts::write(database, key, place as i64, json!(record))?;
            }
            if let Some(result) = result {
                texts::write(database, key, RESULT, result)?;
            }

            let spending = Spending::of(run.log.paid_replies().map(|(_, reply)| reply));
            database
                .prepare_cached(
                    "UPDATE runs SET state = ?2, holder = ?3, entries = ?4, conclusion = ?5, cost_usd = ?6,
                     cost = ?7, waited = iif(?2 = 'waiting', ?4, waited) WHERE key = ?1",
                )?
                .execute(params![
                    key,
                    state.name(),
                    holder,
                    run.log.0.len() as i64,
                    conclusion.as_deref().map(scrub),
                    spending.total_usd(),
                    scrub(&spending.to_string())
                ])?;
            if state != RunState::Running {
                listing::index(database, key, &run)?;
            }
            Ok(())
        })
    }

    /// Takes the sole right to go on with `run`, and marks it as running. Returns true also if the
    /// run is not in the database.
    ///
    /// Returns false if another live process holds the run, or has taken it further: to its end, to
    /// a later wait for the editor, or beyond the `seen` log entries that the caller knows of.
    pub fn claim(
        &self,
        run: &Run,
        seen: usize,
    ) -> impl Future<Output = anyhow::Result<bool>> + use<> {
        let id = run.id.clone();
        let created_at = run.created_at.clone();
        let logged = run.log.0.len();
        self.database.write(move |database, holders| {
            let this_process = holders.own_name()?;
            let found: Option<(i64, Option<String>, bool)> = database
                .prepare_cached(
                    "SELECT key, holder, state = 'done' OR entries > ?3 OR ifnull(waited, 0) > ?4
                     FROM runs WHERE id = ?1 AND created_at = ?2",
                )?
                .query_row(params![id, created_at, seen as i64, logged as i64], |row| {
                    row.try_into()
                })
                .optional()?;
            let Some((key, holder, is_further)) = found else { return Ok(true) };
            if is_further || holder.is_some_and(|holder| holders.is_other_live_process(&holder)) {
                return Ok(false);
            }

            database
                .prepare_cached("UPDATE runs SET state = 'running', holder = ? WHERE key = ?")?
                .execute(params![this_process, key])?;
            Ok(true)
        })
    }

    /// Takes the sole right to a run that may have ended, so that its failed turns can be asked
    /// again. The stored result is dropped.
    ///
    /// Returns false if the run is not in the database, or another process holds it or has added to
    /// it. Fails if a later run follows it up.
    pub fn reopen(&self, run: &Run) -> impl Future<Output = anyhow::Result<bool>> + use<> {
        let run = run.clone();
        self.database.write(move |database, holders| {
            let Some(key) = key_of(database, &run)? else { return Ok(false) };
            let is_followed_up: bool = database.query_row(
                "SELECT EXISTS (SELECT 1 FROM parts WHERE run > ?1 AND place = ?2
                 AND json ->> '$.spec.debate.earlier' = ?1)",
                [key, HEAD],
                |row| row.get(0),
            )?;
            ensure!(
                !is_followed_up,
                "A later run is based on that one, so its failed turns can't be asked again."
            );

            let (holder, entries): (Option<String>, i64) = database.query_row(
                "SELECT holder, entries FROM runs WHERE key = ?",
                [key],
                |row| row.try_into(),
            )?;
            let is_further = entries > run.log.0.len() as i64;
            if is_further || holder.is_some_and(|holder| holders.is_other_live_process(&holder)) {
                return Ok(false);
            }

            database.execute(
                "UPDATE runs SET state = 'running', holder = ?, waited = NULL WHERE key = ?",
                params![holders.own_name()?, key],
            )?;
            database.execute("DELETE FROM parts WHERE run = ? AND place = ?", [key, RESULT])?;
            Ok(true)
        })
    }

    /// Loads the run that `name` means within `scope`, or returns `None` if there is none. A run
    /// whose process was killed is reported as stopped.
    pub fn find(
        &self,
        name: &str,
        scope: HistoryScope,
    ) -> impl Future<Output = anyhow::Result<Option<SavedRun>>> + use<> {
        let name = name.to_owned();
        self.database.ask(move |connection, holders| {
            let database = connection.transaction()?;
            let Some(key) = listing::resolve(&database, &name, &scope)? else { return Ok(None) };
            let (caller, project, state, holder, waited, conclusion): (
                String,
                String,
                RunState,
                Option<String>,
                Option<u32>,
                Option<String>,
            ) = database.query_row(
                "SELECT caller, project, state, holder, waited, conclusion FROM runs WHERE key = ?",
                [key],
                |row| row.try_into(),
            )?;
            let is_abandoned = holder.is_some_and(|holder| !holders.is_alive(&holder));
            let mut lost_earlier = false;
            Ok(Some(SavedRun {
                run: load(&database, key, &mut lost_earlier)?,
                save_target: SaveTarget { caller, project },
                state: if is_abandoned { RunState::Stopped } else { state },
                waited: waited.map(|count| count as usize),
                conclusion,
                result: result(&database, key)?,
                lost_earlier,
            }))
        })
    }
}

/// Returns the stored JSON result of the run with `key`, or `None` if it has none.
pub(super) fn result(database: &Connection, key: i64) -> anyhow::Result<Option<Value>> {
    Ok(texts::read(database, key, RESULT, RESULT)?.pop())
}

/// Returns the key of `run`'s row, or `None` if it is not saved. A follow-up shares its debate's
/// id, so the creation time is matched too.
fn key_of(database: &Connection, run: &Run) -> rusqlite::Result<Option<i64>> {
    let mut find =
        database.prepare_cached("SELECT key FROM runs WHERE id = ? AND created_at = ?")?;
    find.query_row([&run.id, &run.created_at], |row| row.get(0)).optional()
}

/// Adds a row and a head for a new `run`, and returns its key. The caller then writes the log and
/// the state.
fn insert(database: &Connection, run: &Run, save_target: &SaveTarget) -> anyhow::Result<i64> {
    let subject = scrub(run.spec.subject());
    let key = database
        .prepare_cached(
            "INSERT INTO runs (id, number, created_at, caller, project, kind, subject, branch, models, state)
             VALUES (?1, (SELECT ifnull(max(number), 0) + 1 FROM runs WHERE id = ?1), ?2, ?3, ?4, ?5, ?6, ?7, '', '')",
        )?
        .insert(params![
            run.id,
            run.created_at,
            save_target.caller,
            save_target.project,
            run.spec.kind(),
            shorten(&subject, SUBJECT_BYTES),
            run.spec.branch()
        ])?;
    write_head(database, key, run)?;
    Ok(key)
}

/// Writes `run` without its log, and the list of its seats. A saved run that it follows up is
/// replaced by that run's key.
fn write_head(database: &Connection, key: i64, run: &Run) -> anyhow::Result<()> {
    let mut head = json!(Run { log: Log::default(), ..run.clone() });
    if let Some(earlier) = run.spec.earlier()
        && let (Some(place), Some(key)) = (head.pointer_mut(EARLIER), key_of(database, earlier)?)
    {
        *place = key.into();
    }
    let models: Vec<_> = run.seats.iter().map(|seat| scrub(&seat.id)).collect();
    database
        .prepare_cached("UPDATE runs SET models = ? WHERE key = ?")?
        .execute(params![json!(models).to_string(), key])?;
    texts::write(database, key, HEAD, head)
}

/// Loads the run with `key`, together with the runs that it follows up. Sets `lost_earlier` if one
/// of those has been erased.
pub(super) fn load(
    database: &Connection,
    key: i64,
    lost_earlier: &mut bool,
) -> anyhow::Result<Run> {
    serde_json::from_value(load_json(database, key, lost_earlier)?).context(DAMAGED)
}

/// Puts the run with `key` together as JSON: its head in today's format, its log, and in place of
/// an earlier run's key that whole run. Returns null if there is no such run, and sets
/// `lost_earlier` if an earlier one is missing.
fn load_json(database: &Connection, key: i64, lost_earlier: &mut bool) -> anyhow::Result<Value> {
    let mut parts = texts::read(database, key, HEAD, i64::MAX)?.into_iter();
    let Some(mut run) = parts.next().filter(Value::is_object) else { return Ok(Value::Null) };
    run["log"] = parts.collect();
    upgrade_spec(&mut run["spec"]).context(DAMAGED)?;

    // An earlier run always has a lower key, so a damaged database can't cause a loop.
    if let Some(earlier) = run.pointer_mut(EARLIER)
        && let Some(key) = earlier.as_i64().filter(|earlier| *earlier < key)
    {
        *earlier = load_json(database, key, lost_earlier)?;
        *lost_earlier |= earlier.is_null();
    }
    Ok(run)
}
