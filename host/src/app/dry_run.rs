//! Estimates what a run would send and cost, by running its flow with made-up answers. No model is
//! called.

use brainstorm_core::chat::Usage;
use brainstorm_core::flow::review::{Coverage, Examine, Review, fewest_parts};
use brainstorm_core::lookup::{Lookup, LookupAnswer, LookupsLeft};
use brainstorm_core::{Log, LogEntry, LogRecord, Outcome, Seat, Spec, Turn, labels};
use brainstorm_project::admit;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::first_prompts::{self, FirstPrompt};
use super::{App, Plan};
use crate::engine::Estimate;
use crate::limits::KB;
use crate::providers::Participant;
use crate::roster::Seating;
use crate::text::{count, digest};

const BYTES_PER_TOKEN: usize = 4;
const USUAL_ANSWER_BYTES: usize = 3 * KB;
const LONGEST_ANSWER_BYTES: usize = 16 * KB;
/// Nearly all reviews need one round of lookups, of a few files and searches.
const USUAL_LOOKUP_BYTES: usize = 16 * KB;
/// The reasoning tokens of one answer, for a reasoning model at its usual effort.
const USUAL_REASONING_TOKENS: u64 = 2000;

/// The estimate for one plan.
pub struct DryRun {
    pub spec: Spec,
    /// The estimate for each seat that the server asks, by the seat's id.
    pub seats: IndexMap<String, SeatEstimate>,
    pub max_cost_usd: Option<f64>,
    pub notes: Vec<String>,
    /// For a review, the fates that its files would have if every model answered.
    pub coverage: Option<Coverage>,
    /// The first prompts. None unless the caller asked for them.
    pub prompts: Option<Vec<FirstPrompt>>,
}

/// The calls, tokens and cost that one seat is expected to take.
#[derive(Default, Serialize)]
pub struct SeatEstimate {
    /// A URL, or the name of a CLI.
    pub destination: String,
    pub calls: usize,
    pub input_tokens: u64,
    /// `usage`, `subscription` or `unknown`.
    pub cost_basis: &'static str,
    /// The cost with usual answers. None if the model has no price or is not paid by the token.
    pub likely_cost_usd: Option<f64>,
    /// The cost with the most expensive answers. It is also None if it was not asked for.
    pub highest_cost_usd: Option<f64>,
    /// Why the seat's model can't be asked, such as a missing key.
    pub problem: Option<String>,
}

impl App {
    /// Estimates the calls, tokens and likely cost of `plan` for each seat. `with_highest` adds the
    /// highest cost, which takes a second, longer simulation.
    pub fn dry_run(&self, plan: &Plan, with_highest: bool) -> DryRun {
        let seating = Seating::new(plan.seats(), &self.registry, &self.deliberation);
        let mut seats: IndexMap<String, SeatEstimate> = IndexMap::new();
        for seat in plan.seats().iter().filter(|seat| seat.is_asked_by_server()) {
            seats.insert(seat.id.clone(), empty_estimate(seat, &seating));
        }

        simulate(plan, &seating, Scenario::Usual, |participant, turn| {
            let Some(share) = seats.get_mut(&turn.id.seat) else { return };
            share.calls += 1;
            share.input_tokens += (turn.prompt.text_bytes() / BYTES_PER_TOKEN) as u64;
            let usd = participant
                .and_then(|participant| likely_usd(participant, turn.prompt.text_bytes(), 1));
            add_cost(&mut share.likely_cost_usd, usd);
        });
        if with_highest {
            simulate(plan, &seating, Scenario::MostExpensive, |participant, turn| {
                let Some(Participant { provider, model, .. }) = participant else { return };
                let row = provider.billed_row(model.as_deref());
                let most = Estimate::new(provider, model.as_deref(), &row, &turn.prompt)
                    .most_usd(row.facts.reasoning != Some(false));
                add_cost(&mut seats[&turn.id.seat].highest_cost_usd, most);
            });
        }

        let mut notes = Vec::new();
        for entry in plan.entries() {
            if let LogEntry::Note(note) = entry {
                notes.push(note.clone());
            }
        }
        notes.extend(Outcome::start(plan.spec(), plan.seats()).flow().notes());

        let spec = plan.spec().clone();
        let coverage =
            if let Spec::Review(review) = &spec { Some(Coverage::at_best(review)) } else { None };
        let prompts = plan.shows_prompts().then(|| first_prompts::for_plan(plan, &seating));
        DryRun { spec, seats, max_cost_usd: plan.max_cost_usd(), notes, coverage, prompts }
    }
}

