//! Owns the SQLite connection on a thread of its own, and runs the store's jobs there in order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use rusqlite::{Connection, ErrorCode};
use tokio::sync::oneshot;

use super::holder::Holders;
use super::opening::{MIGRATIONS, begin_write, migrate, open};

/// How long to wait for another program to release its lock on the database.
const BUSY_TIMEOUT: Duration = Duration::from_secs(3);
/// After one wait in vain, how long jobs fail at once on a lock, so that a lock that stays doesn't
/// delay every answer.
const NO_WAITING_FOR: Duration = Duration::from_secs(10);
/// How long the connection stays open with no work. An idle server then holds neither the file nor
/// its pages.
const CLOSE_AFTER: Duration = Duration::from_secs(30);
/// How long a small write waits to share a commit with others, since a commit costs more than it
/// does.
const BATCH_WITHIN: Duration = Duration::from_millis(10);

type Job = Box<dyn FnOnce(&mut Worker) + Send>;
type Responder<T> = oneshot::Sender<anyhow::Result<T>>;
type SmallWrite = Box<dyn Fn(&Connection) -> rusqlite::Result<()> + Send>;

/// The callers' side of the database, which sends jobs to its thread.
pub struct Database {
    pub path: PathBuf,
    /// The queue of the thread, which is started by the first job.
    jobs: OnceLock<mpsc::Sender<Job>>,
}

/// The state of the database's thread.
struct Worker {
    path: PathBuf,
    /// `None` until a job needs the database, and again after an idle time.
    connection: Option<Connection>,
    holders: Holders,
    /// When a wait for another program's lock last timed out.
    found_locked: Option<Instant>,
    /// The small writes that wait for a commit, oldest first.
    pending: Vec<PendingWrite>,
}

/// A small write that has been queued, and whose caller awaits its commit.
struct PendingWrite {
    write: SmallWrite,
    reply: Responder<()>,
    queued_at: Instant,
}

/// What a job does if the database's file doesn't exist yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfMissing {
    Create,
    /// Run against an empty database in memory, and create no file.
    UseEmpty,
}

impl Database {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join("history.db"), jobs: OnceLock::new() }
    }

    /// Runs `work` on the database's thread, after all that was handed over before it is written.
    /// If there is no database, `work` sees an empty one, and no file is created.
    pub fn ask<T, F>(&self, work: F) -> impl Future<Output = anyhow::Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Connection, &mut Holders) -> anyhow::Result<T> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        self.send(Box::new(|worker| {
            worker.flush();
            drop(reply.send(worker.run(IfMissing::UseEmpty, work)));
        }));
        awaited(replied)
    }

    /// Runs `work` as one transaction that holds the write lock throughout. The database is created
    /// if it is missing.
    pub fn write<T, F>(&self, work: F) -> impl Future<Output = anyhow::Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Connection, &mut Holders) -> anyhow::Result<T> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        self.send(Box::new(|worker| {
            let written = worker.commit(work);
            // If `work` failed, the small writes were rolled back with it, and are now written
            // alone.
            worker.flush();
            drop(reply.send(written));
        }));
        awaited(replied)
    }

    /// Queues a small `write`. It is committed with the next [`write`](Self::write), or by itself
    /// within [`BATCH_WITHIN`].
    pub fn write_soon(
        &self,
        write: SmallWrite,
    ) -> impl Future<Output = anyhow::Result<()>> + use<> {
        let (reply, replied) = oneshot::channel();
        self.send(Box::new(|worker| {
            worker.pending.push(PendingWrite { write, reply, queued_at: Instant::now() });
        }));
        awaited(replied)
    }

    /// Waits for all queued work, closes the connection, and gives up this process's hold on its
    /// runs. Does nothing if the database was never used.
    pub async fn close(&self) {
        if self.jobs.get().is_some() {
            let (done, closed) = oneshot::channel::<()>();
            self.send(Box::new(move |worker| {
                worker.flush();
                *worker = Worker::new(worker.path.clone());
                drop(done);
            }));
            let _ = closed.await;
        }
    }

    /// Queues `job` for the database's thread, and starts that thread on first use.
    fn send(&self, job: Job) {
        let start = || {
            let (jobs, queue) = mpsc::channel();
            let worker = Worker::new(self.path.clone());
            std::thread::spawn(move || worker.serve(&queue));
            jobs
        };
        // A job that can't be sent drops its reply, which is how its caller learns of it.
        let _ = self.jobs.get_or_init(start).send(job);
    }
}

/// Waits for a job's result. A job that panicked has dropped its sender, which becomes an error.
async fn awaited<T>(replied: oneshot::Receiver<anyhow::Result<T>>) -> anyhow::Result<T> {
    replied.await.context("The history's thread hit a bug")?
}

