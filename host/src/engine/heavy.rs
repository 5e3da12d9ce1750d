//! Runs CPU-heavy work off the threads that serve requests, in a way that a cancel can stop.

use brainstorm_core::IsStopped;
use tokio::sync::Mutex;
use tokio::task::JoinError;
use tokio_util::sync::CancellationToken;

/// Lets large work run only one at a time, because the largest merge of findings takes 200 MB.
static EXCLUSIVE: Mutex<()> = Mutex::const_new(());

/// Runs `work` on a blocking thread, and passes on its result or its panic. Once the future is
/// dropped, the callback that `work` is given returns true.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce(IsStopped) -> T + Send + 'static,
) -> T {
    let cancel = CancellationToken::new();
    let _cancels_on_drop = cancel.clone().drop_guard();
    let ended = tokio::task::spawn_blocking(move || work(&|| cancel.is_cancelled())).await;
    match ended.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future too.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}

/// Runs `work` as [`run_blocking`] does, but only once all other work that was started this way has
/// ended.
pub async fn run_exclusively<T: Send + 'static>(
    work: impl FnOnce(IsStopped) -> T + Send + 'static,
) -> T {
    let guard = EXCLUSIVE.lock().await;
    run_blocking(move |is_stopped| {
        // The thread holds the lock, so that it stays held until cancelled work has really stopped.
        let _guard = guard;
        work(is_stopped)
    })
    .await
}
