//! Builds the prompts of a debate.
//!
//! Each prompt is derived from the rounds so far. A seat's prompt for one round therefore always
//! starts with its prompt for the round before, which lets providers cache it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Debate, Form, Next, Recap};
use crate::chat::{Finish, Message, Prompt};
use crate::text::{count, fill, quote};
use crate::{Flow, Reply, Seat, SeatRole};

/// The system text that is used when the caller gives no instructions.
pub const SYSTEM: &str = include_str!("prompts/system.md").trim_ascii_end();
/// What stands in a seat's conversation for a round in which it failed.
const NO_ANSWER: &str = "(I gave no answer in this round.)";

// How the participants are told to argue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Build on and refine ideas
    #[default]
    Freeform,
    /// Hunt for flaws and failure cases
    Redteam,
    /// Probe assumptions with questions
    Socratic,
}

/// The name of a style, and what it tells the participants.
struct Wording {
    name: &'static str,
    first_round: &'static str,
    next_round: &'static str,
    /// The instruction for one short answer, outside a debate.
    quick: &'static str,
}

impl Style {
    pub fn as_str(self) -> &'static str {
        self.wording().name
    }

    /// Returns the instruction that asks for one short answer in this style.
    pub fn brief(self) -> &'static str {
        self.wording().quick
    }

    fn wording(self) -> Wording {
        match self {
            Self::Freeform => Wording {
                name: "freeform",
                first_round: include_str!("prompts/freeform_first.md"),
                next_round: include_str!("prompts/freeform_next.md"),
                quick: "Say what you would do, the deciding reason and the main risk.",
            },
            Self::Redteam => Wording {
                name: "redteam",
                first_round: include_str!("prompts/redteam_first.md"),
                next_round: include_str!("prompts/redteam_next.md"),
                quick: "Red team it: name the flaw most likely to make it fail, its trigger and the cheapest fix.",
            },
            Self::Socratic => Wording {
                name: "socratic",
                first_round: include_str!("prompts/socratic_first.md"),
                next_round: include_str!("prompts/socratic_next.md"),
                quick: "Be Socratic: name the shakiest assumption, and the question that would test it.",
            },
        }
    }
}

impl Debate {
    /// Returns the panel's system text: the caller's instructions, or else the default.
    pub fn system(&self) -> Arc<str> {
        self.spec.question.instructions.clone().map_or_else(|| SYSTEM.into(), Into::into)
    }

    /// Builds the open round's prompt for each of `seats`, in that order. Where their opening
    /// message is the same, they share one copy of it.
    pub fn prompts(&self, seats: &[&Seat]) -> Vec<Prompt> {
        let conversations = self.conversations(seats, self.rounds.len() - 1);
        let system = self.system();
        let continues = self.spec.rounds > 1 || self.earlier.is_some();
        conversations
            .into_iter()
            .map(|messages| Prompt {
                system: system.clone(),
                messages,
                continues,
                ..Prompt::default()
            })
            .collect()
    }

    /// Builds each seat's conversation, up to and including the question of `round`, which counts
    /// from 0. After the opening, each round adds the seat's own answer, and then the others'
    /// answers with the next task.
    fn conversations(&self, seats: &[&Seat], round: usize) -> Vec<Vec<Message>> {
        let mut conversations = self.openings(seats);
        for before in 0..round {
            let answers = self.quote_answers(before);
            let task = self.task(before + 1);
            for (messages, seat) in conversations.iter_mut().zip(seats) {
                let peers = self.quote_peers(&answers, seat);
                let question = format!("The others know you as {}. {peers}\n\n{task}", seat.label);
                messages.extend(self.own_messages(before, seat));
                messages.push(Message::user(question));
            }
        }
        conversations
    }

