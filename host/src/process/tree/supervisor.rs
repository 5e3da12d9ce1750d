//! The supervisor, a helper process that stands between the server and one CLI on Unix.
//!
//! A server that gets SIGKILL cannot end its children, but the kernel closes its pipes. So the
//! supervisor reads a [`LaunchPlan`] from stdin, starts the program, and ends the whole tree as
//! soon as either the program exits or stdin closes.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, kill_process_group, setsid, wait,
};

use super::LaunchPlan;
use crate::process::sandbox;

/// The first argument, which makes the brainstorm binary act as a supervisor.
pub const ARGUMENT: &str = "--supervise-agent-cli";
/// The time between SIGTERM and SIGKILL, in which the program can finish a write, such as that of a
/// refreshed token.
const GRACE: Duration = Duration::from_millis(300);
/// The exit code for a program that could not be started, as in a shell.
const CANNOT_EXECUTE: i32 = 126;

/// What the supervisor's threads report to its main thread.
enum Event {
    /// The program itself has ended.
    Exited(WaitStatus),
    /// The supervisor's stdin has closed: the server dropped the call, or died.
    Abandoned,
    /// Every process of the tree has ended and has been reaped.
    NoChildLeft,
}

/// Supervises one program, and then exits with that program's exit code.
pub fn run() -> ! {
    match supervise() {
        Ok(Some(code)) => process::exit(code),
        // Dying of a signal tells the server that the program did.
        Ok(None) => _ = kill_process(getpid(), Signal::KILL),
        Err(error) => _ = writeln!(io::stderr(), "{error}"),
    }
    process::exit(CANNOT_EXECUTE)
}

/// Reads a plan from stdin, starts its program, and kills the whole tree once the program exits or
/// stdin closes.
///
/// Returns the program's exit code, or None if a signal ended it or the server went away. In that
/// last case it also removes the scratch folder.
fn supervise() -> io::Result<Option<i32>> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let plan: LaunchPlan = serde_json::from_str(&line)?;
    drop(line);

    let mut program = start(&plan).map_err(|error| {
        io::Error::other(format!("{} could not be started: {error}", plan.program.display()))
    })?;
    let leader = Pid::from_child(&program);
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // A signal to every process of our name must leave this one to clean up.
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }

    if let Some(mut stdin) = program.stdin.take() {
        // A program may exit without reading its prompt; its own error is the one to show.
        thread::spawn(move || stdin.write_all(plan.stdin.as_bytes()));
    }

    let events = watch(leader);
    let first = events.recv();
    if !matches!(first, Ok(Event::Exited(_))) {
        let _ = kill_process_group(leader, Signal::TERM);
        let _ = events.recv_timeout(GRACE);
    }
    kill_tree(leader, &events);
    match first {
        Ok(Event::Exited(status)) => Ok(status.exit_status()),
        _ => fs::remove_dir_all(&plan.scratch).map(|()| None),
    }
}

/// Starts the plan's program in its sandbox and in a session of its own, with only the plan's
/// variables.
fn start(plan: &LaunchPlan) -> io::Result<process::Child> {
    // Orphans become our children, so that leaving the process group is no way out.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;

    let mut command = sandbox::command(plan)?;
    command
        .args(&plan.args)
        .env_clear()
        .envs(&plan.env)
        .current_dir(&plan.cwd)
        .stdin(Stdio::piped());
    // SAFETY: these are plain system calls, and no other thread exists yet.
    unsafe {
        command.pre_exec(|| {
            // A new session is a new group, and has no terminal to read from or type into.
            setsid()?;
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            Ok(())
        });
    }
    command.spawn()
}

/// Starts two threads and returns their events. One waits for stdin to close. The other reaps every
/// child process, and reports when `leader`, the program itself, has exited.
fn watch(leader: Pid) -> mpsc::Receiver<Event> {
    let (sender, events) = mpsc::channel();
    let on_close = sender.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        on_close.send(Event::Abandoned)
    });
    thread::spawn(move || {
        while let Ok(Some((pid, status))) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))
        {
            if pid == leader {
                sender.send(Event::Exited(status))?;
            }
        }
        sender.send(Event::NoChildLeft)
    });
    events
}

/// Kills the program's process group and then every child of this process, for up to two seconds. A
/// killed process's own children become ours, so this repeats until there are none.
fn kill_tree(leader: Pid, events: &mpsc::Receiver<Event>) {
    const PAUSE: Duration = Duration::from_millis(5);
    // A process that we may not kill, such as one under sudo, must not hold up the answer.
    const ROUNDS: usize = 400;
    let _ = kill_process_group(leader, Signal::KILL);
    for _ in 0..ROUNDS {
        match events.recv_timeout(PAUSE) {
            Ok(Event::NoChildLeft) | Err(mpsc::RecvTimeoutError::Disconnected) => return,
            _ => {
                for child in children() {
                    let _ = kill_process(child, Signal::KILL);
                }
            }
        }
    }
}

/// Returns the ids of this process's children. The result is empty on a system without Linux's
/// /proc, where orphans aren't handed to us either.
fn children() -> impl Iterator<Item = Pid> {
    let own_id = process::id().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The line reads `pid (name) state parent ...`, and the name may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let (_, after_name) = stat.rsplit_once(')')?;
        let parent_id = after_name.split_whitespace().nth(1)?;
        (parent_id == own_id).then_some(pid)
    })
}
