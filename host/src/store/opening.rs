//! Opens the database, and migrates it to the current version of the schema.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::journal::Journal;

/// The SQL of the schema's versions. Step `n` takes a database from version `n` to the next. A
/// released step never changes.
pub const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    // A review's branch. It is null for other runs, and for reviews from before this step.
    "ALTER TABLE runs ADD COLUMN branch TEXT",
];
/// `BRNS` in ASCII, which tells our database from another program's.
const APPLICATION_ID: i32 = 0x4252_4e53;

/// Begins a transaction that takes the write lock at once, since SQLite doesn't wait for the lock
/// when a reader turns into a writer.
pub fn begin_write(connection: &mut Connection) -> rusqlite::Result<Transaction<'_>> {
    connection.transaction_with_behavior(TransactionBehavior::Immediate)
}

/// Opens the database at `path`, creating it if needed, and applies the `migrations` that it lacks.
/// Statements wait for up to `busy_timeout` for another program's lock.
///
/// Fails, having changed nothing, for a database from a newer release or from another program.
pub fn open(
    path: &Path,
    busy_timeout: Duration,
    migrations: &[&str],
) -> anyhow::Result<Connection> {
    if !path.exists() {
        // SQLite gives its other files the permissions of this one.
        create_private(path).map_err(|error| unwritable(path, &error))?;
    }

    let journal = Journal::choose(path)?;
    if journal == Journal::Rollback && Journal::in_use(path) == Some(Journal::WriteAhead) {
        let _lock = lock_for_setup(path)?;
        switch_to_rollback_journal(path, migrations.len())?;
    }

    let mut connection = Connection::open(path)?;
    connection.busy_timeout(busy_timeout)?;
    if checked_version(&connection, path, migrations.len())? < migrations.len() {
        let _lock = lock_for_setup(path)?;
        // Another process may have been first, and its choice of journal stands.
        let is_new = checked_version(&connection, path, migrations.len())? == 0;
        if is_new && journal == Journal::WriteAhead {
            connection.pragma_update(None, "journal_mode", "WAL")?;
        }
        migrate(&mut connection, migrations)?;
    }

    connection.set_prepared_statement_cache_capacity(32);
    // With the rollback journal, anything less than FULL lets a power failure damage the database.
    let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    connection.pragma_update(None, "synchronous", if mode == "wal" { "NORMAL" } else { "FULL" })?;
    connection.execute_batch(
        "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY",
    )?;
    Ok(connection)
}

/// Opens the file at `path`. If it is missing, it is created with its folder, and on Unix only its
/// owner can read it.
fn create_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

/// Waits for the lock file beside the database at `path`, which is held until the returned file is
/// dropped. Without it, SQLite would fail at once if two processes changed the journal together.
fn lock_for_setup(path: &Path) -> anyhow::Result<File> {
    let file =
        create_private(&path.with_extension("lock")).map_err(|error| unwritable(path, &error))?;
    file.lock().map_err(|error| unwritable(path, &error))?;
    Ok(file)
}

fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("Can't write {}: {error}.", path.display())
}

/// Moves what the write-ahead log holds into the database, and changes to the rollback journal.
/// Does nothing if another process is using the log. `latest` is the newest schema version that
/// this release knows.
fn switch_to_rollback_journal(path: &Path, latest: usize) -> anyhow::Result<()> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::ZERO)?;
    // A connection that has the database to itself can read the log without shared memory.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let switched = checked_version(&connection, path, latest)
        .and_then(|_| Ok(connection.pragma_update(None, "journal_mode", "DELETE")?));
    let code = switched.as_ref().err().and_then(|error| error.downcast_ref::<rusqlite::Error>());
    match code.and_then(rusqlite::Error::sqlite_error_code) {
        // Another process is using the log, so it works after all.
        Some(ErrorCode::DatabaseBusy) => Ok(()),
        _ => switched,
    }
}

/// Returns the database's schema version, which is 0 for a new one. Fails, having written nothing,
/// if the version is above `latest` or the file is another program's.
fn checked_version(connection: &Connection, path: &Path, latest: usize) -> anyhow::Result<usize> {
    let (version, application, tables): (u32, i32, u32) = connection.query_row(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id",
        [],
        |row| row.try_into(),
    )?;
    let path = path.display();
    ensure!(
        version as usize <= latest,
        "{path} is from a newer brainstorm (version {version}, and this one reads up to {latest}), \
         and was left as it is. Upgrade brainstorm."
    );
    ensure!(
        application == APPLICATION_ID || (version, tables) == (0, 0),
        "{path} is another program's database, and was left as it is. Move it aside."
    );
    Ok(version as usize)
}

/// Applies the `migrations` that the database lacks, all in one transaction, and marks it as ours.
pub fn migrate(connection: &mut Connection, migrations: &[&str]) -> rusqlite::Result<()> {
    let transaction = begin_write(connection)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (step, reached) in migrations.iter().zip(1..).skip(version as usize) {
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", reached)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rollback_journal_is_synced_in_full() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history.db");
        let level = || -> u8 {
            let connection = open(&path, Duration::ZERO, MIGRATIONS).unwrap();
            connection.pragma_query_value(None, "synchronous", |row| row.get(0)).unwrap()
        };
        assert_eq!(level(), 1, "NORMAL");
        switch_to_rollback_journal(&path, MIGRATIONS.len()).unwrap();
        assert_eq!(level(), 2, "FULL");
    }

    #[test]
    fn a_migration_keeps_the_rows_and_one_that_fails_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let with = |later: &[&str]| {
            open(&folder.path().join("history.db"), Duration::ZERO, &[MIGRATIONS, later].concat())
        };
        with(&[]).unwrap().execute("INSERT INTO totals VALUES ('2026-01', '', 2.5)", []).unwrap();
        let widen = "ALTER TABLE totals ADD COLUMN calls INTEGER DEFAULT 7";
        assert!(with(&[widen, "NOT SQL"]).is_err());
        assert!(with(&[]).is_ok());
        let row: (f64, u32) = (with(&[widen]).unwrap())
            .query_row("SELECT usd, calls FROM totals", [], |row| row.try_into())
            .unwrap();
        assert_eq!(row, (2.5, 7));
        assert!(with(&[]).unwrap_err().to_string().contains("newer brainstorm"));
    }
}
