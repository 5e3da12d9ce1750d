//! A running child process, usually an agent CLI, and the reading of its output up to a size limit.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{io, mem};

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};

use super::folders::Scratch;
use super::tree::{LaunchPlan, Tree};
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, WIRE_BYTES};
use crate::secret;

/// How long to keep reading after the program has exited. A process that escaped the tree could
/// hold a pipe open for ever.
const PIPE_TIMEOUT_AFTER_EXIT: Duration = Duration::from_millis(500);
const READ_BYTES: usize = 64 * 1024;

/// The output of a finished program, as text with all known keys masked.
#[derive(Clone, Debug)]
pub struct Output {
    /// None when a signal ended the program.
    pub exit_code: Option<i32>,
    /// The part of stdout that `Child::next_lines` has not already returned.
    pub stdout: String,
    pub stderr: String,
    /// The content of the `{{outfile}}` file, if the program wrote one.
    pub outfile: Option<String>,
}

/// The output of a finished program, as bytes with no key masked.
pub struct RawOutput {
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A running program. Dropping it ends the process tree and removes the scratch folder.
pub struct Child {
    tree: Tree,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    /// The exit status, or None while the program runs.
    status: Option<ExitStatus>,
    /// The total read from stdout and stderr so far.
    bytes_read: usize,
    scratch: Scratch,
}

/// One output stream of the child.
struct Pipe<R> {
    reader: R,
    /// False once the stream has ended.
    open: bool,
    /// The bytes that have been read from the stream but not yet handed to the caller.
    unread: Vec<u8>,
}

impl<R: AsyncReadExt + Unpin> Pipe<R> {
    fn new(reader: R) -> Self {
        Self { reader, open: true, unread: Vec::new() }
    }

    /// Appends the next bytes of the stream to `unread` and returns their count, which is 0 at the
    /// end.
    async fn read(&mut self) -> io::Result<usize> {
        self.unread.reserve(READ_BYTES);
        let count = self.reader.read_buf(&mut self.unread).await?;
        self.open = count > 0;
        Ok(count)
    }
}

impl Child {
    /// Starts the program in `plan`. The child takes over `scratch`, so that the folder lasts as
    /// long as it does.
    pub(super) fn start(plan: LaunchPlan, scratch: Scratch) -> io::Result<Self> {
        let (tree, stdout, stderr) = Tree::start(plan)?;
        Ok(Self {
            tree,
            stdout: Pipe::new(stdout),
            stderr: Pipe::new(stderr),
            status: None,
            bytes_read: 0,
            scratch,
        })
    }

    /// Waits until stdout has at least one more whole line, and returns all such lines with keys
    /// masked. When stdout ends, a last line without a line break counts too. An empty result means
    /// that nothing is left.
    pub async fn next_lines(&mut self) -> Result<Vec<String>, Failure> {
        let mut searched = 0;
        let end = loop {
            let unread = &self.stdout.unread;
            match memchr::memrchr(b'\n', &unread[searched..]) {
                Some(at) => break searched + at + 1,
                None if !self.stdout.open => break unread.len(),
                None => searched = unread.len(),
            }
            self.wait_for_event().await?;
        };
        let lines = masked_text(self.stdout.unread.drain(..end).as_slice());
        Ok(lines.lines().map(String::from).collect())
    }

    /// Waits for the program to end and returns its remaining output, with keys masked. When this
    /// returns, no process of the tree is left.
    pub async fn wait(&mut self) -> Result<Output, Failure> {
        let RawOutput { exit_code, stdout, stderr } = self.wait_raw().await?;
        let outfile = read_outfile(&self.scratch.outfile()).await?.map(|bytes| masked_text(&bytes));
        Ok(Output {
            exit_code,
            stdout: masked_text(&stdout),
            stderr: masked_text(&stderr),
            outfile,
        })
    }

    /// Waits until the program has exited and both pipes have closed, and returns the remaining
    /// output unmasked.
    pub(super) async fn wait_raw(&mut self) -> Result<RawOutput, Failure> {
        while self.stdout.open || self.stderr.open || self.status.is_none() {
            self.wait_for_event().await?;
        }
        Ok(RawOutput {
            exit_code: self.status.and_then(|status| status.code()),
            stdout: mem::take(&mut self.stdout.unread),
            stderr: mem::take(&mut self.stderr.unread),
        })
    }

    /// Waits for one event and records it: more output, a closed pipe, the program's exit, or the
    /// timeout after that exit. Both pipes are read, so that neither fills up and blocks the
    /// program. Fails once the output has passed the size limit.
    async fn wait_for_event(&mut self) -> Result<(), Failure> {
        if self.bytes_read > WIRE_BYTES {
            return Err(too_much_output());
        }
        let bytes_read = tokio::select! {
            biased;
            count = self.stdout.read(), if self.stdout.open => count,
            count = self.stderr.read(), if self.stderr.open => count,
            status = self.tree.wait(), if self.status.is_none() => status.map(|status| {
                self.status = Some(status);
                0
            }),
            () = tokio::time::sleep(PIPE_TIMEOUT_AFTER_EXIT), if self.status.is_some() => {
                self.stdout.open = false;
                self.stderr.open = false;
                Ok(0)
            }
        };
        self.bytes_read += bytes_read.map_err(read_failure)?;
        Ok(())
    }
}

/// Decodes output as UTF-8 and masks every known key in it. An adapter must never see a key, even
/// one that the program prints.
fn masked_text(bytes: &[u8]) -> String {
    secret::scrubbed(String::from_utf8_lossy(bytes).into_owned())
}

/// Reads the file to which the program may have written its answer. Returns None unless `path` is a
/// regular file, since reading a pipe in its place would never end. Fails if the file is too large.
async fn read_outfile(path: &Path) -> Result<Option<Vec<u8>>, Failure> {
    match tokio::fs::symlink_metadata(path).await {
        Ok(file) if file.len() > WIRE_BYTES as u64 => Err(too_much_output()),
        Ok(file) if file.is_file() => tokio::fs::read(path).await.map(Some).map_err(read_failure),
        _ => Ok(None),
    }
}

fn too_much_output() -> Failure {
    let limit = limits::size(WIRE_BYTES);
    Failure::new(FailureKind::TooLong, format!("The CLI's output passed the limit of {limit}."))
}

fn read_failure(error: io::Error) -> Failure {
    Failure::new(FailureKind::Other, format!("The CLI's output could not be read: {error}"))
}