impl DryRun {
    /// Adds up one `cost`, such as the likely one, over the seats whose price is known. The sum is
    /// limited to the cap.
    pub fn usd(&self, cost: fn(&SeatEstimate) -> Option<f64>) -> f64 {
        let sum = self.seats.values().filter_map(cost).fold(0.0, |sum, usd| sum + usd);
        self.max_cost_usd.map_or(sum, |cap| sum.min(cap))
    }
}

/// Returns an estimate with no calls yet, which says where `seat`'s prompts go and how they are
/// paid for.
fn empty_estimate(seat: &Seat, seating: &Seating) -> SeatEstimate {
    if seat.source.is_none() {
        return SeatEstimate {
            destination: "the editor".into(),
            cost_basis: "subscription",
            ..SeatEstimate::default()
        };
    }
    let participant = match seating.participant(&seat.id, None) {
        Ok(participant) => participant,
        Err(failure) => {
            return SeatEstimate {
                problem: Some(failure.message),
                cost_basis: "unknown",
                ..SeatEstimate::default()
            };
        }
    };

    let provider = &participant.provider;
    let destination = match &provider.grant.http {
        Some(http) => http.base_url.to_string(),
        None => provider.harness.clone(),
    };
    let cost_basis = if provider.is_on_subscription(participant.model.as_deref()) {
        "subscription"
    } else if likely_usd(&participant, 0, 1).is_some() {
        "usage"
    } else {
        "unknown"
    };
    let problem = participant.problem().map(|failure| failure.message.clone());
    SeatEstimate { destination, cost_basis, problem, ..SeatEstimate::default() }
}

/// Adds one call's cost to `sum`. A call with no known cost resets it to None.
fn add_cost(sum: &mut Option<f64>, usd: Option<f64>) {
    *sum = usd.map(|usd| usd + sum.unwrap_or_default());
}

/// Returns a sentence on what it would cost `panel` to review a diff of this many bytes. It goes
/// into the error for a diff that is too large.
pub fn describe_diff_cost(bytes: usize, panel: &[Participant]) -> String {
    let parts = fewest_parts(bytes);
    let costs: Vec<_> =
        panel.iter().map(|participant| likely_usd(participant, bytes, parts)).collect();
    let cost = match costs.iter().flatten().copied().reduce(|a, b| a + b) {
        Some(usd) if costs.contains(&None) => {
            format!("likely cost ${usd:.2}, not counting the models that have no price")
        }
        Some(usd) => format!("likely cost ${usd:.2}"),
        None => "have an unknown cost, since no model has a price".into(),
    };
    format!(
        "It would be read in at least {}, as {} tokens or more for each model, and {cost}.",
        count(parts, "part"),
        bytes / BYTES_PER_TOKEN
    )
}

/// Estimates the cost of `calls` calls with usual answers, whose prompts have `prompt_bytes` in
/// all. None for a model that is not paid by the token, or has no price.
fn likely_usd(
    Participant { provider, model, .. }: &Participant,
    prompt_bytes: usize,
    calls: usize,
) -> Option<f64> {
    let row = provider.billed_row(model.as_deref());
    let reasoning = if row.facts.reasoning == Some(true) { USUAL_REASONING_TOKENS } else { 0 };
    let output = calls as u64 * ((USUAL_ANSWER_BYTES / BYTES_PER_TOKEN) as u64 + reasoning);
    let usage =
        Usage { input: (prompt_bytes / BYTES_PER_TOKEN) as u64, output, ..Usage::default() };
    row.cost_usd(&usage, jiff::Timestamp::now())
}

/// How the models behave in a simulation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scenario {
    /// Answers have the usual length, and need one round of lookups.
    Usual,
    /// Answers are long, use every lookup, and cause every follow-up, round and examination.
    MostExpensive,
}

