//! The scripted models of the guides: `alpha`, `beta` and `gamma`, behind one endpoint.
//!
//! Their answers are the rules in the YAML files of `answers/`.

use std::fs;

use brainstorm_testkit::{Endpoint, Reply, Request, Setup, Value, json};
use regex_lite::{Captures, Regex};
use serde::Deserialize;

use crate::docs::root;

/// An answer, and the requests that get it. The first rule that fits a request answers it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// The model that gives this answer. Without one, every model does.
    model: Option<String>,
    /// Texts that must all be somewhere in the conversation.
    #[serde(default)]
    prompt_has: Vec<String>,
    /// Texts that must all be in the conversation's last message.
    #[serde(default)]
    last_message_has: Vec<String>,
    /// The answer's text, or a value that is sent as JSON. In it, `<<PATTERN>>` stands for what the
    /// pattern's first group matches in the last message, such as the label of a finding.
    answer: Value,
}

impl Rule {
    fn fits(&self, request: &Request) -> bool {
        self.model.as_ref().is_none_or(|model| *model == request.model)
            && self.prompt_has.iter().all(|text| request.prompt.contains(text))
            && self.last_message_has.iter().all(|text| request.last_message().contains(text))
    }
}

/// Replaces each `<<PATTERN>>` in an answer's strings with what it finds in the message.
fn fill_in(answer: &mut Value, message: &str) {
    match answer {
        Value::String(text) => {
            let find = |placeholder: &Captures| {
                let pattern = &placeholder[1];
                let Some(found) = Regex::new(pattern).unwrap().captures(message) else {
                    panic!("nothing matches {pattern} in this message:\n{message}");
                };
                found[1].to_owned()
            };
            *text = Regex::new("<<(.+?)>>").unwrap().replace_all(text, find).into_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, message)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, message)),
        _ => {}
    }
}

/// Reads the rules of every file in `answers/`, in the order of the files' names.
fn read_rules() -> Vec<Rule> {
    let folder = fs::read_dir(root().join("tests/e2e/guides/answers")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.sort();

    let mut rules = Vec::new();
    for file in files {
        let parsed: Result<Vec<Rule>, _> =
            serde_norway::from_str(&fs::read_to_string(&file).unwrap());
        rules.extend(parsed.unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    }
    rules
}

/// Starts the endpoint. A request that no rule fits fails the test, and is printed.
pub fn start() -> Endpoint {
    let rules = read_rules();
    Endpoint::with(Setup { every_path: true, ..Setup::default() }, move |request| {
        if request.path.ends_with("/models") {
            let models = json!([{"id": "alpha"}, {"id": "beta"}, {"id": "gamma"}]);
            return Reply::json(200, json!({"object": "list", "data": models}));
        }
        if request.wire.is_none() {
            return Reply::error(404, "not found");
        }

        let Some(rule) = rules.iter().find(|rule| rule.fits(request)) else {
            panic!(
                "no rule in answers/ fits this request to {}:\n{}",
                request.model, request.prompt
            );
        };
        let mut answer = rule.answer.clone();
        fill_in(&mut answer, request.last_message());
        match answer {
            Value::String(text) => Reply::text(text),
            value => Reply::text(value.to_string()),
        }
    })
}
