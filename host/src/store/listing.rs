//! Finding saved runs, and erasing them.

use anyhow::{Context, bail, ensure};
use brainstorm_core::Run;
use indexmap::IndexSet;
use rusqlite::{Connection, OptionalExtension, named_params, params};
use serde::Serialize;
use serde_json::Value;

use super::holder::Holders;
use super::opening::writing;
use super::{State, Store, runs};
use crate::secret::scrub;
use crate::text::{count, shorten};

const IN_SCOPE: &str = "(:caller IS NULL OR caller = :caller)";
const IN_PROJECT: &str = "(:project IS NULL OR project IN (:project, :worktree))";
/// A review whose result has an id that starts with `:id`. Ids are too short to be shared texts.
const HAS_ID: &str =
    "kind = 'review' AND EXISTS (SELECT 1 FROM parts WHERE run = runs.key AND place = -2
    AND instr(json, '\"id\":\"' || :id))";
/// A review that was saved with no branch. The first format gave listings the same kind, and an issue.
const IS_OLD_REVIEW: &str = "kind = 'review' AND EXISTS (SELECT 1 FROM parts WHERE run = runs.key
    AND place = -1 AND instr(json, '\"issue\":null'))";
const MOST_WORDS: usize = 32;
const SHORTEST_ID: usize = 8;

/// The runs that a reader may see.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// None for the user of this machine, who sees every caller's.
    pub caller: Option<String>,
    /// Narrows lists and `last`. An id is found in any project.
    pub project: Option<String>,
    /// The top of the reader's worktree, under which the first format filed that worktree's runs.
    pub worktree: Option<String>,
    /// Keeps `last` from meaning a review of any other branch.
    pub branch: Option<String>,
    /// `last` means a review.
    pub wants_review: bool,
    /// Whether `last` and a prefix serve as an id.
    pub takes_short_ids: bool,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub created_at: String,
    pub kind: String,
    pub status: State,
    pub subject: String,
    pub conclusion: Option<String>,
    pub models: Value,
    pub cost_usd: Option<f64>,
    pub cost: String,
    pub project: String,
    pub caller: Option<String>,
}

pub enum Forget {
    /// An editor's session goes with all its follow-ups, unless the id has a number.
    Named(Vec<String>, Scope),
    Before(jiff::Timestamp),
}

impl Store {
    /// The newest `limit` runs that hold every one of `words`.
    pub fn list(
        &self,
        words: &str,
        Scope { caller, project, worktree, .. }: Scope,
        limit: u32,
    ) -> impl Future<Output = anyhow::Result<Vec<Listed>>> + use<> {
        let phrase = |word| format!("\"{}\"*", spaced(word).replace(['"', '\0'], " "));
        let phrases: Vec<_> = words.split_whitespace().map(phrase).collect();
        let id = Some(words.trim().to_lowercase()).filter(|word| is_start_of_id(word));
        self.database.ask(move |connection, holders| {
            ensure!(phrases.len() <= MOST_WORDS, "Search for at most {MOST_WORDS} words.");
            if let Err(error) = settle(connection, holders) {
                // A database that can't be written can still be read.
                tracing::debug!(%error, "abandoned runs were not indexed");
            }
            let (from, order) = if phrases.is_empty() {
                ("runs WHERE :words = '' AND :id IS NULL".to_owned(), "key")
            } else if id.is_some() {
                let said = "key IN (SELECT rowid FROM words WHERE words MATCH :words)";
                (format!("runs WHERE ({said} OR {HAS_ID})"), "key")
            } else {
                let joined = "words CROSS JOIN runs ON key = words.rowid WHERE words MATCH :words AND :id IS NULL";
                (joined.to_owned(), "words.rowid")
            };
            let mut found = connection.prepare(&format!(
                "SELECT iif(number < (SELECT max(number) FROM runs AS same WHERE same.id = runs.id), id || '.' || number, id),
                        created_at, kind, state, subject, conclusion, models, cost_usd, cost, project, nullif(caller, '')
                 FROM {from} AND {IN_SCOPE} AND {IN_PROJECT} ORDER BY {order} DESC LIMIT :limit"
            ))?;
            let words = phrases.join(" ");
            let given = named_params! {":words": words, ":id": id, ":caller": caller, ":project": project, ":worktree": worktree, ":limit": limit};
            let listed = found.query_and_then(given, |row| {
                Ok(Listed {
                    id: row.get(0)?,
                    created_at: row.get(1)?,
                    kind: row.get(2)?,
                    status: row.get(3)?,
                    subject: row.get(4)?,
                    conclusion: row.get(5)?,
                    models: serde_json::from_str(&row.get::<_, String>(6)?)?,
                    cost_usd: row.get(7)?,
                    cost: row.get(8)?,
                    project: row.get(9)?,
                    caller: row.get(10)?,
                })
            })?;
            listed.collect()
        })
    }

