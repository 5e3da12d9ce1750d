//! A dry run: what would go to whom, and what it would cost.

use brainstorm_core::Spec;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::common::{note_lines, table, title};
use super::{Document, Report, subject};
use crate::app::first_prompts::FirstPrompt;
use crate::app::rehearsal::{Rehearsal, Share};
use crate::limits;
use crate::results;
use crate::text::count;
use crate::text::markdown::{fenced, inline};
use crate::wording::fates;

const METHOD: &str = "Likely is with answers of the usual length. Highest is with every answer, lookup and \
    follow-up as long as allowed, and no retry. `max_cost_usd` sets a firm limit.";

const TO_SEE_PROMPTS: &str = "To see the first prompts too, use `show_prompts` (`--show-prompts`).";

impl Rehearsal {
    pub fn cost_line(&self) -> String {
        self.amount("about", |it| it.likely_cost_usd)
    }

    /// What a review sends, to whom, and at what likely cost. None if nobody is asked.
    pub fn announcement(&self) -> Option<String> {
        let Spec::Review(review) = &self.spec else { return None };
        // With nothing new to read, the panel is shown the change beside the findings that it is asked about.
        let is_only_asked = review.sent().sent_bytes() == 0;
        let sent = if is_only_asked { &review.change } else { review.sent() };
        let bytes = limits::size(sent.sent_bytes());
        let mut what = vec![match sent.sent_paths().len() {
            0 => format!("{bytes} of code"),
            files => format!("the diff of {} ({bytes})", count(files, "file")),
        }];
        if is_only_asked {
            what.retain(|_| sent.sent_bytes() > 0);
            what.insert(
                0,
                if review.reply.is_some() { "your reply" } else { "the open findings" }.into(),
            );
        }
        let along =
            [(review.question.files.len(), "other file"), (review.rules.len(), "rule file")];
        what.extend(
            along.into_iter().filter(|it| it.0 > 0).map(|(number, kind)| count(number, kind)),
        );
        if review.lookup_rounds > 0 {
            what.push("what they look up".into());
        }
        let last = what.pop()?;
        let what = if what.is_empty() { last } else { format!("{} and {last}", what.join(", ")) };
        let panel = Vec::from_iter(self.seats.keys().map(String::as_str)).join(", ");
        (!panel.is_empty())
            .then(|| format!("Sending to {panel}: {what}. Likely cost: {}.", self.cost_line()))
    }

    fn amount(&self, lead: &str, of: fn(&Share) -> Option<f64>) -> String {
        amount(lead, self.usd(of), self.seats.iter())
    }
}

/// No sum is given without the seats that it leaves out.
pub(super) fn amount<'a>(
    lead: &str,
    usd: f64,
    seats: impl Iterator<Item = (&'a String, &'a Share)>,
) -> String {
    let asked = seats.filter(|(_, it)| it.calls > 0);
    let (unpriced, priced): (Vec<_>, Vec<_>) =
        asked.partition(|(_, it)| it.cost_basis == "unknown");
    let unpriced =
        Vec::from_iter(IndexSet::<_>::from_iter(unpriced.iter().map(|(id, _)| id.as_str())));
    let sum = format!("{lead} ${usd:.4}");
    match (unpriced.is_empty(), priced.is_empty()) {
        (true, _) => sum,
        (false, true) => "unknown, since no model has a price".into(),
        (false, false) => format!("{sum}, beside {}, whose price is unknown", unpriced.join(", ")),
    }
}

/// An amount, or else why there is none.
pub(super) fn usd_or_basis(usd: Option<f64>, share: &Share) -> String {
    usd.map_or(share.cost_basis.replace("usage", "none"), |usd| format!("${usd:.4}"))
}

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

impl Report for Rehearsal {
    fn markdown(&self) -> Document {
        let row = |(id, share): (&String, &Share)| {
            let usd = |usd| usd_or_basis(usd, share);
            let Share {
                destination, calls, input_tokens, likely_cost_usd, highest_cost_usd, ..
            } = share;
            [
                inline(id),
                inline(destination),
                calls.to_string(),
                input_tokens.to_string(),
                usd(*likely_cost_usd),
                usd(*highest_cost_usd),
            ]
        };
        let sent = Some(subject::line(&self.spec))
            .filter(|it| !it.is_empty())
            .unwrap_or("only the question and its context".into());
        let problems = self
            .seats
            .iter()
            .filter_map(|(id, it)| Some(format!("{id} would fail: {}", it.problem.as_ref()?)));
        let mut body = vec![
            format!("**Would judge:** {}", inline(&sent)),
            table(
                ["Participant", "Goes to", "Calls", "Tokens sent", "Likely", "Highest"],
                self.seats.iter().map(row),
            ),
            format!("**Likely cost:** {}.", inline(&self.cost_line())),
            format!(
                "**Highest cost:** {}. {METHOD}",
                inline(&self.amount("at most", |it| it.highest_cost_usd))
            ),
        ];
        body.extend(self.coverage.iter().map(|coverage| fates::list(coverage, inline)));
        body.extend(note_lines(&Vec::from_iter(problems.chain(self.notes.clone()))));
        match &self.prompts {
            Some(prompts) => body.extend(prompts.iter().flat_map(prompt_blocks)),
            None => body.push(TO_SEE_PROMPTS.into()),
        }
        let head =
            vec![format!("# Dry run: {}", title(self.spec.subject())), "Nobody was called.".into()];
        Document { head, body, ..Document::default() }
    }

    fn json(&self) -> Value {
        let participant = |(id, share): (&String, &Share)| {
            let mut fields = json!(share);
            fields["id"] = id.as_str().into();
            fields
        };
        let mut object = json!({
            "status": "dry_run",
            "likely_cost_usd": self.usd(|it| it.likely_cost_usd),
            "highest_cost_usd": self.usd(|it| it.highest_cost_usd),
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
