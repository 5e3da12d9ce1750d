//! The report of a dry run, which says what a plan would send to whom, and what that would cost.

use brainstorm_core::Spec;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::common::{note_lines, table, title};
use super::{Document, Report, subject};
use crate::app::dry_run::{DryRun, SeatEstimate};
use crate::app::first_prompts::FirstPrompt;
use crate::limits;
use crate::results;
use crate::text::count;
use crate::text::markdown::{fenced, inline};
use crate::wording::fates;

/// The explanation of the likely and the highest cost.
const METHOD: &str = "The likely cost assumes answers of the usual length. The highest is the worst case, with \
     every answer, lookup and follow-up as long as allowed, and no retry. To set a firm limit, \
     use `max_cost_usd` (`--max-cost-usd`).";

const TO_SEE_PROMPTS: &str = "To see the first prompts too, use `show_prompts` (`--show-prompts`).";

impl DryRun {
    /// Describes the likely total, such as "about $0.1200", and names any seats without a price.
    pub fn cost_line(&self) -> String {
        self.describe_total("about", |seat| seat.likely_cost_usd)
    }

    /// Returns the line that a terminal shows before a review: what it sends, to whom, and at what
    /// likely cost. Returns None for any other run, or if no model will be asked.
    pub fn announcement(&self) -> Option<String> {
        let Spec::Review(review) = &self.spec else { return None };
        let mut items = Vec::new();

        // With nothing new to read, the panel is only asked about findings, and shown the change
        // too.
        let has_nothing_new = review.sent().sent_bytes() == 0;
        if has_nothing_new {
            items.push(
                if review.reply.is_some() { "your reply" } else { "the open findings" }.into(),
            );
        }
        let change = if has_nothing_new { &review.change } else { review.sent() };
        if change.sent_bytes() > 0 {
            let bytes = limits::size(change.sent_bytes());
            items.push(match change.sent_paths().len() {
                0 => format!("{bytes} of code"),
                files => format!("the diff of {} ({bytes})", count(files, "file")),
            });
        }
        if !review.question.files.is_empty() {
            items.push(count(review.question.files.len(), "other file"));
        }
        if !review.rules.is_empty() {
            items.push(count(review.rules.len(), "rule file"));
        }
        if review.lookup_rounds > 0 {
            items.push("what they look up".into());
        }

        let last = items.pop()?;
        let sent = if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) };
        let panel = Vec::from_iter(self.seats.keys().map(String::as_str)).join(", ");
        if panel.is_empty() {
            return None;
        }
        Some(format!("Sending to {panel}: {sent}. Likely cost: {}.", self.cost_line()))
    }

    /// Sums `cost_of` over the seats, and describes the total after `qualifier`, such as "at most".
    fn describe_total(&self, qualifier: &str, cost_of: fn(&SeatEstimate) -> Option<f64>) -> String {
        describe_total(qualifier, self.usd(cost_of), self.seats.iter())
    }
}

/// Describes a total cost of `usd` after `qualifier`, as in "about $0.1200".
///
/// The total leaves out those of `seats` that will be called and have no known price, so they are
/// named beside it. If none has a price, the total is "unknown".
pub(super) fn describe_total<'a>(
    qualifier: &str,
    usd: f64,
    seats: impl Iterator<Item = (&'a String, &'a SeatEstimate)>,
) -> String {
    let called = seats.filter(|(_, seat)| seat.calls > 0);
    let (unpriced, priced): (Vec<_>, Vec<_>) =
        called.partition(|(_, seat)| seat.cost_basis == "unknown");
    let unpriced: IndexSet<_> = unpriced.iter().map(|(id, _)| id.as_str()).collect();

    let total = format!("{qualifier} ${usd:.4}");
    if unpriced.is_empty() {
        total
    } else if priced.is_empty() {
        "unknown, since no model has a price".into()
    } else {
        format!("{total}, plus {}, whose price is unknown", Vec::from_iter(unpriced).join(", "))
    }
}

