//! Reads the `.cmd` file that npm installs for a program on Windows, so that we can start what it
//! would start.
//!
//! Through cmd.exe, an argument can't hold a line break, and all of them must fit in 8 KB.

use std::path::{Path, PathBuf};

use super::find_program;
use crate::config::Env;

/// The lines that npm writes before the last one. A file with any other line has been edited, or
/// is not npm's, so it is left to cmd.exe.
const PREAMBLE: &[&str] = &[
    "@ECHO off",
    "GOTO start",
    ":find_dp0",
    "SET dp0=%~dp0",
    "EXIT /b",
    ":start",
    "SETLOCAL",
    "CALL :find_dp0",
    r#"IF EXIST "%dp0%\node.exe" ("#,
    r#"SET "_prog=%dp0%\node.exe""#,
    ") ELSE (",
    r#"SET "_prog=node""#,
    "SET PATHEXT=%PATHEXT:;.JS;=;%",
    ")",
];

/// What a shim starts. The paths are relative to the shim's folder.
#[derive(Debug, PartialEq, Eq)]
enum Target<'a> {
    Script { node_flags: Vec<&'a str>, path: &'a str },
    Executable { path: &'a str },
}

/// Returns the program that the `.cmd` file `shim` would start, and the arguments that it would put
/// first. Returns None if the file is not npm's, or if it needs Node and there is none.
pub fn resolve(shim: &Path, variables: &Env) -> Option<(PathBuf, Vec<String>)> {
    let text = std::fs::read_to_string(shim).ok()?;
    let folder = shim.parent()?;
    match parse(&text)? {
        Target::Executable { path } => Some((folder.join(path), Vec::new())),
        Target::Script { node_flags, path } => {
            let beside = folder.join("node.exe");
            let node = if beside.is_file() { beside } else { find_program("node", variables)? };
            let mut args: Vec<_> = node_flags.into_iter().map(String::from).collect();
            args.push(folder.join(path).to_str()?.to_owned());
            Some((node, args))
        }
    }
}

/// Parses the text of a `.cmd` file. Returns None unless it is exactly what npm writes for a Node
/// script or an `.exe`.
fn parse(text: &str) -> Option<Target<'_>> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let last = lines.next_back()?;
    if !text.contains("CALL :find_dp0") || !lines.all(|line| PREAMBLE.contains(&line)) {
        return None;
    }

    // The line ends in `"%dp0%\PATH" %*`.
    let command = last.strip_suffix("%*")?.trim_end().strip_suffix('"')?;
    let (start, path) = command.split_once(r#""%dp0%\"#)?;
    if !is_literal(path) {
        return None;
    }

    if start.is_empty() {
        return path.ends_with(".exe").then_some(Target::Executable { path });
    }
    let (_, flags) = start.strip_prefix("endLocal & ")?.split_once(r#" & "%_prog%""#)?;
    let node_flags = flags.split_whitespace().collect();
    is_literal(flags).then_some(Target::Script { node_flags, path })
}

/// Returns true if `text` has none of cmd.exe's special characters, so that it would be passed on
/// unchanged.
fn is_literal(text: &str) -> bool {
    !text.contains(['"', '%', '^', '&', '|', '<', '>'])
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOR_NODE: &str = r#"endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%""#;

    fn shim(last_line: &str) -> String {
        format!("{}\r\n\r\n{last_line}\r\n", PREAMBLE.join("\r\n"))
    }

    #[test]
    fn npms_shims_are_read() {
        let script = |node_flags| Target::Script { node_flags, path: r"node_modules\a b\cli.js" };
        for (last_line, target) in [
            (format!(r#"{FOR_NODE}  "%dp0%\node_modules\a b\cli.js" %*"#), script(vec![])),
            (
                format!(r#"{FOR_NODE} --no-warnings=DEP0040 "%dp0%\node_modules\a b\cli.js" %*"#),
                script(vec!["--no-warnings=DEP0040"]),
            ),
            (r#""%dp0%\bin\cli.exe"   %*"#.into(), Target::Executable { path: r"bin\cli.exe" }),
        ] {
            assert_eq!(parse(&shim(&last_line)), Some(target), "{last_line}");
        }
    }

    #[test]
    fn any_other_batch_file_is_left_to_cmd() {
        let npms = shim(&format!(r#"{FOR_NODE}  "%dp0%\cli.js" %*"#));
        assert!(parse(&npms).is_some());
        for text in [
            npms.replace("SETLOCAL", "SETLOCAL\r\nSET HTTPS_PROXY=proxy"),
            npms.replace("node", "python"),
            npms.replace(r#"" %*"#, r#"" --profile work %*"#),
            npms.replace(r#"" %*"#, r#"" "work" %*"#),
            npms.replace(r#""%_prog%"  "#, r#""%_prog%" %FLAGS% "#),
            shim(r#""%dp0%\other.cmd"   %*"#),
            "@node \"%~dp0cli.js\" %*\r\n".to_owned(),
            String::new(),
        ] {
            assert_eq!(parse(&text), None, "{text}");
        }
    }
}
