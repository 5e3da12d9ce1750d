//! A home and a project folder that exist for one test.

#![expect(clippy::disallowed_methods, reason = "this module starts the programs under test")]

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Client, Hello, Output};

/// What fake CLIs may use. The machine's own folders stay off `PATH`, as they may hold real agents.
const UTILITIES: &[&str] = &[
    "sh", "bash", "cat", "cp", "env", "grep", "head", "ls", "mkdir", "printf", "rm", "sed",
    "sleep", "touch", "tr", "wc",
];

/// A scratch home and project folder, removed on drop. Keep it alive while its server runs.
///
/// The binary runs in [`project`](Self::project) and inherits no variable. It gets `HOME`, `XDG_*`,
/// `TMPDIR` and `PATH` inside the scratch, `BRAINSTORM_WAIT_MS=0`, and a `BRAINSTORM_CACHE_DIR` beside
/// the binary that all tests share, so that each component is compiled once.
pub struct Scratch {
    binary: PathBuf,
    root: PathBuf,
    variables: BTreeMap<String, OsString>,
    config: Value,
    _folder: TempDir,
}

impl Scratch {
    pub fn new(binary: impl AsRef<Path>) -> Self {
        let binary = std::path::absolute(binary).expect("the binary's path");
        let folder = tempfile::Builder::new().prefix("scratch-").tempdir().expect("a folder");
        let root = folder.path().canonicalize().expect("the folder's real path");
        let cache = binary.with_file_name("test-compile-cache");
        let mut scratch =
            Self { binary, root, variables: BTreeMap::new(), config: json!({}), _folder: folder };
        for (variable, folder) in [
            ("HOME", "home"),
            ("XDG_CONFIG_HOME", "home/.config"),
            ("XDG_CACHE_HOME", "home/.cache"),
            ("XDG_DATA_HOME", "home/.local/share"),
            ("XDG_STATE_HOME", "home/.local/state"),
            ("TMPDIR", "tmp"),
            ("PATH", "bin"),
        ] {
            let path = scratch.root.join(folder);
            fs::create_dir_all(&path).expect("a scratch folder");
            scratch.env(variable, path);
        }
        fs::create_dir(scratch.project()).expect("the project folder");
        for path in UTILITIES.iter().filter_map(find_program) {
            scratch.link(path);
        }
        scratch.env("BRAINSTORM_CACHE_DIR", cache).env("BRAINSTORM_WAIT_MS", "0");
        scratch
    }

    /// The folder that holds all the others.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The working directory of the binary.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// `TMPDIR`.
    pub fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// The one folder on `PATH`.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// The user's own config file.
    pub fn config_path(&self) -> PathBuf {
        self.home().join(".config/brainstorm/config.json")
    }

    /// Sets a variable for processes started from now on.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Removes a variable, such as one of the defaults.
    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Writes a file and its folders, and gives its full path. A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().expect("a file name")).expect("the file's folder");
        fs::write(&path, contents).expect("a scratch file");
        path
    }

    /// Reads a text file. A relative path is in the project.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project().join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Every regular file in the scratch.
    pub fn files(&self) -> Vec<PathBuf> {
        let (mut files, mut folders) = (Vec::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                    Ok(kind) if kind.is_file() => files.push(entry.path()),
                    _ => {}
                }
            }
        }
        files
    }

    /// The files in the scratch that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(text);
        self.files().into_iter().filter(|path| fs::read(path).is_ok_and(holds)).collect()
    }

    /// Replaces the user's config.
    pub fn config(&mut self, config: Value) -> &mut Self {
        self.write(self.config_path(), format!("{config:#}"));
        self.config = config;
        self
    }

    /// Adds an entry, such as [`Endpoint::provider`](crate::Endpoint::provider), to the user's config.
    pub fn provider(&mut self, name: &str, entry: Value) -> &mut Self {
        let mut config = self.config.take();
        config["providers"][name] = entry;
        self.config(config)
    }

    /// Puts a `/bin/sh` script on `PATH`, and gives its path. A script with its own `#!` keeps it.
    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        use std::os::unix::fs::PermissionsExt;
        let path = self.bin().join(name);
        assert!(!path.is_symlink(), "{name} is a link to a real program");
        let first_line = if body.starts_with("#!") { "" } else { "#!/bin/sh\n" };
        self.write(&path, format!("{first_line}{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the script's mode");
        path
    }

    /// Puts a real program on `PATH`: one at a full path, or one that the machine has, such as `git`.
    #[track_caller]
    pub fn link(&self, program: impl AsRef<Path>) -> &Self {
        let program = program.as_ref();
        let Some(target) = find_program(program) else {
            panic!("{} is not installed", program.display());
        };
        let link = self.bin().join(program.file_name().expect("a program name"));
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, link).expect("a link to the program");
        #[cfg(not(unix))]
        fs::copy(target, link).expect("a copy of the program");
        self
    }

    /// Any program, set to run in the project with the scratch's environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).env_clear().envs(&self.variables);
        command
    }

    /// Runs the git that [`Self::link`] has put on the PATH, and returns its output. It must succeed.
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        let mut git = self.program(self.bin().join("git"));
        let output = git.args(identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The binary, set to run in the project with the scratch's environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    /// Runs a terminal command to its end, with an empty stdin.
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_stdin(arguments, "")
    }

    /// Runs a terminal command to its end.
    pub fn run_with_stdin(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the binary starts");
        let (mut stdin, input) = (child.stdin.take().expect("a pipe"), input.as_ref());
        std::thread::scope(|scope| {
            // A command may rightly exit without reading its input.
            // With none, the pipe is closed at once, since an open one gets a warning.
            if input.is_empty() {
                drop(stdin);
            } else {
                scope.spawn(move || stdin.write_all(input).ok());
            }
            child.wait_with_output().expect("the command's output").into()
        })
    }

    /// Starts the MCP server and initializes it.
    #[track_caller]
    pub fn serve(&self) -> Client {
        self.serve_as(&Hello::default())
    }

    /// Starts the MCP server and initializes it as a chosen client.
    #[track_caller]
    pub fn serve_as(&self, hello: &Hello) -> Client {
        let client = Client::spawn(self.command(&[]));
        client.initialize(hello);
        client
    }
}

fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(&name)).find(|file| file.is_file())
}
