//! The critique flow: given each model's list of findings, every model critiques every other's
//! list, and then one of them merges all the lists.
//!
//! The flow never sees the code that the findings are about. Like every flow, it must not know how
//! its turns reach a model.

mod comparison;
mod refined;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::comparison::Comparison;
pub use self::refined::{Credited, Refined};
use super::review::follow_up::ReviewParser;
use super::review::{SeatAnswer, merge};
use crate::chat::{Message, Prompt};
use crate::parse::critique::Critique;
use crate::parse::finding::Finding;
use crate::text::{fill, quote};
use crate::{Due, Flow, IsStopped, Log, Reply, Seat, Step, labels, tally};

/// How many of the seats take part in the critiques. The number of calls grows with its square.
pub const MOST_CRITICS: usize = 4;

/// What a critique run is to do. The run has one seat for each list, in the same order. Only the
/// panelists among them write critiques.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    pub lists: Vec<FindingList>,
    pub rounds: u32,
    /// How alike two findings must be to be merged. A higher value merges fewer.
    pub strictness: f32,
}

/// One reviewer's findings.
#[derive(Debug, Serialize, Deserialize)]
pub struct FindingList {
    /// The id of the reviewer's seat.
    pub author: String,
    /// Identifies the reviewer's model, and is equal for two lists from one model. `None` if the
    /// list counts towards no agreement.
    pub voice: Option<String>,
    pub findings: Vec<Finding>,
}

/// One critic's conversation about another seat's findings.
#[derive(Clone, Debug)]
struct Thread {
    /// The index of the critic's seat.
    critic: usize,
    /// The index of the seat whose findings are critiqued.
    target: usize,
    /// The conversation so far, up to the critic's last answer.
    prompt: Prompt,
    /// The critic's latest critique. `None` until it has answered.
    critique: Option<Critique>,
}

/// The state of a critique run.
#[derive(Clone, Debug)]
pub struct Critiques {
    spec: Arc<Spec>,
    seats: Vec<Seat>,
    threads: Vec<Thread>,
    rounds_done: u32,
    /// Every turn so far, with the merge last.
    pub turns: Vec<SeatAnswer>,
    /// The final list. `None` until the merge, and if nobody gave a critique.
    pub refined: Option<Refined>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        let findings = sourced(&self.lists).into_iter();
        findings.flat_map(|(_, finding)| [finding.title.as_str(), &finding.description]).collect()
    }
}

/// Returns every finding of `lists`, each with its author.
pub fn sourced(lists: &[FindingList]) -> Vec<merge::Sourced<'_>> {
    let mut findings = Vec::new();
    for list in lists {
        findings.extend(list.findings.iter().map(|finding| (list.author.as_str(), finding)));
    }
    findings
}

/// Counts the distinct models among `authors`, leaving out those whose lists count towards no
/// agreement.
fn count_distinct_models<'a>(
    lists: &[FindingList],
    authors: impl IntoIterator<Item = &'a str>,
) -> usize {
    let voice = |author| lists.iter().find(|list| list.author == author)?.voice.as_ref();
    authors.into_iter().filter_map(voice).collect::<HashSet<_>>().len()
}

impl Flow for Critiques {
    fn advance(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due> {
        while self.rounds_done < self.spec.rounds {
            self.ask_round(log)?;
        }

        let Some(merger) = self.most_agreed_with() else { return Ok(()) };
        let mut step = log.step("merge", "Merging");
        let read = |_: &mut Step, first: &str, second: Option<&str>| {
            Some(ReviewParser::listing("").read(first, second))
        };
        let heard = SeatAnswer::ask(&mut step, merger, || self.merge_prompt(), read);
        step.finish()?;

        if let Some((reviewer, listed)) = heard
            && self.refined.is_none()
        {
            // A list that was cut would drop findings that nobody refuted.
            let proposed = reviewer.reply.is_whole().then_some(listed.findings);
            // Whoever stopped the run wants no more work.
            let is_stopped = || is_stopped() || reviewer.reply.was_stopped();
            self.refined = Some(refined::credit(
                &self.spec,
                &self.by_critic(),
                proposed,
                &merger.id,
                &is_stopped,
            ));
            self.turns.push(reviewer);
        }
        Ok(())
    }

    fn replies(&self) -> Vec<&Reply> {
        self.turns.iter().map(|turn| &turn.reply).collect()
    }
}

impl Critiques {
    /// Creates the state, with one conversation for each critic and each other seat's list.
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        let taking_part = 0..seats.len().min(MOST_CRITICS);
        let mut threads = Vec::new();
        for critic in taking_part.clone().filter(|index| seats[*index].is_panelist()) {
            for target in taking_part.clone().filter(|target| *target != critic) {
                let system = include_str!("prompts/critique.txt").trim_end();
                let mut prompt = Prompt::new(system, quote_list(&spec.lists[target]));
                prompt.continues = spec.rounds > 1;
                threads.push(Thread { critic, target, prompt, critique: None });
            }
        }
        Self {
            spec,
            seats: seats.to_vec(),
            threads,
            rounds_done: 0,
            turns: Vec::new(),
            refined: None,
        }
    }

    /// Returns each critic's latest critiques of all the others, joined into one, by the critic's
    /// id. A critic that never answered is left out.
    pub fn by_critic(&self) -> IndexMap<&str, Critique> {
        let mut all: IndexMap<_, Critique> = IndexMap::new();
        for Thread { critic, critique, .. } in &self.threads {
            if let Some(critique) = critique {
                all.entry(self.seats[*critic].id.as_str()).or_default().extend(critique);
            }
        }
        all
    }