/// Runs `plan`'s flow to its end with made-up answers, and calls `count` for each turn that would
/// be sent. A turn of the editor or its subagents has no participant.
fn simulate(
    plan: &Plan,
    seating: &Seating,
    scenario: Scenario,
    mut count: impl FnMut(Option<&Participant>, &Turn),
) {
    let mut seats = plan.seats().to_vec();
    labels::assign(&mut seats, &[]);
    let mut outcome = Outcome::start(plan.spec(), &seats);
    let mut log = Log::default();
    let answer_bytes = match scenario {
        Scenario::Usual => USUAL_ANSWER_BYTES,
        Scenario::MostExpensive => LONGEST_ANSWER_BYTES,
    };
    let filler = "word ".repeat(answer_bytes / 5);

    let mut entries = plan.entries().to_vec();
    loop {
        log.0.extend(entries.drain(..).map(|entry| LogRecord { at: Default::default(), entry }));
        let Err(due) = outcome.advance(&log) else { return };
        for turn in due.editor_turns {
            count(None, &turn);
            let answer = made_up_answer(plan.spec(), &turn, scenario, &filler);
            let reply = turn.subagents_reply(Ok(answer.into()));
            entries.push(LogEntry::Reply(turn.id, reply.into()));
        }
        entries.extend(due.lookups.into_iter().map(made_up_result));

        // At worst each examination is followed by a concession, which is as long.
        let is_examining = outcome.as_flow::<Review>().is_some_and(Review::has_read);
        let times = if scenario == Scenario::MostExpensive && is_examining { 2 } else { 1 };
        for turn in due.turns {
            let found = seating.participant(&turn.id.seat, None);
            let ready = found.and_then(|participant| match participant.problem().cloned() {
                Some(problem) => Err(problem),
                None => Ok(participant),
            });
            let reply = match ready {
                Ok(participant) => {
                    for _ in 0..times {
                        count(Some(&participant), &turn);
                    }
                    let answer = made_up_answer(plan.spec(), &turn, scenario, &filler);
                    participant.reply(Ok(answer.into()))
                }
                Err(failure) => brainstorm_core::Reply::new(&turn.id.seat, Err(failure)),
            };
            entries.push(LogEntry::Reply(turn.id, reply.into()));
        }
    }
}

/// Answers a made-up lookup with filler. A made-up read carries the size of its result, in bytes,
/// in its `to` field.
fn made_up_result(lookup: Lookup) -> LogEntry {
    let bytes = if let Lookup::Read { to: Some(bytes), .. } = lookup { bytes as usize } else { 0 };
    let text = "word ".repeat(bytes.div_ceil(5));
    LogEntry::Seen(lookup, LookupAnswer::message(admit::masked_text(&text[..bytes])))
}

/// Returns how many bytes a model looks up next, or None if it answers now. It costs most to read
/// nearly everything at once, and then use every remaining round.
fn lookup_bytes(
    LookupsLeft { rounds_made, left }: LookupsLeft,
    scenario: Scenario,
) -> Option<usize> {
    if scenario == Scenario::MostExpensive {
        return Some(left.bytes.saturating_sub(left.rounds).max(1));
    }
    (rounds_made == 0).then_some(USUAL_LOOKUP_BYTES)
}

/// Makes up a model's answer to one turn: a lookup while the scenario has one to make, and
/// otherwise an answer that the flow can parse. The most expensive answer is one that causes every
/// further round and examination.
fn made_up_answer(
    spec: &Spec,
    Turn { id, prompt }: &Turn,
    scenario: Scenario,
    filler: &str,
) -> String {
    if let Some(bytes) = prompt.lookups.and_then(|left| lookup_bytes(left, scenario)) {
        return json!({"look": [{"read": "file", "to": bytes}]}).to_string();
    }

    let is_worst_case = scenario == Scenario::MostExpensive;
    match spec {
        Spec::Review(spec) => {
            let severity = match spec.gate.examine {
                _ if !is_worst_case => "medium",
                Examine::None => "ungraded",
                Examine::Unplaced | Examine::Blocking | Examine::Notable | Examine::All => {
                    "critical"
                }
            };
            // Each finding gets a title of its own, so that none is merged with another.
            let title = digest(&[&id.seat, &id.step]);
            let file = spec.sent().sent_files().next().map(|file| &file.path);
            let file = file.filter(|_| !is_worst_case || spec.gate.examine != Examine::Unplaced);
            let finding = json!({"title": title, "severity": severity, "file": file});
            let prose = if is_worst_case { filler } else { "" };
            format!("{prose}\n{}", json!({"reviewed": true, "findings": [finding]}))
        }
        Spec::Consensus(_) => {
            format!("{filler}\nVERDICT: {}", if is_worst_case { "REJECT" } else { "APPROVE" })
        }
        Spec::Judging(_) => json!({"caught": []}).to_string(),
        Spec::Ask(_) | Spec::Critiques(_) | Spec::Debate(_) | Spec::Listing(_) => filler.to_owned(),
    }
}
