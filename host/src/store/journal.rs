//! Chooses between SQLite's write-ahead log and its rollback journal.
//!
//! The log is faster, and lets readers and a writer work together. But it needs locks on a file
//! that is mapped into memory, which a network file system may not give.

use std::ffi::c_int;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::ptr;
use std::time::Duration;

use anyhow::bail;
use rusqlite::{Connection, ffi};

/// The size of the regions in which SQLite maps the log's index.
const REGION_BYTES: c_int = 32 * 1024;
/// The offset of the byte in a database's header that says which journal it uses.
const WRITE_VERSION: usize = 18;
/// That byte's value for the write-ahead log.
const USES_LOG: u8 = 2;

/// The way in which SQLite makes a transaction atomic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Journal {
    WriteAhead,
    Rollback,
}

impl Journal {
    /// Returns the journal that the database at `path` can use. A database that has the rollback
    /// journal keeps it, since another machine may need that. Fails if the file system has no
    /// locks.
    pub fn choose(path: &Path) -> anyhow::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        match Self::in_use(path) {
            Some(Self::Rollback) => Ok(Self::Rollback),
            Some(Self::WriteAhead) | None => Self::by_trial(folder),
        }
    }

    /// Returns the journal that the database at `path` has now, or `None` for a new database.
    ///
    /// This reads the header itself, since SQLite would first open the log. No connection may be
    /// open, because closing any handle of a file frees this process's locks on it.
    pub fn in_use(path: &Path) -> Option<Self> {
        let mut header = [0; WRITE_VERSION + 1];
        File::open(path).ok()?.read_exact(&mut header).ok()?;
        Some(if header[WRITE_VERSION] == USES_LOG { Self::WriteAhead } else { Self::Rollback })
    }

    /// Tests with a scratch database whether the file system of `folder` supports the write-ahead
    /// log. Fails if it can't lock files at all.
    fn by_trial(folder: &Path) -> anyhow::Result<Self> {
        // A folder that is full or read-only shows nothing about the log, and may still be read.
        let Ok(scratch) = tempfile::Builder::new().prefix("trial-").tempdir_in(folder) else {
            return Ok(Self::WriteAhead);
        };
        let Ok(connection) = Connection::open(scratch.path().join("trial.db")) else {
            return Ok(Self::WriteAhead);
        };
        connection.busy_timeout(Duration::ZERO)?;

        // Nobody else knows of the scratch file, so a busy lock means that locks don't work here.
        let read = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        if read.is_err_and(|error| error.sqlite_extended_error_code() == Some(ffi::SQLITE_BUSY)) {
            bail!(
                "The file system of {} can't lock files, which the history needs. Set XDG_DATA_HOME \
                 to a folder on a local disk.",
                folder.display()
            );
        }

        Ok(match try_shared_memory(&connection) {
            ffi::SQLITE_BUSY
            | ffi::SQLITE_IOERR_LOCK
            | ffi::SQLITE_IOERR_SHMLOCK
            | ffi::SQLITE_IOERR_SHMMAP
            | ffi::SQLITE_IOERR_SHMOPEN => Self::Rollback,
            _ => Self::WriteAhead,
        })
    }
}

/// Maps and locks the log's index once, and returns SQLite's result code.
///
/// A statement would try a failing lock again for ten seconds, and a time limit can't tell that
/// from a slow disk. So this calls SQLite's file layer, which answers at once.
fn try_shared_memory(connection: &Connection) -> c_int {
    let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
    // SAFETY: the connection is open, and this operation writes one pointer to its last argument.
    let methods = unsafe {
        let operation = ffi::SQLITE_FCNTL_FILE_POINTER;
        let answer = (&raw mut file).cast();
        ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), operation, answer);
        file.as_ref().and_then(|file| file.pMethods.as_ref())
    };
    // Only the second version of the methods has those for shared memory.
    let Some(&ffi::sqlite3_io_methods {
        xShmMap: Some(map),
        xShmLock: Some(lock),
        xShmUnmap: Some(unmap),
        ..
    }) = methods.filter(|methods| methods.iVersion >= 2)
    else {
        return ffi::SQLITE_IOERR_SHMOPEN;
    };
    let mut region = ptr::null_mut();
    // SAFETY: the file lives as long as the connection, which has no log and so makes no such calls
    // itself. The region is never read, and is unmapped before the file is closed.
    unsafe {
        let mut code = map(file, 0, REGION_BYTES, true.into(), &raw mut region);
        for action in [ffi::SQLITE_SHM_LOCK, ffi::SQLITE_SHM_UNLOCK] {
            if code == ffi::SQLITE_OK {
                code = lock(file, 0, 1, action | ffi::SQLITE_SHM_EXCLUSIVE);
            }
        }
        unmap(file, true.into());
        code
    }
}