    /// The JSON result of the newest review that has a finding or a file whose id starts with `id`.
    pub fn review_with_id(
        &self,
        id: String,
        Scope { caller, project, worktree, .. }: Scope,
    ) -> impl Future<Output = anyhow::Result<Option<Value>>> + use<> {
        self.database.ask(move |connection, _| {
            let newest = format!("SELECT key FROM runs WHERE {IN_SCOPE} AND {IN_PROJECT} AND {HAS_ID} ORDER BY key DESC");
            let given = named_params! {":id": id, ":caller": caller, ":project": project, ":worktree": worktree};
            let key = connection.query_row(&newest, given, |row| row.get(0)).optional()?;
            key.map_or(Ok(None), |key| runs::result(connection, key))
        })
    }

    /// The JSON results of the reviews that began in `month`, oldest first.
    pub fn reviews<T: Send + 'static>(
        &self,
        month: String,
        keep: fn(Value) -> T,
    ) -> impl Future<Output = anyhow::Result<Vec<T>>> + use<T> {
        self.database.ask(move |connection, _| {
            let keys = select(
                connection,
                "kind = 'review' AND created_at LIKE ? || '%' ORDER BY key",
                &month,
            )?;
            let results =
                keys.into_iter().map(|key| runs::result(connection, key).map(|it| it.map(keep)));
            results.filter_map(Result::transpose).collect()
        })
    }

    /// Returns how many runs it erased. No trace of their text stays in the database's files.
    pub fn forget(&self, which: Forget) -> impl Future<Output = anyhow::Result<usize>> + use<> {
        self.database.ask(move |connection, _| {
            let database = writing(connection)?;
            let mut keys = Vec::new();
            match which {
                Forget::Before(time) => {
                    keys = select(&database, "created_at <= ?", &super::stamp(time))?;
                }
                Forget::Named(names, scope) => {
                    for name in names {
                        let key = resolve(&database, &name, &scope)?.with_context(|| {
                            format!("No saved run is `{}`, so nothing was erased.", shorten(&name, 80))
                        })?;
                        let same = "id = (SELECT id FROM runs WHERE key = ?)";
                        let is_one = name.contains('.');
                        keys.extend(if is_one { vec![key] } else { select(&database, same, &key)? });
                    }
                }
            }
            let mut erased = 0;
            for key in keys {
                database.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([key])?;
                erased += database.prepare_cached("DELETE FROM runs WHERE key = ?")?.execute([key])?;
            }
            database.execute_batch(
                "DELETE FROM texts WHERE key NOT IN (SELECT text FROM uses);
                 INSERT INTO words (words) VALUES ('optimize')",
            )?;
            database.commit()?;
            connection.execute_batch("VACUUM")?;
            let is_held: bool =
                connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            ensure!(
                !is_held,
                "{} left the history, but a program that is reading it keeps old pages on disk. Close \
                 that program, and run `brainstorm history forget --older-than 100y`.",
                count(erased, "run")
            );
            Ok(erased)
        })
    }
}

/// Whether `word` could be the start of a finding's id.
fn is_start_of_id(word: &str) -> bool {
    let digits = word.strip_prefix(['s', 'u', 'x']).unwrap_or(word);
    digits.get(..SHORTEST_ID).is_some_and(|start| start.bytes().all(|it| it.is_ascii_hexdigit()))
}

