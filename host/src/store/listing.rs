//! Lists, searches and erases saved runs, and resolves the names by which users refer to them.

use anyhow::{Context, bail, ensure};
use brainstorm_core::Run;
use indexmap::IndexSet;
use rusqlite::{Connection, OptionalExtension, named_params, params};
use serde::Serialize;
use serde_json::Value;

use super::holder::Holders;
use super::opening::begin_write;
use super::{RunState, Store, runs};
use crate::secret::scrub;
use crate::text::{count, shorten};

/// An SQL condition: the run is `:caller`'s, or the reader sees every caller's runs.
const IN_SCOPE: &str = "(:caller IS NULL OR caller = :caller)";
/// An SQL condition: the run belongs to `:project` or `:worktree`, or no project was given.
const IN_PROJECT: &str = "(:project IS NULL OR project IN (:project, :worktree))";
/// An SQL condition: the run is a review whose result has an id that starts with `:id`. Ids are too
/// short to be moved to the `texts` table, so they are found in the result's own JSON.
const HAS_ID: &str =
    "kind = 'review' AND EXISTS (SELECT 1 FROM parts WHERE run = runs.key AND place = -2
    AND instr(json, '\"id\":\"' || :id))";
/// An SQL condition: the run is a review that the first format saved, with no branch. That format
/// gave listings the same kind, but only they have an issue.
const IS_OLD_REVIEW: &str = "kind = 'review' AND EXISTS (SELECT 1 FROM parts WHERE run = runs.key
    AND place = -1 AND instr(json, '\"issue\":null'))";
const MOST_WORDS: usize = 32;
/// The fewest hex digits that are taken for the start of a finding's id.
const SHORTEST_ID: usize = 8;

/// Which saved runs a reader may see, and how the names that it gives are resolved.
#[derive(Clone, Debug, Default)]
pub struct HistoryScope {
    /// The caller whose runs are visible. `None` for the user of this machine, who sees every
    /// caller's.
    pub caller: Option<String>,
    /// The project to which lists and `last` are narrowed. An id is found in any project.
    pub project: Option<String>,
    /// The top of the reader's worktree, under which the first format filed that worktree's runs.
    pub worktree: Option<String>,
    /// The reader's branch, which keeps `last` from meaning a review of any other.
    pub branch: Option<String>,
    /// Whether `last` must be a review.
    pub wants_review: bool,
    /// Whether `last` and a prefix serve as an id.
    pub takes_short_ids: bool,
}

/// One line of the history's list.
#[derive(Serialize)]
pub struct ListedRun {
    /// The run's id, with `.N` appended if a later follow-up shares it.
    pub id: String,
    pub created_at: String,
    pub kind: String,
    pub status: RunState,
    pub subject: String,
    pub conclusion: Option<String>,
    pub models: Value,
    pub cost_usd: Option<f64>,
    pub cost: String,
    pub project: String,
    pub caller: Option<String>,
}

/// Which saved runs to erase.
pub enum Forget {
    /// The runs with these names. An editor's session goes with all its follow-ups, unless the name
    /// has a `.N`.
    Named(Vec<String>, HistoryScope),
    /// All runs that began at or before this time.
    Before(jiff::Timestamp),
}

