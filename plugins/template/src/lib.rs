//! The adapter for any CLI that a command template describes.
//!
//! It chooses no program or flag. The template comes from the provider's preset or config, and
//! these options say how to talk to the program:
//!
//! - `parser`: the format of the program's output. See [`parsers`].
//! - `system_in_prompt`: the template has no place for the system text, so it goes in the prompt.
//! - `has_outfile`: the template names a file for the answer.
//! - `agent`: the program is an agent, which looks for commands at the start of a prompt.
//! - `mentions`: how to keep the program from replacing `@path` with a file's content.

mod answer;
mod json_output;
mod parsers;

use brainstorm_agent_cli::{Cli, PROMPT_PREFIX, conversation};
use brainstorm_sdk::process::Command;
use brainstorm_sdk::wire::text;
use brainstorm_sdk::{Adapter, Answer, Failure, Request};

struct Template;

brainstorm_sdk::export!(Template);

impl Adapter for Template {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Runs the program once on the whole conversation, waits for it to exit, and parses its
    /// output.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let cli = Cli::for_request(request);
        let parser = parsers::named(cli.options["parser"].as_str().unwrap_or("text"))?;

        let is_agent = cli.options["agent"] == true;
        let system = if is_agent { cli.system(request) } else { request.system.clone() };
        let mut prompt = conversation(request);
        if cli.options["system_in_prompt"] == true && !system.is_empty() {
            prompt = format!("{system}\n\n{prompt}");
        }
        if is_agent {
            prompt =
                PROMPT_PREFIX.to_owned() + &escape_mentions(text(&cli.options["mentions"]), prompt);
        }

        let output = Command::new(&system, &prompt).spawn()?.wait()?;
        let answer = answer::from_output(parser, &cli, request.model.as_deref(), &output)?;
        Ok(Answer { model_is_alias: request.model.is_none(), ..answer })
    }
}

/// Changes the `@` signs in `prompt`, so that an agent CLI doesn't take `@path` for a file to read
/// in. `method` is the `mentions` option, and an unknown one leaves the prompt as it is.
///
/// - `backslash` puts a backslash before each `@`, and tells the model to ignore it.
/// - `word_joiner` puts an invisible character after each `@` that has a slash later on its line.
fn escape_mentions(method: &str, prompt: String) -> String {
    match method {
        // These programs also respace the text around every `@`, and pass the backslash on.
        "backslash" if prompt.contains('@') => {
            let escaped = prompt.replace('@', "\\@");
            format!("(A backslash was put before each at sign below. Ignore it.)\n\n{escaped}")
        }
        // The working directory is empty, so only a mention with a folder in it can find a file.
        "word_joiner" => {
            let escape_line = |line: &str| match line.rfind(['/', '\\']) {
                Some(slash) => line[..slash].replace('@', "@\u{2060}") + &line[slash..],
                None => line.to_owned(),
            };
            prompt.split_inclusive('\n').map(escape_line).collect()
        }
        _ => prompt,
    }
}
