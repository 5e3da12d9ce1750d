//! Rewrites stray error lines in an event stream as proper server-sent events.
//!
//! Some servers write an error as a line that is no event, which an SSE parser would skip:
//! llama.cpp writes `error: {...}`, and gateways write a bare `{"error": ...}`.

const ERROR_FIELD: &[u8] = b"error:";

/// A filter for a stream's bytes, which goes before the SSE parser.
#[derive(Default)]
pub struct ErrorLines {
    /// The start of the current line, held back while it could still become `error:`.
    held: Vec<u8>,
    current_line: LineKind,
}

#[derive(Default, PartialEq)]
enum LineKind {
    /// Too little of the line has arrived to tell.
    #[default]
    Unknown,
    /// The line passes unchanged.
    Ordinary,
    /// The line is being rewritten as an event of its own.
    Error,
}

impl ErrorLines {
    /// Takes the stream's next chunk, and returns the bytes to pass on. A chunk may end anywhere in
    /// a
    /// line.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(chunk.len());
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.current_line == LineKind::Unknown {
                self.held.extend_from_slice(piece);
                if ERROR_FIELD.starts_with(&self.held) {
                    continue;
                }
                self.current_line = self.release_held(&mut out);
            } else {
                out.extend_from_slice(piece);
            }

            if piece.ends_with(b"\n") {
                if self.current_line == LineKind::Error {
                    // A blank line ends the event.
                    out.push(b'\n');
                }
                self.current_line = LineKind::Unknown;
            }
        }
        out
    }

    /// Moves the held start of a line to `out`, and returns the line's kind. An error line is
    /// rewritten
    /// to start a new event.
    fn release_held(&mut self, out: &mut Vec<u8>) -> LineKind {
        let (event_start, rest, kind): (&[u8], &[u8], _) =
            if let Some(message) = self.held.strip_prefix(ERROR_FIELD) {
                (b"\nevent: error\ndata:", message, LineKind::Error)
            } else if self.held.starts_with(b"{") {
                (b"\ndata:", &self.held, LineKind::Error)
            } else {
                (b"", &self.held, LineKind::Ordinary)
            };
        out.extend_from_slice(event_start);
        out.extend_from_slice(rest);
        self.held.clear();
        kind
    }
}
