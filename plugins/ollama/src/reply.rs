//! Reads the reply of `/api/chat`: one JSON object per line, of which the last has the token
//! counts.

use brainstorm_sdk::wire::{Draft, Stop, append, count, errors, text};
use brainstorm_sdk::{Failure, Usage, Value, http};

/// Reads the whole response into a draft. With `keeps_thinking`, the model's thinking becomes the
/// answer's memo.
pub fn read(
    response: http::Response,
    options: &Value,
    keeps_thinking: bool,
) -> Result<Draft, Failure> {
    let lines = errors::check_status(response, options)?.lines();
    Draft::read_events(lines, options, |draft, line| {
        let thinking = text(&line["message"]["thinking"]);
        if keeps_thinking && !thinking.is_empty() {
            append(&mut draft.memo, thinking);
        }
        read_line(draft, line)
    })
}

/// Adds one line of the reply to `draft`. Fails if the last line gives an unusual reason for
/// stopping, such as the model being unloaded.
fn read_line(draft: &mut Draft, line: &Value) -> Result<(), Failure> {
    draft.served_by(&line["model"]);
    draft.add_text(&line["message"]["content"]);
    draft.add_reasoning(&line["message"]["thinking"]);
    if line["done"] != true {
        return Ok(());
    }

    draft.ended = true;
    let output = count(&line["eval_count"]).unwrap_or(0);
    draft.usage = count(&line["prompt_eval_count"]).map(|input| Usage::new(input, output));
    draft.stop = Some(match text(&line["done_reason"]) {
        "stop" | "" => Stop::Complete,
        "length" => Stop::Length,
        reason => return Err(errors::interrupted(reason)),
    });
    Ok(())
}
