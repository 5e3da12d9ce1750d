//! Splits AWS's binary event stream into frames.
//!
//! A frame starts with a prelude: its total length, its headers' length and a checksum of those
//! two. Then come the headers, the payload and a checksum of everything.

use brainstorm_sdk::{Failure, FailureKind, http};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
/// The type code of a header whose value is a string.
const STRING_TYPE: u8 = 7;

/// One message of the event stream.
pub struct Frame {
    /// The headers whose value is a string. The others are dropped.
    headers: Vec<(String, String)>,
    pub payload: String,
}

impl Frame {
    /// Returns the value of a header, or `""` if the frame lacks it.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }
}

/// Iterates over the frames of a response's body as they arrive. A frame that is cut off by the end
/// of the body is left out, and a damaged one is a failure.
pub fn read(response: http::Response) -> impl Iterator<Item = Result<Frame, Failure>> {
    let mut buffer = Vec::new();
    // The bytes at the start of `buffer` whose frames have been returned.
    let mut consumed = 0;
    let mut next_frame = move || loop {
        if let Some((frame, length)) = first_frame(&buffer[consumed..])? {
            consumed += length;
            return Ok(Some(frame));
        }

        let chunk = response.next_chunk()?;
        if chunk.is_empty() {
            return Ok(None);
        }
        buffer.drain(..consumed);
        consumed = 0;
        buffer.extend_from_slice(&chunk);
    };
    std::iter::from_fn(move || next_frame().transpose())
}

/// Returns the frame at the start of `bytes` and its length, or `None` if it has not all arrived
/// yet. Fails if the frame is damaged.
fn first_frame(bytes: &[u8]) -> Result<Option<(Frame, usize)>, Failure> {
    let Some(prelude) = bytes.get(..PRELUDE_BYTES) else { return Ok(None) };
    let lengths = verify_checksum(prelude).ok_or_else(damaged)?;
    let length = big_endian(&lengths[..4]);
    let headers_length = big_endian(&lengths[4..]);

    let Some(whole) = bytes.get(..length) else { return Ok(None) };
    let frame = parse_frame(whole, headers_length).ok_or_else(damaged)?;
    Ok(Some((frame, length)))
}

/// Parses all the bytes of one frame. Returns `None` if its checksum or its headers are wrong.
fn parse_frame(bytes: &[u8], headers_length: usize) -> Option<Frame> {
    let content = verify_checksum(bytes)?.get(PRELUDE_BYTES..)?;
    let (headers, payload) = content.split_at_checked(headers_length)?;
    Some(Frame { headers: string_headers(headers)?, payload: lossy_text(payload) })
}

/// Checks the CRC-32 that ends `bytes`. Returns the bytes before it, or `None` if it is wrong.
fn verify_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    (crc32fast::hash(content).to_be_bytes() == *checksum).then_some(content)
}

/// Parses a frame's headers, and returns those whose value is a string. Returns `None` if they are
/// malformed.
///
/// Each header is a byte for its name's length, the name, a byte for its value's type, and the
/// value.
fn string_headers(mut bytes: &[u8]) -> Option<Vec<(String, String)>> {
    let mut headers = Vec::new();
    while let Some(&name_length) = bytes.split_off_first() {
        let name = bytes.split_off(..usize::from(name_length))?;
        let value_type = *bytes.split_off_first()?;
        let length = match value_type {
            0 | 1 => 0, // true, false
            2 => 1,     // byte
            3 => 2,     // short
            4 => 4,     // integer
            5 | 8 => 8, // long, timestamp
            // A byte array or a string starts with its length.
            6 | STRING_TYPE => big_endian(bytes.split_off(..2)?),
            9 => 16, // UUID
            _ => return None,
        };
        let value = bytes.split_off(..length)?;
        if value_type == STRING_TYPE {
            headers.push((lossy_text(name), lossy_text(value)));
        }
    }
    Some(headers)
}

/// Reads `bytes` as an unsigned big-endian number.
fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn lossy_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Returns the failure for a frame that can't be parsed. The host masks keys in every reply, which
/// also breaks the checksum of a frame that held one.
fn damaged() -> Failure {
    let message = "A frame of the reply is damaged, so the answer was discarded. Either this is \
                   not Bedrock's event stream, or the frame held one of your keys and was masked.";
    Failure::new(FailureKind::BadReply, message)
}
