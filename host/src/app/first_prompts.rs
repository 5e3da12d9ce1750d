//! The prompts with which a run would begin, for a user who wants to see what is sent.

use brainstorm_core::chat::Prompt;
use brainstorm_core::{Log, Outcome, Record, Turn, labels};
use indexmap::IndexMap;
use serde::Serialize;

use super::Plan;
use crate::engine;
use crate::roster::Seating;

#[derive(Serialize)]
pub struct FirstPrompt {
    /// The seats that get this very prompt.
    pub participants: Vec<String>,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Contents {
    pub system: String,
    /// A follow-up's prompt has the earlier conversation too.
    pub messages: Vec<String>,
    /// The names of the images and PDFs.
    pub attachments: Vec<String>,
}

/// Later prompts depend on the answers, so only those of the first step can be known.
pub(super) fn of(plan: &Plan, seating: &Seating) -> Vec<FirstPrompt> {
    let mut seats = plan.seats().to_vec();
    labels::deal(&mut seats, &plan.spec().texts());
    let entries = plan.entries().iter().cloned().map(engine::mask_editors_entry);
    let log = Log(entries.map(|entry| Record { at: Default::default(), entry }).collect());
    let Err(due) = Outcome::start(plan.spec(), &seats).advance(&log) else { return Vec::new() };

    let may_quote_secret = engine::any_has_secret(plan.spec(), &log);
    let mut seats_by_prompt: IndexMap<Contents, Vec<String>> = IndexMap::new();
    for Turn { id, mut prompt } in due.turns.into_iter().chain(due.editors) {
        match seating.participant(&id.seat, None) {
            Ok(participant) => engine::tailor(&mut prompt, &participant, may_quote_secret),
            Err(_) => engine::mask_secrets(&mut prompt, may_quote_secret),
        };
        seats_by_prompt.entry(Contents::of(&prompt)).or_default().push(id.seat);
    }
    let prompts = seats_by_prompt.into_iter();
    prompts.map(|(contents, participants)| FirstPrompt { participants, contents }).collect()
}

impl Contents {
    fn of(prompt: &Prompt) -> Self {
        let attachments = prompt.messages.iter().flat_map(|message| &message.attachments);
        Self {
            system: prompt.system.to_string(),
            messages: prompt.messages.iter().map(|message| message.text.to_string()).collect(),
            attachments: attachments.map(|file| file.name.clone()).collect(),
        }
    }
}