    /// Builds each seat's conversation up to and including the question of the first round.
    ///
    /// A follow-up to a debate continues that debate's conversations. A follow-up to another kind
    /// of run puts a recap of it before the question.
    fn openings(&self, seats: &[&Seat]) -> Vec<Vec<Message>> {
        let opening: Arc<str> = self.opening().into();
        // Builds the first question, with `lead` before it and the seat's assigned side after it.
        let question_for = |seat: &Seat, lead: &str| {
            let assignment = self.spec.poll.assignment(&seat.id);
            let text = if !assignment.is_empty() {
                [lead, &opening, "\n\n", assignment.trim_start()].concat().into()
            } else if !lead.is_empty() {
                [lead, &opening].concat().into()
            } else {
                opening.clone()
            };
            Message { attachments: self.spec.question.attachments.clone(), ..Message::user(text) }
        };

        if let Some(earlier) = &self.earlier {
            let last = earlier.rounds.len() - 1;
            let answers = earlier.quote_answers(last);
            let lead_in = earlier.lead_in_to_follow_up();
            let mut conversations = earlier.conversations(seats, last);
            for (messages, seat) in conversations.iter_mut().zip(seats) {
                let lead = format!("{}\n\n{lead_in}\n\n", earlier.quote_peers(&answers, seat));
                messages.extend(earlier.own_messages(last, seat));
                messages.push(question_for(seat, &lead));
            }
            return conversations;
        }

        let first_message = |seat: &Seat| match &self.recap {
            None => question_for(seat, ""),
            Some(Recap { text, attachments }) => {
                let mut first = question_for(seat, &format!("{text}You are {}.\n\n", seat.label));
                first.attachments.extend(attachments.clone());
                first
            }
        };
        seats.iter().map(|seat| vec![first_message(seat)]).collect()
    }

    /// Builds the open round's prompt as one text, for subagents that keep no conversation. It
    /// holds the whole debate so far, and is the same for all of them.
    fn shared_prompt(&self) -> String {
        match self.rounds.len() - 1 {
            0 => [self.earlier_transcript(), self.opening()].concat(),
            round => format!("{}\n\n{}", self.transcript(round), self.task(round)),
        }
    }

    /// Builds the synthesizer's prompt: the whole debate, any evidence from the editor, the form to
    /// write in, and what code has counted of the turnout and the votes.
    pub fn synthesis_prompt(&self) -> Prompt {
        let mut parts = vec![self.transcript(self.rounds.len())];
        if let Some(evidence) = &self.spec.evidence {
            parts.push(
                [include_str!("prompts/evidence.md"), &quote::answer("Evidence", evidence)]
                    .concat(),
            );
        }

        let shape = match self.spec.form {
            Form::Short => include_str!("prompts/synthesis_short.md"),
            Form::Long => include_str!("prompts/synthesis_long.md"),
        };
        parts.push(fill(
            include_str!("prompts/synthesis.md"),
            &[("turnout", &self.turnout_facts()), ("shape", shape.trim_end())],
        ));
        if self.spec.weighs_options {
            parts.push(include_str!("prompts/options.md").trim_end().to_owned());
        }

        if let Some(ballot) = self.ballot() {
            let votes: Vec<_> = ballot
                .last
                .iter()
                .map(|(choice, ids)| format!("{choice}: {}", ids.len()))
                .collect();
            parts.push(format!(
                "Code counted the final votes. {} ({}). If you recommend against them, say so and say why. Then name the choice that you recommend.{}",
                ballot.summary(),
                votes.join(", "),
                self.spec.poll.request()
            ));
        }
        Prompt::new(SYSTEM, parts.join("\n\n"))
    }

    /// Returns the other seats in the order in which `reader` is shown them: by label, starting
    /// after its own and wrapping around. Each seat is so read first by someone.
    fn reading_order(&self, reader: &Seat) -> Vec<&Seat> {
        let mut others: Vec<_> = self.seats.iter().filter(|seat| seat.id != reader.id).collect();
        others.sort_by_key(|seat| (seat.label < reader.label, &seat.label));
        others
    }

