//! Runs the provider's approved command template.
//!
//! The adapter supplies texts and picks among the names that its manifest declares. It chooses no
//! program, flag or variable. One call may spawn once, probes aside.
//!
//! ```
//! use brainstorm_sdk::process::Command;
//! use brainstorm_sdk::testing::{Host, Run};
//!
//! let host = Host::new().run(Run::exit(0).stdout("one\ntwo\n"));
//! let child = Command::new("Be brief.", "Count.").switch("json").spawn()?;
//! assert_eq!(child.lines().collect::<Result<Vec<_>, _>>()?, ["one", "two"]);
//! assert_eq!(child.wait()?.exit_code, Some(0));
//! assert_eq!(host.spawned()[0].switches, ["json"]);
//! # Ok::<(), brainstorm_sdk::Failure>(())
//! ```

use crate::Failure;
pub use crate::bindings::brainstorm::provider::process::Output;
use crate::imports::process as host;

/// Runs the manifest's probe of this name: a command with fixed arguments, such as one that lists a
/// CLI's features. The host caches its output.
pub fn probe(name: &str) -> Result<Output, Failure> {
    host::probe(name)
}

/// A builder for the texts, files and switches that fill in the command template.
#[must_use]
pub struct Command<'a> {
    system: &'a str,
    prompt: &'a str,
    files: Vec<(String, String)>,
    switches: Vec<String>,
}

impl<'a> Command<'a> {
    /// Creates a command with this system text and prompt, and no scratch file or switch.
    pub fn new(system: &'a str, prompt: &'a str) -> Self {
        Self { system, prompt, files: Vec::new(), switches: Vec::new() }
    }

    /// Sets the content of a scratch file that the manifest declares.
    pub fn file(mut self, name: &str, text: impl Into<String>) -> Self {
        self.files.push((name.to_owned(), text.into()));
        self
    }

    /// Turns on a switch: a named group of arguments that the manifest declares.
    pub fn switch(mut self, name: &str) -> Self {
        self.switches.push(name.to_owned());
        self
    }

    /// Starts the command.
    pub fn spawn(self) -> Result<Child, Failure> {
        host::spawn(self.system, self.prompt, &self.files, &self.switches).map(Child)
    }
}

/// A running command. Dropping it ends the process tree.
pub struct Child(host::Child);

impl Child {
    /// Waits for the next complete lines of stdout. An empty result means that stdout has ended.
    pub fn next_lines(&self) -> Result<Vec<String>, Failure> {
        self.0.next_lines()
    }

    /// Iterates over the lines of stdout as they arrive. They are fetched in batches, so dropping
    /// the iterator early can lose the rest of a batch.
    pub fn lines(&self) -> impl Iterator<Item = Result<String, Failure>> {
        crate::flatten_batches(|| self.next_lines())
    }

    /// Waits for the command to exit. The output's `stdout` holds only what has not been read as
    /// lines.
    pub fn wait(self) -> Result<Output, Failure> {
        self.0.wait()
    }
}