impl Worker {
    fn new(path: PathBuf) -> Self {
        let holders = Holders::new(path.with_file_name("holders"));
        Self { path, connection: None, holders, found_locked: None, pending: Vec::new() }
    }

    /// Runs jobs until the [`Database`] is dropped. A job that panics fails only its own caller.
    fn serve(mut self, queue: &mpsc::Receiver<Job>) {
        while let Some(job) = self.next_job(queue) {
            let _ = catch_unwind(AssertUnwindSafe(|| job(&mut self)));
        }
    }

    /// Waits for the next job, or returns `None` once the queue is closed and nothing is pending.
    ///
    /// If the oldest small write has waited long enough, the next job is to commit the pending
    /// ones. With none pending, the connection is closed after [`CLOSE_AFTER`] without work.
    fn next_job(&mut self, queue: &mpsc::Receiver<Job>) -> Option<Job> {
        if let Some(oldest) = self.pending.first() {
            let time_left = BATCH_WITHIN.saturating_sub(oldest.queued_at.elapsed());
            if !time_left.is_zero()
                && let Ok(job) = queue.recv_timeout(time_left)
            {
                return Some(job);
            }
            return Some(Box::new(Self::flush));
        }

        if let Ok(job) = queue.recv_timeout(CLOSE_AFTER) {
            return Some(job);
        }
        self.connection = None;
        queue.recv().ok()
    }

    /// Runs the pending small writes and then `work`, in one transaction. If that fails, the small
    /// writes stay pending.
    fn commit<T>(
        &mut self,
        work: impl FnOnce(&Connection, &mut Holders) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let pending = std::mem::take(&mut self.pending);
        let written = self.run(IfMissing::Create, |connection, holders| {
            let transaction = begin_write(connection)?;
            for PendingWrite { write, .. } in &pending {
                write(&transaction)?;
            }
            let value = work(&transaction, holders)?;
            transaction.commit()?;
            Ok(value)
        });

        if written.is_ok() {
            for PendingWrite { reply, .. } in pending {
                drop(reply.send(Ok(())));
            }
        } else {
            self.pending = pending;
        }
        written
    }

    /// Commits the pending small writes. If that fails, they are given up, and each caller gets the
    /// error.
    fn flush(&mut self) {
        if !self.pending.is_empty()
            && let Err(error) = self.commit(|_, _| Ok(()))
        {
            for PendingWrite { reply, .. } in self.pending.drain(..) {
                drop(reply.send(Err(anyhow!("{error:#}"))));
            }
        }
    }

    /// Runs `work` on the database, and rewords any error of SQLite's for the user.
    ///
    /// After a wait for another program's lock has timed out, jobs don't wait for locks until
    /// [`NO_WAITING_FOR`] has passed or a write succeeds.
    fn run<T>(
        &mut self,
        if_missing: IfMissing,
        work: impl FnOnce(&mut Connection, &mut Holders) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let was_just_locked = self.found_locked.is_some_and(|when| when.elapsed() < NO_WAITING_FOR);
        let busy_timeout = if was_just_locked { Duration::ZERO } else { BUSY_TIMEOUT };
        let error = match self.connect_and_run(if_missing, busy_timeout, work) {
            Ok(value) => {
                // Only a write shows that the lock is gone.
                if if_missing == IfMissing::Create {
                    self.found_locked = None;
                }
                return Ok(value);
            }
            Err(error) => error,
        };

        let Some(fault) = error.downcast_ref::<rusqlite::Error>() else { return Err(error) };
        let path = self.path.display();
        Err(match fault.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                if !was_just_locked {
                    self.found_locked = Some(Instant::now());
                }
                anyhow!("{path} is locked by another program. Close that program.")
            }
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => anyhow!(
                "{path} is damaged ({fault}), and was left as it is. Move it aside to start a new history."
            ),
            Some(ErrorCode::DiskFull) => anyhow!("The disk that holds {path} is full. Make room."),
            _ => anyhow!("Can't use {path}: {fault}."),
        })
    }

    /// Opens the database if it isn't open, and runs `work` on it. Statements wait for up to
    /// `busy_timeout` for another program's lock.
    fn connect_and_run<T>(
        &mut self,
        if_missing: IfMissing,
        busy_timeout: Duration,
        work: impl FnOnce(&mut Connection, &mut Holders) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        // The user may have deleted the file, and what is written to a deleted file would be lost.
        if !self.path.exists() {
            self.connection = None;
            if if_missing == IfMissing::UseEmpty {
                let mut empty = Connection::open_in_memory()?;
                migrate(&mut empty, MIGRATIONS)?;
                return work(&mut empty, &mut self.holders);
            }
        }

        let connection = match &mut self.connection {
            Some(connection) => connection,
            closed => closed.insert(open(&self.path, busy_timeout, MIGRATIONS)?),
        };
        connection.busy_timeout(busy_timeout)?;
        work(connection, &mut self.holders)
    }
}
