//! Runs the check for committed secrets over a local repository's history, and prints each commit
//! that it would block. It prints places and never values. docs/reference/secrets.md has figures.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};

use brainstorm_project::admit;
use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints the commits of a repository that the secret check would block.
#[derive(Parser)]
struct Arguments {
    /// A repository on this machine, which may be bare
    repository: PathBuf,
    /// How many commits to check, from HEAD back, without merges
    count: usize,
    /// Leave out this many of the newest commits
    #[arg(long, default_value_t = 0)]
    skip: usize,
    /// Also print each line at HEAD in which masking hides something
    #[arg(long)]
    masked: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut blobs = Blobs::open(&arguments.repository)?;
    print_blocked_commits(arguments, &mut blobs)?;
    if arguments.masked {
        print_masked_lines(&arguments.repository, &mut blobs)?;
    }
    if blobs.missing > 0 {
        println!("The repository lacks {} files, which were taken as empty.", blobs.missing);
    }
    Ok(())
}

fn print_blocked_commits(arguments: &Arguments, blobs: &mut Blobs) -> Result<()> {
    let count = format!("--max-count={}", arguments.count);
    let skip = format!("--skip={}", arguments.skip);
    let format = ["--raw", "-z", "--no-abbrev", "--find-renames", "--format=%H"];
    let command = [&["log", "--no-merges", &count, &skip][..], &format].concat();
    let log = output(&arguments.repository, &command)?;

    let mut commits = Vec::new();
    let mut blocked = Vec::new();
    let mut fields = log.split_terminator('\0');
    while let Some(field) = fields.next() {
        let entry: Vec<_> = field.trim_start().split(' ').collect();
        let [_, new_mode, old_id, new_id, status] = entry[..] else {
            commits.push(field);
            continue;
        };
        // A rename has its old path first.
        let path =
            fields.nth(usize::from(status.starts_with('R'))).ok_or("git's log is cut off")?;
        let is_file = new_mode.starts_with("100");
        if !is_file || old_id == new_id {
            continue;
        }
        let old = blobs.read(old_id)?;
        let new = blobs.read(new_id)?;
        if let Some(secret) = admit::secrets_between(path, &old, &new) {
            let commit = *commits.last().ok_or("git's log has a file before any commit")?;
            println!("{commit} {path} {:?}", secret.lines);
            blocked.push(commit);
        }
    }
    blocked.dedup();
    println!("{} of {} commits would block.", blocked.len(), commits.len());
    Ok(())
}

fn print_masked_lines(repository: &Path, blobs: &mut Blobs) -> Result<()> {
    let listing = output(repository, &["ls-tree", "-r", "-z", "HEAD"])?;
    let mut all_lines = 0;
    let mut masked_lines = 0;
    for (entry, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        let [_, "blob", id] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
        let Some(text) = admit::as_text(&blobs.read(id)?) else { continue };
        let masked = admit::mask(&text);
        for ((before, after), number) in text.lines().zip(masked.lines()).zip(1..) {
            all_lines += 1;
            if before != after {
                masked_lines += 1;
                println!("HEAD {path} [{number}]");
            }
        }
    }
    println!("{masked_lines} of {all_lines} lines are masked.");
    Ok(())
}

#[expect(clippy::disallowed_methods, reason = "this tool is no part of the product")]
fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    // A partial clone would otherwise fetch the files that it lacks.
    command.env("GIT_NO_LAZY_FETCH", "1").arg("-C").arg(repository);
    command
}

fn output(repository: &Path, arguments: &[&str]) -> Result<String> {
    let output = git(repository).args(arguments).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        let path = repository.display();
        return Err(format!("git can't read {path}. Name a repository that has commits.").into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Reads files by their ids, from one git process.
struct Blobs {
    process: Child,
    answers: BufReader<ChildStdout>,
    missing: usize,
}

impl Blobs {
    fn open(repository: &Path) -> Result<Self> {
        let mut command = git(repository);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("git has no output")?);
        Ok(Self { process, answers, missing: 0 })
    }

    /// The id of an absent side is all zeros.
    fn read(&mut self, id: &str) -> Result<Vec<u8>> {
        if id.bytes().all(|digit| digit == b'0') {
            return Ok(Vec::new());
        }
        let requests = self.process.stdin.as_mut().ok_or("git has no input")?;
        requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let Some(size) = header.split_whitespace().nth(2) else {
            self.missing += 1;
            return Ok(Vec::new());
        };
        // A line feed follows the contents.
        let mut contents = vec![0; size.parse::<usize>()? + 1];
        self.answers.read_exact(&mut contents)?;
        contents.pop();
        Ok(contents)
    }
}