    /// Returns the seats in the order of their labels. Labels are assigned at random, so this order
    /// favours no seat.
    fn seats_by_label(&self) -> Vec<&Seat> {
        let mut seats: Vec<_> = self.seats.iter().collect();
        seats.sort_by_key(|seat| &seat.label);
        seats
    }

    fn quoted_topic(&self) -> String {
        quote::material("topic", &self.spec.question.topic)
    }

    /// Builds the question of the first round, with the context and the files.
    fn opening(&self) -> String {
        let rounds = self.spec.rounds.to_string();
        let style = self.spec.style.wording().first_round.trim_end();
        let background = &*self.spec.question.background;
        let topic = self.quoted_topic();
        let values =
            [("background", background), ("topic", &topic), ("rounds", &rounds), ("style", style)];
        fill(include_str!("prompts/first_round.md"), &values) + &self.spec.poll.request()
    }

    /// Builds the instructions for a later `round`, which counts from 0. The last round has a
    /// closing of its own.
    fn task(&self, round: usize) -> String {
        let number = (round + 1).to_string();
        let rounds = self.spec.rounds.to_string();
        let closing = if round + 1 == self.spec.rounds {
            include_str!("prompts/last_round.md").trim_end()
        } else {
            "Aim for about 300 words."
        };
        let style = self.spec.style.wording().next_round.trim_end();
        let values =
            [("round", &*number), ("rounds", &rounds), ("style", style), ("closing", closing)];
        fill(include_str!("prompts/next_round.md"), &values) + &self.spec.poll.request()
    }

    /// Returns what `seat` added to its own conversation in `round`: its lookups and its answer, or
    /// a placeholder if it gave none.
    fn own_messages(&self, round: usize, seat: &Seat) -> Vec<Message> {
        let answered = self.reply(round, seat).filter(|reply| reply.answer.is_ok());
        answered.map_or_else(
            || vec![Message::assistant(NO_ANSWER)],
            |reply| reply.conversation_messages().collect(),
        )
    }

    /// Quotes each answer of `round` under its seat's label, with a remark if the answer or its
    /// prompt was cut. Seats that gave no answer are left out.
    fn quote_answers(&self, round: usize) -> Vec<(&Seat, String)> {
        let quote = |seat: &Seat, reply: &Reply| {
            let cut = match reply.finish {
                Finish::Complete if !reply.is_whole() => {
                    "\n(Its author saw only a part of the prompt.)"
                }
                Finish::Complete => "",
                _ => "\n(That answer was cut off.)",
            };
            Some(quote::answer(&seat.label, reply.text()?) + cut)
        };
        self.seats
            .iter()
            .filter_map(|seat| Some((seat, quote(seat, self.reply(round, seat)?)?)))
            .collect()
    }

    /// Builds the passage that shows `reader` the others' `quoted` answers, or says that there are
    /// none.
    fn quote_peers(&self, quoted: &[(&Seat, String)], reader: &Seat) -> String {
        let answers = join_in_order(quoted, &self.reading_order(reader));
        if answers.is_empty() {
            return "No other member answered in the last round, so test your own answer as they would have.".into();
        }
        format!("This is what the other members said in the last round.\n\n{answers}")
    }

    /// Writes out the debate as one text: any earlier run, the context and the topic, and the
    /// answers of the first `rounds` rounds.
    fn transcript(&self, rounds: usize) -> String {
        let mut record =
            self.earlier_transcript() + &self.spec.question.background + &self.quoted_topic();
        for round in 0..rounds {
            let answers = join_in_order(&self.quote_answers(round), &self.seats_by_label());
            record += &format!("\n\nThe answers of round {}:\n\n{answers}", round + 1);
        }
        record
    }

    /// Writes out the run that this debate follows up, ending in the lead-in to the new question.
    /// Empty if it follows up none.
    fn earlier_transcript(&self) -> String {
        if let Some(earlier) = &self.earlier {
            let transcript = earlier.transcript(earlier.rounds.len());
            return format!("{transcript}\n\n{}\n\n", earlier.lead_in_to_follow_up());
        }
        self.recap.as_ref().map(|recap| recap.text.to_string()).unwrap_or_default()
    }

