//! Runs git to read a repository, and keeps it from writing to that or from starting other
//! programs. This module knows nothing of reviews or of what may be sent.

#[cfg(unix)]
mod lifeline;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::workspace::display_path;

/// The timeout for one command. Git can wait for ever, as on a FIFO where it expects a file.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How often a running command is checked for a cancel or the timeout.
const POLL: Duration = Duration::from_millis(50);

/// Each overrides a setting through which a repository could start a program, make git write the
/// index, or change what a diff looks like.
const OVERRIDES: &[&str] = &[
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.splitIndex=false",
    "diff.autoRefreshIndex=false",
    "diff.orderFile=/dev/null",
    "grep.fullName=false",
];

/// The error for a git command that failed with no message, as `git grep` does when nothing
/// matches.
#[derive(Debug)]
pub struct SilentFailure;

impl std::fmt::Display for SilentFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("git said: nothing")
    }
}

/// A runner of git commands in one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    /// Overrides that switch off the configured clean and smudge filters.
    filters_off: Vec<String>,
    /// Git must use the repository in `folder`, whatever `GIT_DIR` and the like in the environment
    /// say.
    ignores_hook_variables: bool,
    /// A temporary index to use in place of the repository's.
    index: Option<PathBuf>,
    cancel: CancellationToken,
    #[cfg(unix)]
    lifeline: Option<std::sync::Arc<lifeline::Lifeline>>,
}

/// Asks git for the top folder of the repository that holds `folder`. Fails if there is none, or if
/// its working tree is elsewhere.
pub fn repository_of(folder: &Path, cancel: &CancellationToken) -> anyhow::Result<PathBuf> {
    let git = Git::with_filters(folder, cancel);
    let top = git.text(&["rev-parse", "--show-toplevel"]).with_context(|| {
        format!(
            "Cannot read a git repository in {}. Run this inside one, or give a diff instead",
            display_path(folder)
        )
    })?;
    let top = Path::new(top.trim_end_matches(['\r', '\n'])).canonicalize()?;
    // `core.worktree` can point anywhere.
    ensure!(
        folder.canonicalize()?.starts_with(&top),
        "The repository in {} keeps its files elsewhere, in {}.",
        display_path(folder),
        display_path(&top)
    );
    Ok(top)
}

impl Git {
    /// Returns a runner that leaves the repository's filters on. A filter is a program, so this is
    /// only for commands that read no file of the working tree.
    pub fn with_filters(folder: &Path, cancel: &CancellationToken) -> Self {
        Self {
            folder: folder.to_path_buf(),
            filters_off: Vec::new(),
            ignores_hook_variables: false,
            index: None,
            cancel: cancel.clone(),
            #[cfg(unix)]
            lifeline: lifeline::Lifeline::start().map(Into::into),
        }
    }

    /// Returns a runner for `folder` with all clean and smudge filters switched off. Fails if one
    /// can't be.
    pub fn new(folder: &Path, cancel: &CancellationToken) -> anyhow::Result<Self> {
        Self::with_filters(folder, cancel).without_filters()
    }

    /// Returns a runner, with filters off, for the repository whose top is `top`, even if a hook's
    /// environment variables name another.
    pub fn for_repository_at(top: &Path, cancel: &CancellationToken) -> anyhow::Result<Self> {
        let git = Self::with_filters(top, cancel);
        Self { ignores_hook_variables: true, ..git }.without_filters()
    }

    /// Adds an override that empties each `filter.*` setting in git's config. Fails for a name that
    /// can't be overridden.
    fn without_filters(mut self) -> anyhow::Result<Self> {
        let keys = self.output(&["config", "--null", "--name-only", "--list"], &[])?;
        for key in keys.split(|byte| *byte == 0).filter(|key| key.starts_with(b"filter.")) {
            // `-c` splits at the first `=`, so such a filter would stay on.
            let Some(key) = str::from_utf8(key).ok().filter(|key| !key.contains('=')) else {
                let key = String::from_utf8_lossy(key);
                bail!("The git setting `{key}` cannot be switched off. Give a diff instead.");
            };
            self.filters_off.push(format!("{key}="));
        }
        Ok(self)
    }

