//! Finds the other programs that a script or a command line starts, so that the sandbox lets them
//! run. It reads their text, and runs nothing.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::config::Env;
use crate::process::find_program;
use crate::process::folders::expand;

/// How much of a script is read. This is enough for any wrapper that a package manager writes.
const SCRIPT_BYTES: u64 = 16 * 1024;
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];
const NODE_EXTENSIONS: [&str; 5] = ["js", "mjs", "cjs", "ts", "mts"];
const OTHER_SCRIPT_EXTENSIONS: [&str; 8] = ["py", "pyz", "sh", "rb", "pl", "php", "lua", "jar"];
/// The first bytes of a script, an ELF file and the two kinds of Mach-O file.
const MAGIC_BYTES: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// Returns the name or path of the interpreter on a script's `#!` line, looking past `env`. Returns
/// None if the file has no such line.
pub fn interpreter(script: &Path) -> Option<String> {
    interpreter_in(&String::from_utf8_lossy(&read_start(script)))
}

/// Returns the paths of a script's interpreter and, for a shell wrapper, of the programs that it
/// hands its arguments to. The result is empty if the file is not a script.
pub fn started_by_script(script: &Path, variables: &Env) -> Vec<PathBuf> {
    let start = read_start(script);
    let text = String::from_utf8_lossy(&start);
    let Some(interpreter) = interpreter_in(&text) else { return Vec::new() };

    let mut programs = Vec::from_iter(find_program(&interpreter, variables));
    if is_shell(Path::new(&interpreter)) {
        let lines = text.lines().map(str::trim);
        for line in lines.filter(|line| line.starts_with("exec ") || line.contains("$@")) {
            let words = shlex::split(line).unwrap_or_default();
            programs.extend(programs_in_command(&words, script.parent(), variables));
        }
    }
    programs
}

/// Returns the scripts and programs among a command's arguments, as in `python3 /tools/ask.py`. The
/// arguments of `env` and of a shell are read as commands themselves.
pub fn started_by_arguments(program: &Path, args: &[String], variables: &Env) -> Vec<PathBuf> {
    if program.ends_with("env") {
        return programs_in_command(args, None, variables);
    }
    let mut programs = programs_named_by_path(args, None, variables);
    if is_shell(program) {
        for words in args.iter().filter_map(|arg| shlex::split(arg)) {
            programs.extend(programs_in_command(&words, None, variables));
        }
    }
    programs
}

/// Returns true if Node runs this script, going by its file extension or its `#!` line.
pub fn is_for_node(script: &Path) -> bool {
    has_extension(script, &NODE_EXTENSIONS)
        || interpreter(script).is_some_and(|name| name.ends_with("node"))
}

/// Returns the interpreter that the `#!` line at the start of `text` names, if there is one.
fn interpreter_in(text: &str) -> Option<String> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    let words: Vec<_> = line.split_whitespace().map(String::from).collect();
    command_name(&words).map(String::from)
}

/// Returns the word of a command that names the program to run. It skips `exec`, `env`, their
/// options and any variable assignments.
fn command_name(words: &[String]) -> Option<&str> {
    let mut words = words.iter().map(|word| word.strip_prefix("-S").unwrap_or(word));
    while let Some(word) = words.next() {
        let is_launcher = word == "exec" || Path::new(word).ends_with("env");
        if ["-u", "-a", "-C"].contains(&word) {
            // The option's value is no program.
            words.next();
        } else if !(is_launcher || word.is_empty() || word.starts_with('-') || word.contains('=')) {
            return Some(word);
        }
    }
    None
}

/// Returns the programs that the `words` of a command name: those given by a path, and the command
/// itself if it is on PATH. `script_folder` is the folder of the script that holds the command, if
/// any.
fn programs_in_command(
    words: &[String],
    script_folder: Option<&Path>,
    variables: &Env,
) -> Vec<PathBuf> {
    let name = command_name(words).filter(|name| !name.contains('/'));
    let mut programs = programs_named_by_path(words, script_folder, variables);
    programs.extend(name.and_then(|name| find_program(name, variables)));
    programs
}

/// Returns the programs among `words` that are given by an absolute path, or by a path from
/// `script_folder`. Only programs count, so a data file, as in `cat ~/notes.txt`, stays unreadable.
fn programs_named_by_path(
    words: &[String],
    script_folder: Option<&Path>,
    variables: &Env,
) -> Vec<PathBuf> {
    // A wrapper finds its own folder through a variable or through `$(dirname "$0")`.
    let beside_script = |word: &str| {
        let (_, rest) = word.rsplit_once(")/").or_else(|| word.split_once('/'))?;
        Some(script_folder?.join(rest))
    };
    let paths =
        words.iter().filter_map(|word| expand(word, variables).or_else(|| beside_script(word)));
    paths.filter(|path| path.is_absolute() && is_program(path)).collect()
}

/// Returns true if `path` is a script or an executable, going by its file extension or its first
/// bytes.
fn is_program(path: &Path) -> bool {
    if has_extension(path, &NODE_EXTENSIONS) || has_extension(path, &OTHER_SCRIPT_EXTENSIONS) {
        return path.is_file();
    }
    let start = read_start(path);
    MAGIC_BYTES.iter().any(|magic| start.starts_with(magic))
}

fn is_shell(program: &Path) -> bool {
    SHELLS.iter().any(|shell| program.ends_with(shell))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}

/// Returns the first `SCRIPT_BYTES` of a file. The result is empty for anything but a regular file,
/// since opening a pipe could wait for ever.
pub fn read_start(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file()
        && let Ok(file) = File::open(path)
    {
        // A file that can't be read names nothing, and fails with its own error when it is run.
        let _ = file.take(SCRIPT_BYTES).read_to_end(&mut start);
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_names_the_interpreter() {
        for (text, expected) in [
            ("#!/bin/sh\necho", Some("/bin/sh")),
            ("#! /v/bin/python -E", Some("/v/bin/python")),
            ("#!/usr/bin/env node\r\n", Some("node")),
            ("#!/usr/bin/env -S node --no-warnings=DEP0040", Some("node")),
            ("#!/usr/bin/env -Snode --no-warnings", Some("node")),
            ("#!/usr/bin/env -S -u DEBUG A=1 python3 -u", Some("python3")),
            ("#!/usr/bin/env", None),
            ("echo", None),
        ] {
            assert_eq!(interpreter_in(text).as_deref(), expected, "{text}");
        }
    }
}