    /// Builds the passage between this debate's end and a follow-up question: the synthesis, if
    /// there is one, and the announcement of the follow-up.
    fn lead_in_to_follow_up(&self) -> String {
        let synthesis = self.synthesis.as_ref().and_then(|synthesis| synthesis.author()?.text());
        let summed_up =
            synthesis.map(|text| quote::answer("Rapporteur", text) + "\n\n").unwrap_or_default();
        summed_up + include_str!("prompts/follow_up.md").trim_end()
    }

    /// Tells the synthesizer how many distinct models count, and which participants add nothing to
    /// that number and why, so that it doesn't guess.
    fn turnout_facts(&self) -> String {
        let mut facts = vec![match self.independent_models() {
            0 | 1 => "Fewer than two different models gave an answer that counts. Present what was said as one opinion, and never as agreement or consensus.".into(),
            _ if self.votes().any(Reply::is_from_editor) => format!(
                "{} gave an answer that counts. The user's editor filled some or all of these seats, so never call them different models.",
                count(self.votes().count(), "participant")
            ),
            models => format!("{} gave an answer that counts.", count(models, "independent model")),
        }];

        let mut counted_models: Vec<(String, &Seat)> = Vec::new();
        for seat in self.seats_by_label() {
            if !self.has_answered(seat) {
                continue;
            }
            let why = if seat.part == SeatRole::Editor {
                "read the others before answering".into()
            } else if let Some(vote) = self.vote_of(&seat.id) {
                let model = vote.model_identity();
                let Some((_, twin)) = counted_models.iter().find(|(known, _)| *known == model)
                else {
                    counted_models.push((model, seat));
                    continue;
                };
                format!("is the same model as {}", twin.label)
            } else {
                "gave no blind answer that was whole and verifiably its own".into()
            };
            facts.push(format!(
                "{} {why}, and so adds nothing to a count of who agrees.",
                seat.label
            ));
        }

        if !self.spec.poll.stances.is_empty() {
            facts.push(
                "The members were assigned their sides, so how many took a side shows nothing."
                    .into(),
            );
        }
        facts.join(" ")
    }

    /// Returns whether `seat` gave an answer in any round.
    fn has_answered(&self, seat: &Seat) -> bool {
        self.turns().any(|reply| reply.id == seat.id && reply.answer.is_ok())
    }
}

/// Joins the `quoted` answers of the seats in `order`, skipping any seat that has none.
fn join_in_order(quoted: &[(&Seat, String)], order: &[&Seat]) -> String {
    let answer_of = |wanted: &&Seat| {
        quoted.iter().find(|(seat, _)| seat.id == wanted.id).map(|(_, text)| text.as_str())
    };
    order.iter().filter_map(answer_of).collect::<Vec<_>>().join("\n\n")
}

impl Debate {
    /// Returns the system message and the user message that all subagents get next, for the open
    /// round or for the synthesis.
    pub fn hosted_prompt(&self) -> (String, String) {
        if self.next() != Next::Synthesis {
            return (self.system().to_string(), self.shared_prompt());
        }
        let prompt = self.synthesis_prompt();
        (prompt.system.to_string(), prompt.messages[0].text.to_string())
    }

    /// Returns the line that the editor puts before the shared prompt for one subagent's `seat`. It
    /// holds all that differs between seats: the label, the order in which to read the others, and
    /// any assigned side.
    pub fn first_line(&self, seat: &Seat) -> String {
        let mut others = self.reading_order(seat);
        others.retain(|other| other.part != SeatRole::Absent && self.has_answered(other));

        let mut line = format!("You are {}.", seat.label);
        if !others.is_empty() && self.step() != 1 {
            let labels = Vec::from_iter(others.iter().map(|other| other.label.as_str()));
            line += &format!(" Read the others in this order: {}.", labels.join(", "));
        }
        line + &self.spec.poll.assignment(&seat.id)
    }
}
