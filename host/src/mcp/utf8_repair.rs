//! Repairs the text on stdin, by putting U+FFFD in place of each byte that is not UTF-8 and each
//! `\u` escape of a lone surrogate.
//!
//! rmcp takes a line with either for noise and sends no reply, so its client would wait for ever.
//! `JSON.stringify` writes a lone surrogate for any string that was cut in the middle of an emoji.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::io::{AsyncRead, ReadBuf};

const ESCAPE_BYTES: usize = br"\ud83d".len();

/// A reader that replaces invalid UTF-8 and lone surrogates in a stream of JSON.
pub struct Utf8Repair<R> {
    inner: R,
    /// The start of a character or an escape whose end has yet to be read.
    unfinished: Vec<u8>,
    /// Repaired bytes that have yet to be handed out.
    repaired: Bytes,
}

impl<R> Utf8Repair<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, unfinished: Vec::new(), repaired: Bytes::new() }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Utf8Repair<R> {
    /// Passes a read through if it needs no repair, and else hands out its repaired bytes.
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        while self.repaired.is_empty() {
            let start = buffer.filled().len();
            ready!(Pin::new(&mut self.inner).poll_read(context, buffer))?;
            let read = &buffer.filled()[start..];
            if read.is_empty() || (self.unfinished.is_empty() && is_plain(read)) {
                return Poll::Ready(Ok(()));
            }
            self.unfinished.extend_from_slice(read);
            buffer.set_filled(start);
            self.repaired = take_repaired(&mut self.unfinished).into();
        }
        let count = self.repaired.len().min(buffer.remaining());
        buffer.put_slice(&self.repaired.split_to(count));
        Poll::Ready(Ok(()))
    }
}

/// Returns true if the bytes certainly need no repair, and so can pass without a copy.
fn is_plain(bytes: &[u8]) -> bool {
    !bytes.ends_with(br"\")
        && memchr::memmem::find(bytes, br"\u").is_none()
        && str::from_utf8(bytes).is_ok()
}

/// Removes the start of `bytes`, and returns it repaired. A character or escape at the end that may
/// be unfinished stays in `bytes`, but a finished line is never held back.
fn take_repaired(bytes: &mut Vec<u8>) -> String {
    let invalid_tail = bytes.utf8_chunks().last().map_or(0, |last| last.invalid().len());
    let mut end = bytes.len() - invalid_tail;
    let mut at = 0;
    while let Some(gap) = memchr::memchr(b'\\', &bytes[at..]) {
        at += gap;
        let rest = &mut bytes[at..];
        // This may be the start of a surrogate pair whose rest has yet to be read.
        if rest.len() < 2 * ESCAPE_BYTES && !rest.contains(&b'\n') {
            end = at;
            break;
        }

        let first = code_unit(rest);
        let second = rest.get(ESCAPE_BYTES..).and_then(code_unit);
        at += match (first, second) {
            // A whole surrogate pair is valid.
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE_BYTES,
            // A lone surrogate is not.
            (Some(0xD800..0xE000), _) => {
                rest[..ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                ESCAPE_BYTES
            }
            // Of any other escape, skip the backslash and the character that it escapes.
            _ => 2,
        };
    }
    String::from_utf8_lossy(bytes.drain(..end).as_slice()).into_owned()
}

/// Returns the UTF-16 code unit of the `\uXXXX` escape that `escape` starts with, if it has one.
fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.get(..ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn only_what_is_broken_changes_wherever_the_reads_end() {
        let sound = r"é語😀 \ud83d\ude00 \\ud83d \\\\\n \u00e9 ";
        let input =
            [sound.as_bytes(), b"caf\xe9 \\uDE00 \\\\\\ud83d\\ud83d\\ude00 \\ud83d\n"].concat();
        let expected = format!("{sound}caf\u{fffd} \\ufffd \\\\\\ufffd\\ud83d\\ude00 \\ufffd\n");
        for first in 0..input.len() {
            for second in first..input.len() {
                let reads = input[..first].chain(&input[first..second]).chain(&input[second..]);
                let mut output = String::new();
                Utf8Repair::new(reads).read_to_string(&mut output).await.unwrap();
                assert_eq!(output, expected, "reads end at {first} and {second}");
            }
        }
    }
}
