//! The access log of a server over HTTP. Each tool call gets one line on stderr, with the caller,
//! the tool, the models and the cost.

use std::io::Write;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use brainstorm_core::Reply;
use brainstorm_core::cost::Spending;
use indexmap::IndexSet;
use parking_lot::Mutex;

use crate::engine::{Event, Listener};
use crate::secret::scrub;
use crate::store;

/// The most lines that may wait to be written. Further lines are dropped, so that a stderr that
/// nobody reads stalls no call.
const BACKLOG: usize = 4096;

/// A handle to the thread that writes the log.
#[derive(Clone)]
pub struct CallLog {
    /// Sends a line to the thread, or None to end it.
    lines: mpsc::SyncSender<Option<String>>,
}

/// Collects the facts of one call. Its line is logged when it is dropped, so it is written however
/// the call's work ends.
pub struct CallRecord {
    log: CallLog,
    caller: String,
    tool: &'static str,
    started: Instant,
    models: Mutex<IndexSet<String>>,
    replies: Mutex<Vec<Reply>>,
}

impl CallLog {
    /// Starts the thread that writes to stderr, and returns the log with that thread's handle.
    pub fn start() -> (Self, JoinHandle<()>) {
        let (lines, queue) = mpsc::sync_channel::<Option<String>>(BACKLOG);
        let writer = std::thread::spawn(move || {
            while let Ok(Some(line)) = queue.recv() {
                let _ = writeln!(std::io::stderr(), "{line}");
            }
        });
        (Self { lines }, writer)
    }

    /// Tells the thread to end once it has written the lines so far.
    pub fn end(&self) {
        let _ = self.lines.try_send(None);
    }

    /// Starts the record of a call that `caller` makes to `tool`.
    pub fn record_call(&self, caller: &str, tool: &'static str) -> Arc<CallRecord> {
        Arc::new(CallRecord {
            log: self.clone(),
            caller: caller.into(),
            tool,
            started: Instant::now(),
            models: Mutex::default(),
            replies: Mutex::default(),
        })
    }
}

impl CallRecord {
    /// Returns a listener that adds each turn's model and reply to this record, and then passes
    /// the event on to `listener`.
    pub fn wrap_listener(self: Arc<Self>, listener: Listener) -> Listener {
        Arc::new(move |event| {
            match event {
                Event::Started(turn) => {
                    self.models.lock().insert(turn.seat.clone());
                }
                Event::Finished(_, reply) => self.replies.lock().push(reply.clone()),
                _ => {}
            }
            listener(event);
        })
    }
}

impl Drop for CallRecord {
    /// Sends the call's line to the log.
    fn drop(&mut self) {
        let models: Vec<_> = self.models.get_mut().drain(..).collect();
        let cost = Spending::of(&*self.replies.get_mut());
        // Callers choose the models' names, so those are quoted.
        let line = format!(
            "{} call who={:?} tool={} models={:?} cost={:?} ms={}",
            store::stamp(jiff::Timestamp::now()),
            self.caller,
            self.tool,
            models.join(","),
            cost.to_string(),
            self.started.elapsed().as_millis()
        );
        let _ = self.log.lines.try_send(Some(scrub(&line).into_owned()));
    }
}