impl Store {
    /// Lists the newest `limit` runs in the scope whose question or answers hold every one of
    /// `words`, each as a word's beginning. With no words, all runs match. A word that looks like a
    /// finding's id also finds the reviews that have it.
    pub fn list(
        &self,
        words: &str,
        HistoryScope { caller, project, worktree, .. }: HistoryScope,
        limit: u32,
    ) -> impl Future<Output = anyhow::Result<Vec<ListedRun>>> + use<> {
        // Each word becomes a quoted prefix query, so that none is read as search syntax.
        let phrase = |word| format!("\"{}\"*", split_cjk(word).replace(['"', '\0'], " "));
        let phrases: Vec<_> = words.split_whitespace().map(phrase).collect();
        let id = Some(words.trim().to_lowercase()).filter(|word| is_start_of_id(word));
        self.database.ask(move |connection, holders| {
            ensure!(phrases.len() <= MOST_WORDS, "Search for at most {MOST_WORDS} words.");
            if let Err(error) = stop_abandoned_runs(connection, holders) {
                // A database that can't be written can still be read.
                tracing::debug!(%error, "abandoned runs were not indexed");
            }

            // Every variant names both `:words` and `:id`, since a parameter must occur to be
            // bound.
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
                Ok(ListedRun {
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

    /// Returns the JSON result of the newest review in the scope that has a finding or a file whose
    /// id starts with `id`, or `None` if there is none.
    pub fn review_with_id(
        &self,
        id: String,
        HistoryScope { caller, project, worktree, .. }: HistoryScope,
    ) -> impl Future<Output = anyhow::Result<Option<Value>>> + use<> {
        self.database.ask(move |connection, _| {
            let newest = format!("SELECT key FROM runs WHERE {IN_SCOPE} AND {IN_PROJECT} AND {HAS_ID} ORDER BY key DESC");
            let given = named_params! {":id": id, ":caller": caller, ":project": project, ":worktree": worktree};
            let key = connection.query_row(&newest, given, |row| row.get(0)).optional()?;
            key.map_or(Ok(None), |key| runs::result(connection, key))
        })
    }

    /// Returns the JSON results of the reviews that began in `month`, oldest first. Each is reduced
    /// by `keep` as it is read, so that they are never all in memory.
    pub fn reviews<T: Send + 'static>(
        &self,
        month: String,
        keep: fn(Value) -> T,
    ) -> impl Future<Output = anyhow::Result<Vec<T>>> + use<T> {
        self.database.ask(move |connection, _| {
            let keys = select_keys(
                connection,
                "kind = 'review' AND created_at LIKE ? || '%' ORDER BY key",
                &month,
            )?;
            let results = keys
                .into_iter()
                .map(|key| runs::result(connection, key).map(|result| result.map(keep)));
            results.filter_map(Result::transpose).collect()
        })
    }

    /// Erases saved runs, and returns how many. The database is then compacted, so that no trace of
    /// their text stays in its files.
    ///
    /// Fails, erasing nothing, if a name means no run. Also fails, after erasing, if another
    /// program's read keeps the old pages on disk.
    pub fn forget(&self, which: Forget) -> impl Future<Output = anyhow::Result<usize>> + use<> {
        self.database.ask(move |connection, _| {
            let database = begin_write(connection)?;
            let keys = keys_to_forget(&database, which)?;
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

/// Returns the keys of the runs that `which` means. Fails if one of its names means no run.
fn keys_to_forget(database: &Connection, which: Forget) -> anyhow::Result<Vec<i64>> {
    let (names, scope) = match which {
        Forget::Before(time) => {
            return Ok(select_keys(database, "created_at <= ?", &super::stamp(time))?);
        }
        Forget::Named(names, scope) => (names, scope),
    };

    let mut keys = Vec::new();
    for name in names {
        let key = resolve(database, &name, &scope)?.with_context(|| {
            format!("No saved run matches `{}`, so nothing was erased.", shorten(&name, 80))
        })?;
        if name.contains('.') {
            keys.push(key);
        } else {
            // The follow-ups of an editor's session share its id.
            keys.extend(select_keys(database, "id = (SELECT id FROM runs WHERE key = ?)", &key)?);
        }
    }
    Ok(keys)
}

/// Returns whether `word` could be the start of a finding's or a file's id: at least eight hex
/// digits, perhaps after a letter for the id's kind.
fn is_start_of_id(word: &str) -> bool {
    let digits = word.strip_prefix(['s', 'u', 'x']).unwrap_or(word);
    digits
        .get(..SHORTEST_ID)
        .is_some_and(|start| start.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Returns the keys of the runs that match `filter`, an SQL condition with `value` as its one
/// parameter.
fn select_keys(
    database: &Connection,
    filter: &str,
    value: &dyn rusqlite::ToSql,
) -> rusqlite::Result<Vec<i64>> {
    let mut keys = database.prepare(&format!("SELECT key FROM runs WHERE {filter}"))?;
    keys.query_map([value], |row| row.get(0))?.collect()
}

/// Returns the key of the run that `name` means within `scope`, or `None` if there is none.
///
/// A name is an id, which means its latest follow-up unless `.N` picks one. If the scope takes
/// short ids, it may also be the start of an id, or `last`. Fails if several ids start with it.
pub(super) fn resolve(
    database: &Connection,
    name: &str,
    scope: &HistoryScope,
) -> anyhow::Result<Option<i64>> {
    let HistoryScope { caller, project, worktree, branch, wants_review, takes_short_ids } = scope;
    let name = name.trim().to_lowercase();
    if name == "last" && *takes_short_ids {
        // A review whose branch is unknown is taken only if there is no review of this branch.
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

    let (start, number) = match name.split_once('.') {
        Some((id, number)) => (id, Some(number)),
        None => (&*name, None),
    };
    // `~` sorts after every character of an id, so the range holds all ids with this start.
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

/// Writes the words of `run`'s subject and answers to the search index, under its `key`. Files and
/// diffs are left out, since they would drown those words.
pub(super) fn index(database: &Connection, key: i64, run: &Run) -> rusqlite::Result<()> {
    let answers = run.log.replies().filter_map(|(_, reply)| reply.text());
    // A search asks only whether a word is there, so its repeats would be work for nothing.
    let texts = Vec::from_iter([run.spec.subject()].into_iter().chain(answers).map(scrub));
    let words: IndexSet<_> = texts.iter().flat_map(|text| text.split_ascii_whitespace()).collect();
    let said = Vec::from_iter(words).join(" ");
    database
        .prepare_cached("INSERT OR REPLACE INTO words (rowid, said) VALUES (?, ?)")?
        .execute(params![key, split_cjk(&said)])
        .map(drop)
}

/// Marks each run whose process was killed as stopped, and adds it to the search index.
fn stop_abandoned_runs(connection: &mut Connection, holders: &Holders) -> anyhow::Result<()> {
    let running: Vec<(i64, String)> = connection
        .prepare("SELECT key, holder FROM runs WHERE state = 'running'")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (key, holder) in running.into_iter().filter(|(_, holder)| !holders.is_alive(holder)) {
        let database = begin_write(connection)?;
        let stop = "UPDATE runs SET state = 'stopped', holder = NULL WHERE key = ? AND holder = ?";
        if database.execute(stop, params![key, holder])? > 0 {
            index(&database, key, &runs::load(&database, key, &mut false)?)?;
        }
        database.commit()?;
    }
    Ok(())
}

/// Puts spaces around each Chinese or Japanese character. Those scripts have no spaces of their
/// own, so the index takes each character as a word, and a searched word as a phrase.
fn split_cjk(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2e80}'..='\u{9fff}' => words.extend([' ', character, ' ']),
            _ => words.push(character),
        }
    }
    words
}
