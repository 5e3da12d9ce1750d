//! Work that would hold up other callers. It runs off the serving threads, and a cancel stops it.

use brainstorm_core::IsStopped;
use tokio::sync::Mutex;
use tokio::task::JoinError;
use tokio_util::sync::CancellationToken;

/// Large work runs one at a time, because the largest merge of findings holds 200 MB.
static TURN: Mutex<()> = Mutex::const_new(());

/// Runs `work` on a blocking thread. Dropping the future tells `work` to stop.
pub async fn apart<T: Send + 'static>(work: impl FnOnce(IsStopped) -> T + Send + 'static) -> T {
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

/// [`apart`], one at a time.
pub async fn in_turn<T: Send + 'static>(work: impl FnOnce(IsStopped) -> T + Send + 'static) -> T {
    let turn = TURN.lock().await;
    apart(move |is_stopped| {
        let _turn = turn;
        work(is_stopped)
    })
    .await
}
