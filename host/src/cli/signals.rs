//! Catches Ctrl-C and SIGTERM, so that a command can stop its run and still print what it has.

use std::io;

/// Starts catching SIGINT and SIGTERM. The future completes at the first of them, with the exit
/// code that a shell expects for that signal.
#[cfg(unix)]
pub fn next_signal() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

/// Starts catching Ctrl-C. The future completes when it comes, with the exit code 130.
#[cfg(windows)]
pub fn next_signal() -> io::Result<impl Future<Output = u8>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.map_or(130, |()| 130) })
}

/// Exits the process at the next signal. Once signals are caught they no longer end the process, so
/// this is spawned to let the user kill one that hangs while it winds down.
pub async fn exit_at_next_signal() -> io::Result<()> {
    std::process::exit(next_signal()?.await.into())
}
