//! Writes and reads deliberation-mcp's debug log. It has one JSON line for each model call, with
//! timings and counts, and never a prompt or an answer.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use brainstorm_core::Reply;
use serde::Deserialize;

use super::wire::CallMetrics;

const EVENT: &str = "provider_result";

/// One line of the log.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallEvent {
    event: String,
    /// The time, in milliseconds since the epoch or as a timestamp in text.
    pub at: serde_json::Value,
    pub tool: Option<String>,
    pub provider: String,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub ms: Option<f64>,
    pub is_error: bool,
    pub usage: serde_json::Value,
}

/// The end of the log.
#[derive(Default)]
pub struct LogTail {
    pub events: Vec<CallEvent>,
    /// True if the log has earlier lines that were not read.
    pub truncated: bool,
    pub unreadable_lines: usize,
}

/// Appends a line about `reply`, which answered a call of `tool`, to the log at `path`.
pub fn append(path: &Path, tool: &str, reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::json!(CallMetrics::from(reply));
    line["event"] = EVENT.into();
    line["at"] = jiff::Timestamp::now().as_millisecond().into();
    line["tool"] = tool.into();
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // One write, so that the lines of two servers don't mix.
    File::options().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

/// Reads the events in the last `limit` bytes of the log. A log that doesn't exist is empty.
pub fn tail(path: &Path, limit: u64) -> io::Result<LogTail> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(LogTail::default()),
        opened => opened?,
    };
    let skipped = file.metadata()?.len().saturating_sub(limit);
    // Starting a byte early makes the first line always a fragment or empty, so it can be skipped.
    file.seek(SeekFrom::Start(skipped.saturating_sub(1)))?;
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes)?;

    let mut tail = LogTail { truncated: skipped > 0, ..LogTail::default() };
    let text = crate::text::decode(&bytes);
    for line in text.lines().skip(tail.truncated.into()).filter(|line| !line.trim().is_empty()) {
        match serde_json::from_str::<CallEvent>(line) {
            Ok(event) if event.event == EVENT => tail.events.push(event),
            Ok(_) => {}
            Err(_) => tail.unreadable_lines += 1,
        }
    }
    Ok(tail)
}