    /// Counts the requests that went to models, follow-ups included.
    pub fn requests(&self) -> usize {
        self.turns.iter().map(|turn| turn.tries).sum()
    }

    /// Returns `text` with each anonymous label replaced by its seat's id.
    pub fn with_names(&self, text: &str) -> String {
        labels::with_names(text, &self.seats)
    }

    /// Asks the next round of critiques in every conversation whose critic has not been dropped.
    /// Fails with the turns that are due, and changes the state only once the log has them all.
    fn ask_round(&mut self, log: &Log) -> Result<(), Due> {
        let number = self.rounds_done + 1;
        let mut step = log.step(
            format!("round {number}"),
            format!("Critiques, round {number} of {}", self.spec.rounds),
        );
        let mut heard = Vec::new();
        for (index, thread) in self.threads.iter().enumerate() {
            let critic = &self.seats[thread.critic];
            if tally::is_dropped(self.replies(), &critic.id, 1) {
                continue;
            }
            let mut prompt = thread.prompt.clone();
            prompt.messages.extend(self.next_question(thread));
            let step = step.in_thread(&self.seats[thread.target].id);
            let parse = |_: &mut Step, first: &str, second: Option<&str>| {
                Some(Critique::read(first, second))
            };
            if let Some(answer) = SeatAnswer::ask(step, critic, || prompt.clone(), parse) {
                heard.push((index, prompt, answer));
            }
        }
        step.finish()?;

        for (index, mut prompt, (reviewer, critique)) in heard {
            if let Some(mut answer) = reviewer.reply.as_message() {
                if reviewer.first_answer.is_some() {
                    // The memo belongs after the follow-up, which this conversation leaves out.
                    answer.memo = None;
                }
                prompt.messages.push(answer);
                self.threads[index].prompt = prompt;
                self.threads[index].critique = Some(critique);
            }
            self.turns.push(reviewer);
        }
        self.rounds_done = number;
        Ok(())
    }

    /// Builds the message that opens a further round of `thread`. It quotes what the other critics
    /// last said of the same findings, and what their author said of this critic's own. `None` if
    /// the critic has not answered yet, and so is sent the first prompt.
    fn next_question(&self, thread: &Thread) -> Option<Message> {
        thread.critique.as_ref()?;
        let Thread { critic, target, .. } = *thread;
        let is_relevant = |other: &&Thread| {
            let is_on_same_findings = other.critic != critic && other.target == target;
            let is_authors_critique = other.critic == target && other.target == critic;
            is_on_same_findings || is_authors_critique
        };
        let relevant = self.threads.iter().filter(is_relevant);
        let said: Vec<_> = relevant.filter_map(|other| self.quote_critique(other)).collect();

        let me = &self.seats[critic].label;
        let author = &self.seats[target].label;
        let critiques =
            format!("You are {me}, and these findings are by {author}.\n\n{}", said.join("\n\n"));
        Some(Message::user(fill(
            include_str!("prompts/critique_again.txt"),
            &[("critiques", &critiques)],
        )))
    }

    /// Quotes the latest critique in `thread` for a prompt, under the labels of its critic and its
    /// target. `None` if there is none yet.
    fn quote_critique(&self, thread: &Thread) -> Option<String> {
        let said = quote::material("critique", &json!(thread.critique.as_ref()?).to_string());
        let critic = &self.seats[thread.critic].label;
        let target = &self.seats[thread.target].label;
        Some(format!("{critic} on the findings of {target}:\n{said}"))
    }

    /// Picks the seat that merges: among the critics that answered, the first of those whose own
    /// findings the others agreed with most. `None` if no critic answered.
    fn most_agreed_with(&self) -> Option<&Seat> {
        // Only agreement with a title that was really reported counts.
        let agreements_in = |thread: &Thread| {
            let agreed = thread.critique.iter().flat_map(|critique| &critique.agreed);
            let agreed: HashSet<_> = agreed.map(|title| refined::title_key(title)).collect();
            let reported = self.spec.lists[thread.target].findings.iter();
            reported.filter(|finding| agreed.contains(&refined::title_key(&finding.title))).count()
        };
        let agreements_with = |seat: usize| -> usize {
            self.threads.iter().filter(|thread| thread.target == seat).map(agreements_in).sum()
        };

        let answered = self.threads.iter().filter(|thread| thread.critique.is_some());
        let critics = answered.map(|thread| thread.critic);
        let merger = critics.min_by_key(|critic| Reverse(agreements_with(*critic)))?;
        Some(&self.seats[merger])
    }

    /// Builds the prompt that asks for one merged list, from every seat's findings and the latest
    /// critiques.
    fn merge_prompt(&self) -> Prompt {
        let lists = self.seats.iter().zip(&self.spec.lists);
        let found =
            lists.map(|(seat, list)| format!("{} found:\n{}", seat.label, quote_list(list)));
        let parts: Vec<_> = found
            .chain(self.threads.iter().filter_map(|thread| self.quote_critique(thread)))
            .collect();
        Prompt::new(include_str!("prompts/refine.txt").trim_end(), parts.join("\n\n"))
    }
}

/// Quotes the findings of `list` for a prompt, as brief JSON.
fn quote_list(list: &FindingList) -> String {
    let briefs: Vec<_> = list.findings.iter().map(Finding::brief).collect();
    quote::material("findings", &json!(briefs).to_string())
}
