//! Builds the command-line arguments of one call from a template's arguments, and checks that the
//! operating system can pass them on.

use std::path::Path;

use super::placeholders::TemplateValues;
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, KB};

/// Marks where the access level's arguments, switches and `extraArgs` go. The default is the end.
const OPTIONS: &str = "{{options}}";

/// Returns the arguments in `template` with their placeholders filled in. `options` replace the
/// `{{options}}` argument, or go at the end if there is none.
///
/// An argument that is just one placeholder with an empty value is left out, and so is the flag
/// before it. So `-m {{model}}` disappears when no model was chosen.
pub fn fill(template: &[String], options: &[&String], values: &TemplateValues) -> Vec<String> {
    let (before, after) = match template.iter().position(|arg| arg == OPTIONS) {
        Some(at) => (&template[..at], &template[at + 1..]),
        None => (template, &[][..]),
    };

    let mut args = Vec::new();
    let mut follows_flag = false;
    for arg in before.iter().chain(options.iter().copied()).chain(after) {
        if !values.is_lone_and_empty(arg) {
            args.push(escape_leading_flag(arg, values.fill(arg)));
        } else if follows_flag {
            args.pop();
        }
        follows_flag = arg.starts_with('-') && arg != "--" && arg != "-" && !arg.contains('=');
    }
    args
}

/// Returns the `filled` argument, with a space in front if a placeholder's value made it start with
/// `-` or `@`. The space stops the program from reading it as a flag, or as an `@file` of further
/// arguments.
fn escape_leading_flag(template: &str, filled: String) -> String {
    let special = ['-', '@'];
    if filled.starts_with(special) && !template.starts_with(special) {
        format!(" {filled}")
    } else {
        filled
    }
}

/// Returns true on Windows for a `.cmd` or `.bat` file, which would run through cmd.exe.
pub fn is_batch_file(program: &Path) -> bool {
    let ending = program.extension().unwrap_or_default();
    cfg!(windows) && (ending.eq_ignore_ascii_case("cmd") || ending.eq_ignore_ascii_case("bat"))
}

/// Fails if the operating system would not pass `args` to `program` intact: they are too long, or
/// they hold a NUL, or a line break in the case of a batch file.
pub fn check(program: &Path, args: &[String]) -> Result<(), Failure> {
    const FIX: &str = "Send less, use an API provider, or, if the program can read its prompt \
                       from stdin, set promptVia to \"stdin\".";
    let name = program.file_name().unwrap_or_default().display();
    let is_batch = is_batch_file(program);
    let limit = if is_batch {
        8 * KB
    } else if cfg!(windows) {
        30 * KB
    } else {
        128 * KB
    };

    let bytes: usize = args.iter().map(String::len).sum();
    if bytes > limit {
        let (size, limit) = (limits::size(bytes), limits::size(limit));
        return Err(Failure::new(
            FailureKind::TooLong,
            format!(
                "{name} takes its prompt as an argument. This one is {size}, and the limit for \
                 arguments is {limit}. {FIX}"
            ),
        ));
    }

    let unpassable = |c| c == '\0' || is_batch && (c == '\n' || c == '\r');
    match args.iter().flat_map(|arg| arg.chars()).find(|&c| unpassable(c)) {
        Some(c) => Err(Failure::new(
            FailureKind::BadRequest,
            format!("An argument of {name} cannot hold the character {c:?}. {FIX}"),
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: &str, prompt: &str) -> Vec<String> {
        let mut values = TemplateValues::default();
        values.set("model", "");
        values.set("system", "");
        values.set("prompt", prompt);
        let template: Vec<_> = template.split(' ').map(String::from).collect();
        fill(&template, &[&"--extra".to_owned()], &values)
    }

    #[test]
    fn an_empty_lone_placeholder_drops_out_with_its_flag() {
        assert_eq!(filled("-m {{model}} -p {{prompt}}", "hi"), ["-p", "hi", "--extra"]);
        assert_eq!(filled("-q -m {{model}} {{system}}", ""), ["-q", "--extra"]);
        assert_eq!(filled("run {{model}} --a=b {{system}}", ""), ["run", "--a=b", "--extra"]);
    }

    #[test]
    fn options_go_where_the_template_says() {
        assert_eq!(filled("{{options}} -- {{prompt}}", "hi"), ["--extra", "--", "hi"]);
    }

    #[test]
    fn a_prompt_cannot_become_a_flag() {
        assert_eq!(filled("{{system}}{{prompt}}", "--yolo")[0], " --yolo");
        assert_eq!(filled("{{prompt}}", "@args.txt")[0], " @args.txt");
    }
}
