//! Reads the input that commands take besides their flags: text on stdin, and lists of paths.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use brainstorm_project::{admit, slashed, without_dots};

use super::output;
use crate::config::Config;
use crate::{limits, text};

/// Reads all of stdin as text. Fails if it is binary, or larger than the input limit.
pub fn read_stdin() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let mut stdin = std::io::stdin().take(limits::INPUT_BYTES as u64 + 1);
    stdin.read_to_end(&mut bytes).context("Cannot read stdin")?;
    ensure!(
        bytes.len() <= limits::INPUT_BYTES,
        "The input on stdin is over the limit for one call, {}. Send less.",
        limits::size(limits::INPUT_BYTES)
    );
    admit::as_text(&bytes).context("The data on stdin is binary, not text. Save it as UTF-8.")
}

/// Splits the values of a repeatable flag, each of which may list several globs, into single globs.
pub fn patterns(lists: &[String]) -> Vec<String> {
    lists.iter().flat_map(|list| text::list_of_globs(list)).collect()
}

/// Like [`patterns`], but makes each pattern relative to `top`, the repository's top folder. As in
/// git, the user types them relative to the current folder.
///
/// A pattern stays as it was typed if there is no repository, or if it leads outside it.
pub fn patterns_from_top(lists: &[String], top: Option<&Path>, config: &Config) -> Vec<String> {
    let here = config.paths.cwd.canonicalize().ok();
    let from_top = |path: &String| {
        let top = top?;
        let here = here.as_ref().filter(|here| here.starts_with(top))?;
        without_dots(&here.join(path)).strip_prefix(top).ok().map(slashed)
    };
    let paths = patterns(lists).into_iter().map(|path| from_top(&path).unwrap_or(path));
    paths.map(|path| if path.is_empty() { ".".into() } else { path }).collect()
}

/// Warns if data is piped to a command that won't read it, and returns the same words as a note
/// for the report. `argument` is what the user must give to have it read.
pub fn warn_of_unread_stdin(argument: &str) -> Option<String> {
    if !is_piped() {
        return None;
    }
    let note = format!("The piped input was ignored. To use it, pass {argument}");
    output::eprint(&format!("warning: {note}."));
    Some(note)
}

/// Returns true if stdin is a file with data, or a pipe that has or may yet get some. It doesn't
/// read stdin, since that could block for ever.
#[cfg(unix)]
fn is_piped() -> bool {
    use rustix::fs::{FileType, fstat};

    let Ok(stat) = fstat(std::io::stdin()) else { return false };
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => stat.st_size > 0,
        FileType::Fifo | FileType::Socket => {
            let mut stdin = libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one `pollfd`, which outlives the call.
            unsafe { libc::poll(&mut stdin, 1, 0) };
            // A hang-up alone means that the pipe is empty and closed.
            stdin.revents != libc::POLLHUP
        }
        _ => false,
    }
}

/// Returns true if stdin is a file with data, or a pipe that has or may yet get some. It doesn't
/// read stdin, since that could block for ever.
#[cfg(windows)]
fn is_piped() -> bool {
    use std::io::IsTerminal;
    use std::os::windows::io::AsRawHandle;
    use std::ptr::null_mut;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_TYPE_DISK, FILE_TYPE_PIPE, GetFileSize, GetFileType,
    };
    use windows_sys::Win32::System::Pipes::PeekNamedPipe;

    // Git Bash's terminal is a pipe too.
    if std::io::stdin().is_terminal() {
        return false;
    }
    let stdin = std::io::stdin().as_raw_handle();
    // SAFETY: these only ask about the handle, and each of their outputs may be null.
    unsafe {
        match GetFileType(stdin) {
            FILE_TYPE_DISK => GetFileSize(stdin, null_mut()) > 0,
            // Peeking fails once the pipe is empty and its other end is closed.
            FILE_TYPE_PIPE => {
                PeekNamedPipe(stdin, null_mut(), 0, null_mut(), null_mut(), null_mut()) != 0
            }
            _ => false,
        }
    }
}
