//! Limits a guest's CPU time, and keeps a busy guest from blocking other work. Only time spent
//! running counts, never time spent waiting.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmtime::Engine;

use crate::failure::{Failure, FailureKind};
use crate::limits::GUEST_CPU;

/// How often a busy guest yields to other tasks.
const SLICE: Duration = Duration::from_millis(10);

/// A thread that advances Wasmtime's epoch every `SLICE`, which makes each running guest yield. It
/// is parked while no guest runs.
pub struct Ticker {
    /// The number of guests that are being polled now.
    running: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    /// Starts the ticker's thread for `engine`. The thread lasts as long as the process.
    pub fn start(engine: Engine) -> std::io::Result<Arc<Self>> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = running.clone();
        let tick = move || loop {
            if watched.load(SeqCst) == 0 {
                thread::park();
            }
            thread::sleep(SLICE);
            engine.increment_epoch();
        };
        let thread =
            thread::Builder::new().name("wasm-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Arc::new(Self { running, thread }))
    }

    /// Runs the future `guest`, and adds up the time spent polling it. Fails with `Denied` if it is
    /// still unfinished once that time passes `GUEST_CPU`.
    pub async fn with_cpu_budget<T>(&self, guest: impl Future<Output = T>) -> Result<T, Failure> {
        let mut guest = pin!(guest);
        let mut used = Duration::ZERO;
        poll_fn(|context| {
            self.running.fetch_add(1, SeqCst);
            self.thread.unpark();
            let started = Instant::now();
            let polled = guest.as_mut().poll(context);
            used += started.elapsed();
            self.running.fetch_sub(1, SeqCst);

            if polled.is_pending() && used > GUEST_CPU {
                let message = format!(
                    "The adapter used its limit of {} s of CPU time for one call, and was stopped.",
                    GUEST_CPU.as_secs()
                );
                return Poll::Ready(Err(Failure::new(FailureKind::Denied, message)));
            }
            polled.map(Ok)
        })
        .await
    }
}