    /// Returns a runner that uses the file `index` in place of the repository's index.
    pub fn with_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..self.clone() }
    }

    /// Fails if the call was cancelled. Long work between git commands polls this.
    pub fn check_not_cancelled(&self) -> anyhow::Result<()> {
        ensure!(!self.cancel.is_cancelled(), "The call was cancelled.");
        Ok(())
    }

    /// Returns whether git's config sets up a filter of this name. It is always false for a runner
    /// from [`Self::with_filters`].
    pub fn has_filter(&self, name: &str) -> bool {
        self.filters_off.iter().any(|setting| setting.starts_with(&format!("filter.{name}.")))
    }

    /// Returns the paths of the submodules that have changes of their own, or whose state can't be
    /// read. Git is not left to look by itself, since it would run there with the submodule's
    /// filters on.
    pub fn edited_submodules(&self) -> anyhow::Result<Vec<String>> {
        let is_edited = |folder: &Path| -> anyhow::Result<bool> {
            let git = Self::for_repository_at(folder, &self.cancel)?;
            let status =
                git.text(&["status", "--porcelain", "-unormal", "--ignore-submodules=dirty"])?;
            Ok(!status.is_empty() || !git.edited_submodules()?.is_empty())
        };

        let entries = self.text(&["ls-files", "--stage", "-z"])?;
        let paths = (entries.split('\0'))
            .filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let edited = paths.filter(|path| {
            let folder = self.folder.join(path);
            let is_here = folder.canonicalize().is_ok_and(|real| real == folder);
            is_here && folder.join(".git").exists() && is_edited(&folder).unwrap_or(true)
        });
        Ok(edited.map(String::from).collect())
    }

    /// Runs git with no input, and returns its stdout as text.
    pub fn text(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.output(arguments, &[])?).into_owned())
    }

    /// Returns the bytes of the file at `path` in `revision`. Returns None if there is no such
    /// file, or git fails.
    pub fn bytes_at(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        self.output(&["cat-file", "blob", &format!("{revision}:./{path}")], &[]).ok()
    }

    /// Runs git with `input` on its stdin, and returns its stdout.
    pub fn output(&self, arguments: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut output = Vec::new();
        self.stream(arguments, input, |stdout| Ok(stdout.read_to_end(&mut output).map(drop)?))?;
        Ok(output)
    }

    /// Runs git with `input` on its stdin, and hands its stdout to `read`. Git is killed if `read`
    /// fails, on a cancel or at the timeout. If git itself fails, the error has the first line of
    /// its stderr that is not a warning.
    pub fn stream(
        &self,
        arguments: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut child = (self.command().args(arguments).spawn())
            .context("Cannot run git. Install it, or give a diff instead")?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) = pipes else {
            bail!("git was started without pipes");
        };

        let (outcome, status, stderr_output) = std::thread::scope(|threads| {
            threads.spawn(move || stdin.write_all(input));
            let stderr_output = threads.spawn(move || {
                let mut bytes = Vec::new();
                stderr.read_to_end(&mut bytes).map(|_| bytes)
            });
            let (finished, reading) = mpsc::channel();
            let status = threads.spawn(move || watch(child, &reading, &self.cancel, TIME_LIMIT));
            let outcome = read(&mut BufReader::new(stdout));
            finished.send(outcome.is_ok()).ok();
            (outcome, status.join().ok(), stderr_output.join().ok().and_then(Result::ok))
        });

        let status = status.context("git could not be waited for")??;
        outcome?;
        if status.success() {
            return Ok(());
        }
        let stderr_output = stderr_output.unwrap_or_default();
        let stderr_output = String::from_utf8_lossy(&stderr_output);
        match stderr_output.lines().find(|line| !line.starts_with("warning:")) {
            Some(cause) => bail!("git said: {cause}"),
            None => bail!(SilentFailure),
        }
    }

    /// Builds a git command with the safety overrides and piped stdio, to which the caller adds
    /// arguments.
    #[expect(clippy::disallowed_methods, reason = "git is the one program that this crate runs")]
    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.folder).args(["--no-pager", "--no-optional-locks"]);
        for setting in OVERRIDES.iter().copied().chain(self.filters_off.iter().map(String::as_str))
        {
            command.args(["-c", setting]);
        }

        // The environment is inherited, because a pre-commit hook names the index to read in it.
        // A partial clone would fetch missing objects through the transport that it configures.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        command.env_remove("GIT_DIFF_OPTS").env_remove("GIT_CONFIG");
        if self.ignores_hook_variables {
            command.env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".").env_remove("GIT_INDEX_FILE");
        }
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }

        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        if let Some(lifeline) = &self.lifeline {
            lifeline.hold(&mut command);
        }
        command
    }
}

/// Waits for git, and returns its exit status. `reading` says whether its output was read
/// successfully, and git is killed if not. A cancel or the time `limit` also kills it, and is an
/// error.
fn watch(
    mut git: Child,
    reading: &Receiver<bool>,
    cancel: &CancellationToken,
    limit: Duration,
) -> anyhow::Result<ExitStatus> {
    let started = Instant::now();
    let must_stop = || cancel.is_cancelled() || started.elapsed() >= limit;
    let read_result = loop {
        match reading.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if !must_stop() => {}
            read_result => break read_result,
        }
    };

    if read_result != Ok(true) {
        git.kill().ok();
    }
    let status = git.wait()?;
    ensure!(!cancel.is_cancelled(), "The call was cancelled.");
    ensure!(
        read_result != Err(RecvTimeoutError::Timeout),
        "git did not finish in {} s. Give a diff instead.",
        limit.as_secs()
    );
    Ok(status)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "it stands in for a git that hangs")]
    fn a_command_that_hangs_is_ended_at_the_limit() {
        let hanging = Command::new("/bin/sleep").arg("600").spawn().unwrap();
        let (_unfinished, reading) = mpsc::channel();
        let error = watch(hanging, &reading, &CancellationToken::new(), POLL).unwrap_err();
        assert!(error.to_string().starts_with("git did not finish"), "{error}");
    }
}