fn select(
    database: &Connection,
    filter: &str,
    value: &dyn rusqlite::ToSql,
) -> rusqlite::Result<Vec<i64>> {
    let mut keys = database.prepare(&format!("SELECT key FROM runs WHERE {filter}"))?;
    keys.query_map([value], |row| row.get(0))?.collect()
}

/// The run that `name` means: an id, with `.N` for one that has follow-ups, its start, or `last`.
pub(super) fn resolve(
    database: &Connection,
    name: &str,
    scope: &Scope,
) -> anyhow::Result<Option<i64>> {
    let Scope { caller, project, worktree, branch, wants_review, takes_short_ids } = scope;
    let name = name.trim().to_lowercase();
    if name == "last" && *takes_short_ids {
        // A review whose branch is unknown is taken only if this branch has none.
        let last = format!(
            "SELECT key FROM runs WHERE {IN_SCOPE} AND {IN_PROJECT} AND ifnull(branch = :branch, true)
             AND (branch IS NOT NULL OR NOT :review OR {IS_OLD_REVIEW}) ORDER BY {} key DESC",
            if *wants_review { "branch IS NULL," } else { "" }
        );
        let given = named_params! {
            ":caller": caller, ":project": project, ":worktree": worktree, ":branch": branch, ":review": wants_review,
        };
        return Ok(database.query_row(&last, given, |row| row.get(0)).optional()?);
    }
    let (start, number) = name.split_once('.').map_or((&*name, None), |(id, it)| (id, Some(it)));
    let end =
        if *takes_short_ids && !start.is_empty() { format!("{start}~") } else { start.into() };
    let mut found = database.prepare_cached(&format!(
        "SELECT max(key) FROM runs WHERE id BETWEEN :start AND :end AND {IN_SCOPE}
         AND (:number IS NULL OR number = :number) GROUP BY id LIMIT 2"
    ))?;
    let given = named_params! {":start": start, ":end": end, ":number": number, ":caller": caller};
    match found.query_map(given, |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?[..] {
        [] => Ok(None),
        [key] => Ok(Some(key)),
        _ => bail!("Several saved runs start with `{start}`. Give more of the id."),
    }
}

/// Makes a run's question and answers searchable. Files and diffs would drown them.
pub(super) fn index(database: &Connection, key: i64, run: &Run) -> rusqlite::Result<()> {
    let answers = run.log.replies().filter_map(|(_, reply)| reply.text());
    // A search asks only whether a word is there, so its repeats would be work for nothing.
    let texts = Vec::from_iter([run.spec.subject()].into_iter().chain(answers).map(scrub));
    let words: IndexSet<_> = texts.iter().flat_map(|text| text.split_ascii_whitespace()).collect();
    let said = Vec::from_iter(words).join(" ");
    database
        .prepare_cached("INSERT OR REPLACE INTO words (rowid, said) VALUES (?, ?)")?
        .execute(params![key, spaced(&said)])
        .map(drop)
}

/// Marks and indexes the runs whose process was killed.
fn settle(connection: &mut Connection, holders: &Holders) -> anyhow::Result<()> {
    let running: Vec<(i64, String)> = connection
        .prepare("SELECT key, holder FROM runs WHERE state = 'running'")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (key, holder) in running.into_iter().filter(|(_, holder)| !holders.is_alive(holder)) {
        let database = writing(connection)?;
        let stop = "UPDATE runs SET state = 'stopped', holder = NULL WHERE key = ? AND holder = ?";
        if database.execute(stop, params![key, holder])? > 0 {
            index(&database, key, &runs::load(&database, key, &mut false)?)?;
        }
        database.commit()?;
    }
    Ok(())
}

/// Chinese and Japanese have no spaces, so each of their characters is a word, and a word a phrase.
fn spaced(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2e80}'..='\u{9fff}' => words.extend([' ', character, ' ']),
            _ => words.push(character),
        }
    }
    words
}