/// Formats a seat's cost for a table. Without an amount, it gives the seat's cost basis instead:
/// "subscription", "unknown", or "none" for a seat that is billed by usage.
pub(super) fn usd_or_basis(usd: Option<f64>, share: &SeatEstimate) -> String {
    usd.map_or(share.cost_basis.replace("usage", "none"), |usd| format!("${usd:.4}"))
}

/// Renders the first prompt that some participants would get, with each of its texts in a fence.
fn prompt_blocks(FirstPrompt { participants, contents }: &FirstPrompt) -> Vec<String> {
    let mut blocks = vec![format!("## First prompt to {}", inline(&participants.join(", ")))];
    blocks.extend(["**System:**".into(), fenced(&contents.system)]);
    for message in &contents.messages {
        blocks.extend(["**Message:**".into(), fenced(message)]);
    }
    if !contents.attachments.is_empty() {
        blocks.push(format!("**Attached:** {}", inline(&contents.attachments.join(", "))));
    }
    blocks
}

impl Report for DryRun {
    /// Renders what would be sent, a table of each seat's calls and costs, the totals, the fates of
    /// a review's files, and the first prompts if they were asked for.
    fn markdown(&self) -> Document {
        let row = |(id, seat): (&String, &SeatEstimate)| {
            [
                inline(id),
                inline(&seat.destination),
                seat.calls.to_string(),
                seat.input_tokens.to_string(),
                usd_or_basis(seat.likely_cost_usd, seat),
                usd_or_basis(seat.highest_cost_usd, seat),
            ]
        };
        let subject = subject::line(&self.spec);
        let sent = if subject.is_empty() { "only the question and its context" } else { &subject };
        let highest = self.describe_total("at most", |seat| seat.highest_cost_usd);
        let mut body = vec![
            format!("**Would judge:** {}", inline(sent)),
            table(
                ["Participant", "Goes to", "Calls", "Tokens sent", "Likely", "Highest"],
                self.seats.iter().map(row),
            ),
            format!("**Likely cost:** {}.", inline(&self.cost_line())),
            format!("**Highest cost:** {}. {METHOD}", inline(&highest)),
        ];
        if let Some(coverage) = &self.coverage {
            body.push(fates::list(coverage, inline));
        }

        let problems = self
            .seats
            .iter()
            .filter_map(|(id, seat)| Some(format!("{id} would fail: {}", seat.problem.as_ref()?)));
        body.extend(note_lines(&Vec::from_iter(problems.chain(self.notes.clone()))));
        match &self.prompts {
            Some(prompts) => body.extend(prompts.iter().flat_map(prompt_blocks)),
            None => body.push(TO_SEE_PROMPTS.into()),
        }

        let head = vec![
            format!("# Dry run: {}", title(self.spec.subject())),
            "No model was called.".into(),
        ];
        Document { head, body, ..Document::default() }
    }

    /// Returns the totals and each seat's forecast, with the file fates and prompts if it has them.
    fn json(&self) -> Value {
        let participant = |(id, share): (&String, &SeatEstimate)| {
            let mut fields = json!(share);
            fields["id"] = id.as_str().into();
            fields
        };
        let mut object = json!({
            "status": "dry_run",
            "likely_cost_usd": self.usd(|seat| seat.likely_cost_usd),
            "highest_cost_usd": self.usd(|seat| seat.highest_cost_usd),
            "cost": self.cost_line(),
            "subject": results::subject::json(&self.spec),
            "participants": Value::from_iter(self.seats.iter().map(participant)),
            "notes": self.notes,
        });
        if let Some(coverage) = &self.coverage {
            object["coverage"] = json!(coverage);
        }
        if let Some(prompts) = &self.prompts {
            object["prompts"] = json!(prompts);
        }
        object
    }

    fn is_error(&self) -> bool {
        false
    }
}
