//! Reads the events of a Responses stream, or one whole response, into a `Draft`.

use brainstorm_sdk::wire::{Draft, Stop, count, errors, items, text};
use brainstorm_sdk::{Failure, Usage, Value};

use super::replay;

/// The state for reading one response.
#[derive(Default)]
pub struct Reader {
    /// True while the item being streamed is commentary, whose text is not a part of the answer.
    in_commentary: bool,
    /// The text of the model's refusal, if it refuses.
    refusal: String,
    /// The output items completed so far, for servers whose last event doesn't repeat them.
    done_items: Vec<Value>,
}

impl Reader {
    /// Adds one stream event, or a whole unstreamed response, to `draft`.
    pub fn read(&mut self, draft: &mut Draft, event: &Value) -> Result<(), Failure> {
        let response = &event["response"];
        match text(&event["type"]) {
            "response.output_text.delta" if !self.in_commentary => draft.add_text(&event["delta"]),
            "response.refusal.delta" => self.refusal.push_str(text(&event["delta"])),
            "response.output_item.added" => self.in_commentary = is_commentary(&event["item"]),
            "response.output_item.done" => self.done_items.push(event["item"].clone()),
            "response.completed" => return self.finish(draft, response, "completed"),
            "response.incomplete" => return self.finish(draft, response, "incomplete"),
            "response.failed" => return self.finish(draft, response, "failed"),
            // An unstreamed response has no `type`.
            "" if event.get("output").or(event.get("status")).is_some() => {
                return self.finish(draft, event, "completed");
            }
            kind if kind.ends_with(".delta") => draft.add_reasoning(&event["delta"]),
            _ => draft.served_by(&response["model"]),
        }
        Ok(())
    }

    /// Reads the final `response`: its usage, answer and memo, and why it stopped. Fails if it
    /// didn't finish.
    ///
    /// `event_status` is the status that the last event's name gives. If that is `completed`, the
    /// response's own status is checked too.
    fn finish(
        &mut self,
        draft: &mut Draft,
        response: &Value,
        event_status: &str,
    ) -> Result<(), Failure> {
        draft.ended = true;
        draft.served_by(&response["model"]);
        draft.usage = parse_usage(&response["usage"]);
        self.read_output(draft, &response["output"]);
        let output = items(&response["output"]);
        draft.memo = replay::memo(if output.is_empty() { &self.done_items } else { output });

        let status =
            if event_status == "completed" { text(&response["status"]) } else { event_status };
        draft.stop = Some(match (status, text(&response["incomplete_details"]["reason"])) {
            ("failed" | "cancelled" | "queued" | "in_progress", _) => {
                return Err(errors::interrupted(status));
            }
            _ if !self.refusal.is_empty() => Stop::Filtered(std::mem::take(&mut self.refusal)),
            ("incomplete", reason @ "content_filter") => Stop::Filtered(reason.to_owned()),
            ("incomplete", _) => Stop::Length,
            _ => Stop::Complete,
        });
        Ok(())
    }

    /// Replaces the streamed answer and refusal with those in the final response's `output`. Some
    /// servers leave them out there, and the streamed ones then stay.
    fn read_output(&mut self, draft: &mut Draft, output: &Value) {
        let is_answer = |item: &&Value| item["type"] != "reasoning" && !is_commentary(item);
        let mut answer = String::new();
        let parts = items(output).iter().filter(is_answer).flat_map(|item| items(&item["content"]));
        for part in parts {
            answer.push_str(part.as_str().unwrap_or(text(&part["text"])));
            if let Some(refusal) = part["refusal"].as_str() {
                self.refusal = refusal.to_owned();
            }
        }
        if !answer.is_empty() {
            draft.text = answer;
        }
    }
}

/// Returns true if an output item is commentary: the model's remarks along the way to its answer.
pub fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

/// Parses a response's `usage`. Returns `None` if it lacks the input or the output.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let input = count(&usage["input_tokens"])?;
    let output = count(&usage["output_tokens"])?;
    let details = &usage["input_tokens_details"];
    let total = count(&usage["total_tokens"]).unwrap_or(0);
    Some(Usage {
        cached_input: count(&details["cached_tokens"]).unwrap_or(0),
        cache_write: count(&details["cache_write_tokens"]).unwrap_or(0),
        reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]).unwrap_or(0),
        cost_usd: brainstorm_sdk::wire::chat::reported_cost(usage),
        ..Usage::new(input, output.max(total.saturating_sub(input)))
    })
}
