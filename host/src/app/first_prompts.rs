//! Works out the prompts with which a run would begin, for `--show-prompts`. No model is called.

use brainstorm_core::chat::Prompt;
use brainstorm_core::{Log, LogRecord, Outcome, Turn, labels};
use indexmap::IndexMap;
use serde::Serialize;

use super::Plan;
use crate::engine;
use crate::roster::Seating;

/// One distinct prompt of a run's first step.
#[derive(Serialize)]
pub struct FirstPrompt {
    /// The ids of the seats that get exactly this prompt.
    pub participants: Vec<String>,
    #[serde(flatten)]
    pub contents: PromptContents,
}

/// The texts of a prompt, as they would be sent.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct PromptContents {
    pub system: String,
    /// A follow-up's prompt has the earlier conversation too.
    pub messages: Vec<String>,
    /// The names of the images and PDFs.
    pub attachments: Vec<String>,
}

/// Returns the prompts of `plan`'s first step, masked and adapted to each model as the engine would
/// send them. Later prompts depend on the answers, so they can't be known.
pub(super) fn for_plan(plan: &Plan, seating: &Seating) -> Vec<FirstPrompt> {
    let mut seats = plan.seats().to_vec();
    labels::assign(&mut seats, &plan.spec().texts());
    let entries = plan.entries().iter().cloned().map(engine::mask_editors_entry);
    let log = Log(entries.map(|entry| LogRecord { at: Default::default(), entry }).collect());
    let Err(due) = Outcome::start(plan.spec(), &seats).advance(&log) else { return Vec::new() };

    let may_quote_secret = engine::any_has_secret(plan.spec(), &log);
    let mut seats_by_prompt: IndexMap<PromptContents, Vec<String>> = IndexMap::new();
    for Turn { id, mut prompt } in due.turns.into_iter().chain(due.editor_turns) {
        match seating.participant(&id.seat, None) {
            Ok(participant) => engine::tailor(&mut prompt, &participant, may_quote_secret),
            Err(_) => engine::mask_secrets(&mut prompt, may_quote_secret),
        };
        seats_by_prompt.entry(PromptContents::new(&prompt)).or_default().push(id.seat);
    }
    let prompts = seats_by_prompt.into_iter();
    prompts.map(|(contents, participants)| FirstPrompt { participants, contents }).collect()
}

impl PromptContents {
    fn new(prompt: &Prompt) -> Self {
        let attachments = prompt.messages.iter().flat_map(|message| &message.attachments);
        Self {
            system: prompt.system.to_string(),
            messages: prompt.messages.iter().map(|message| message.text.to_string()).collect(),
            attachments: attachments.map(|file| file.name.clone()).collect(),
        }
    }
}
