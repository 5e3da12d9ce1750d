//! Serves one MCP client on stdin and stdout.
//!
//! Stdin passes through three readers before rmcp parses it: [`Utf8Repair`] mends broken
//! characters, [`LineGuard`] bounds each message, and [`EofSignal`] notices the end. They work on
//! the stream rather than on whole lines, so an overlong line is never held in memory.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::line_guard::{LONGEST_LINE, LineGuard};
use super::oversized::AnswerOversized;
use super::utf8_repair::Utf8Repair;
use super::{Server, Service};

/// How long the server goes on after stdin closes, for the replies that are nearly ready.
const LAST_REPLIES: Duration = Duration::from_millis(300);

/// Serves MCP until stdin closes. It then doesn't wait for models, since nobody is left to read
/// their answers.
pub async fn serve_stdio(service: Arc<Service>) -> anyhow::Result<()> {
    let (stdin, stdout) = rmcp::transport::io::stdio_pipes();
    let closed = CancellationToken::new();
    let (report_oversized, oversized) = mpsc::unbounded_channel();
    let stdin = LineGuard::new(Utf8Repair::new(stdin), report_oversized);
    let stdin = EofSignal { inner: stdin, closed: closed.clone() };
    let lines = AsyncRwTransport::new_server(stdin, stdout).with_max_line_length(LONGEST_LINE);
    let transport = AnswerOversized { inner: lines, oversized };

    let serving = async {
        Server::new(service).serve(transport).await?.waiting().await?;
        anyhow::Ok(())
    };
    let abandoned = async {
        closed.cancelled().await;
        tokio::time::sleep(LAST_REPLIES).await;
    };
    tokio::select! {
        served = serving => if closed.is_cancelled() { Ok(()) } else { served },
        () = abandoned => Ok(()),
    }
}

/// A reader that passes everything through, and cancels `closed` at the end of the input.
struct EofSignal<R> {
    inner: R,
    closed: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for EofSignal<R> {
    /// Reads from `inner`. A read that adds nothing to a buffer with room means that it has ended.
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = ready!(Pin::new(&mut self.inner).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.closed.cancel();
        }
        Poll::Ready(read)
    }
}
