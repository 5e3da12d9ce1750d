//! Filters stdin, on which each line is one MCP message, so that every request gets a reply.
//!
//! rmcp sends no reply to a line that nests deeper than its parser goes. So the deepest values are
//! blanked here, at a depth that [`nesting::check`](super::nesting::check) then refuses. Nor does
//! rmcp reply to a line that is too long if the id comes last, as the TypeScript SDK writes it. So
//! such a line is cut off here, and reported to [`oversized`](super::oversized), which answers it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc::UnboundedSender;

use crate::limits::{KB, MESSAGE_BYTES, NESTING};

/// The longest line that the guard passes on: a message, [`CUT_MARK`] and the newline.
pub const LONGEST_LINE: usize = MESSAGE_BYTES + 2;
/// The byte that ends a line that was cut off. No JSON holds it, so rmcp ignores that line.
const CUT_MARK: u8 = 0xFF;
/// The depth from which values are replaced with spaces. It exceeds the limit on arguments by more
/// than the levels that a message wraps them in, and stays under the parser's limit of 128.
const BLANKED_DEPTH: usize = NESTING + 16;
/// The most bytes of an envelope that are kept.
const ENVELOPE_BYTES: usize = 4 * KB;

/// A message with its nested values emptied, such as `{"method":"ping","params":{},"id":7}`.
pub type Envelope = Vec<u8>;

/// A reader that cuts off overlong lines and blanks overly deep JSON values.
pub struct LineGuard<R> {
    inner: R,
    line: LineScanner,
    oversized: UnboundedSender<Envelope>,
}

/// Tracks the length and the JSON structure of the line that is being read.
#[derive(Default)]
struct LineScanner {
    /// How many bytes of the line have been scanned.
    bytes: usize,
    envelope: Envelope,
    /// How many brackets and braces are open.
    depth: usize,
    in_string: bool,
    /// True if the last byte was a backslash that escapes the next one.
    is_escaped: bool,
}

impl<R> LineGuard<R> {
    /// Wraps `inner`. The envelope of each message that is cut off is sent to `oversized`.
    pub fn new(inner: R, oversized: UnboundedSender<Envelope>) -> Self {
        Self { inner, line: LineScanner::default(), oversized }
    }

    /// Filters `bytes` in place. The bytes to pass on end up at the start, and their number is
    /// returned.
    fn filter(&mut self, bytes: &mut [u8]) -> usize {
        let mut written = 0;
        let mut read = 0;
        while read < bytes.len() {
            let plain = self.line.skip_plain_text(&bytes[read..]);
            if plain > 0 {
                bytes.copy_within(read..read + plain, written);
                written += plain;
                read += plain;
                continue;
            }
            if let Some(byte) = self.filter_byte(bytes[read]) {
                bytes[written] = byte;
                written += 1;
            }
            read += 1;
        }
        written
    }

    /// Returns the byte to pass on for `byte`: itself, a space if it is nested too deep, or
    /// [`CUT_MARK`] if it is the first beyond the size limit. Returns None for the rest of an
    /// overlong line, whose envelope is reported at its newline.
    fn filter_byte(&mut self, byte: u8) -> Option<u8> {
        if byte == b'\n' {
            let line = std::mem::take(&mut self.line);
            if line.bytes > MESSAGE_BYTES {
                // The receiver is gone only once the server has stopped.
                let _ = self.oversized.send(line.envelope);
            }
            return Some(byte);
        }

        let level = self.line.scan(byte);
        if self.line.bytes > MESSAGE_BYTES {
            return (self.line.bytes == MESSAGE_BYTES + 1).then_some(CUT_MARK);
        }
        Some(if level < BLANKED_DEPTH { byte } else { b' ' })
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for LineGuard<R> {
    /// Reads from `inner` until some bytes survive the filter, or the input ends.
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        loop {
            ready!(Pin::new(&mut self.inner).poll_read(context, buffer))?;
            let has_ended = buffer.filled().len() == start;
            let kept = self.filter(&mut buffer.filled_mut()[start..]);
            buffer.set_filled(start + kept);
            // An empty read would pass for the end of the input.
            if kept > 0 || has_ended {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl LineScanner {
    /// Skips to the next quote, backslash or newline in an argument's string, and returns how many
    /// bytes that was. Returns 0 outside such a string. This is a fast path: such text is most of a
    /// message, and needs no check.
    fn skip_plain_text(&mut self, bytes: &[u8]) -> usize {
        let is_in_argument = (2..BLANKED_DEPTH).contains(&self.depth);
        if !is_in_argument || !self.in_string || self.is_escaped {
            return 0;
        }
        let room = MESSAGE_BYTES.saturating_sub(self.bytes);
        let bytes = &bytes[..bytes.len().min(room)];
        let count = memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len());
        self.bytes += count;
        count
    }

    /// Advances over `byte`, and returns how many pairs of brackets enclose it. A byte at the
    /// message's top level is also added to the envelope.
    fn scan(&mut self, byte: u8) -> usize {
        let before = self.depth;
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        let level = before.min(self.depth);
        self.bytes += 1;
        if level <= 1 && self.envelope.len() < ENVELOPE_BYTES {
            self.envelope.push(byte);
        }
        level
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    #[test]
    fn skipping_plain_text_changes_nothing_that_comes_out() {
        let nested =
            |levels: usize| format!("{}\"deep text\"{}\n", "[".repeat(levels), "]".repeat(levels));
        let long = "a".repeat(MESSAGE_BYTES);
        let input = [
            r#"{"params":{"text":"a \"[quoted\" b\\","more":"{"},"id":"one"}"#.to_owned() + "\n",
            "{\"params\":{\"text\":\"never closed\n".into(),
            nested(BLANKED_DEPTH - 1),
            nested(BLANKED_DEPTH),
            format!("{{\"params\":{{\"text\":\"{long}\"}},\"id\":\"two\"}}\n"),
            nested(2),
        ]
        .concat();
        let (sender, mut envelopes) = mpsc::unbounded_channel();
        let mut guard = LineGuard::new((), sender);
        let byte_by_byte = Vec::from_iter(input.bytes().filter_map(|byte| guard.filter_byte(byte)));

        let mut filtered = input.into_bytes();
        let kept = guard.filter(&mut filtered);
        assert!(filtered[..kept] == byte_by_byte);
        for _ in 0..2 {
            assert_eq!(envelopes.try_recv().unwrap(), br#"{"params":{},"id":"two"}"#);
        }
    }
}
