//! Draws a run's progress on stderr, if that is a terminal.
//!
//! Each running turn has a spinner with its time and the last lines of its text. A finished turn
//! leaves one permanent line, and the bottom line has the total time and cost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::cost::Spending;
use brainstorm_core::{Reply, TurnId, lookup};
use dialoguer::console::Term;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use textwrap::WordSplitter;

use crate::engine::{Event, Listener};
use crate::limits::size;
use crate::report::seconds;
use crate::secret::scrub;
use crate::text::controls_shown;

const REDRAW_EVERY: Duration = Duration::from_millis(120);
/// The most lines of a turn's text that are shown under its spinner.
const MOST_LINES: usize = 3;
/// How much of the end of a turn's text is kept. It is more than those lines hold on any screen.
const TAIL_BYTES: usize = 4096;
const MARGIN: &str = "    ";

/// The state of the progress display.
#[derive(Default)]
struct LiveView {
    screen: MultiProgress,
    running: HashMap<TurnId, TurnRow>,
    /// The replies so far, from which the total cost is summed.
    finished: Vec<Reply>,
    /// The bottom line, which is added when the first turn starts.
    total: Option<ProgressBar>,
}

/// The display of one running turn.
struct TurnRow {
    bar: ProgressBar,
    /// What the model is doing, such as `waiting` or `writing, 2 KB`.
    activity: String,
    /// The end of the text that has been streamed so far.
    tail: String,
}

/// Returns a listener that draws a run's progress. If stderr is no terminal, it prints only
/// warnings.
pub fn listener() -> Listener {
    let view = Mutex::new(LiveView::default());
    Arc::new(move |event| view.lock().on_event(event))
}

/// Makes a spinner from an indicatif template. It clears itself when it is dropped.
fn spinner(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new_spinner().with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}

impl LiveView {
    /// Updates the display for one event of the engine.
    fn on_event(&mut self, event: Event) {
        match event {
            Event::Warning(warning) => {
                self.screen.suspend(|| super::output::eprint(&format!("warning: {warning}")))
            }
            _ if self.screen.is_hidden() => {}
            Event::Large => {}
            Event::Stage(title) => self.print_line(title),
            Event::Started(turn) => self.start_turn(turn),
            Event::Received { turn, answer_bytes, reasoning_bytes } => self.update(turn, |row| {
                row.activity = if answer_bytes == 0 {
                    format!("thinking, {}", size(reasoning_bytes as usize))
                } else {
                    format!("writing, {}", size(answer_bytes as usize))
                };
            }),
            Event::Text { turn, piece, replaces } => self.update(turn, |row| {
                let earlier = if replaces { "" } else { tail_of(&row.tail) };
                row.tail = [earlier, tail_of(piece)].concat();
            }),
            Event::Finished(turn, reply) => self.finish_turn(turn, reply),
        }
    }

    /// Adds a spinner for `turn`, above the line with the total.
    fn start_turn(&mut self, turn: &TurnId) {
        let total =
            self.total.get_or_insert_with(|| self.screen.add(spinner("  {elapsed} so far{msg}")));
        let bar =
            self.screen.insert_before(total, spinner("  {spinner} {elapsed:>3} {prefix}  {msg}"));
        bar.set_prefix(safe_to_show(&turn.seat));
        bar.set_message("waiting");
        bar.enable_steady_tick(REDRAW_EVERY);
        total.enable_steady_tick(REDRAW_EVERY);

        let row = TurnRow { bar, activity: "waiting".into(), tail: String::new() };
        self.running.insert(turn.clone(), row);
    }

    /// Replaces the spinner of `turn` with a permanent line on how it ended, and updates the cost.
    fn finish_turn(&mut self, turn: &TurnId, reply: &Reply) {
        if let Some(row) = self.running.remove(turn) {
            row.bar.finish_and_clear();
        }

        self.print_line(&finished_line(reply));

        self.finished.push(reply.clone());
        if let Some(total) = &self.total {
            total.set_message(safe_to_show(&format!(", cost {}", Spending::of(&self.finished))));
        }
    }

    /// Applies `change` to the row of `turn`, and redraws the row with as many of its last lines as
    /// fit. Does nothing if the turn is not running.
    fn update(&mut self, turn: &TurnId, change: impl FnOnce(&mut TurnRow)) {
        let (rows, columns) = Term::stderr().size();
        // The whole view must fit on the screen, or it could not be redrawn in place.
        let rows_per_turn = usize::from(rows).saturating_sub(2) / self.running.len().max(1);
        let shown_lines = rows_per_turn.saturating_sub(1).min(MOST_LINES);
        let width = usize::from(columns).saturating_sub(MARGIN.len() + 1);

        let Some(row) = self.running.get_mut(turn) else { return };
        change(row);

        let lines = wrap(&controls_shown(&row.tail), width);
        let mut message = row.activity.clone();
        for line in &lines[lines.len().saturating_sub(shown_lines)..] {
            message += &format!("\n{MARGIN}{line}");
        }
        row.bar.set_message(message);
    }

    /// Prints a permanent line above the spinners. A failure to write is ignored, since progress
    /// is not worth failing a run for.
    fn print_line(&self, line: &str) {
        let _ = self.screen.println(safe_to_show(line));
    }
}

/// Masks the secrets in `text`, and makes its control characters visible.
fn safe_to_show(text: &str) -> String {
    controls_shown(&scrub(text)).into_owned()
}

/// Returns the end of `text`, of at most [`TAIL_BYTES`].
fn tail_of(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..]
}

/// Wraps `text` to lines of at most `width` columns, between words where possible. Blank lines are
/// dropped, and each run of whitespace becomes one space.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let words = Vec::from_iter(paragraph.split_whitespace()).join(" ");
        if !words.is_empty() {
            lines.extend(textwrap::wrap(&words, &options).into_iter().map(String::from));
        }
    }
    lines
}

/// Returns the line that says how a call ended. A request for lookups gets no tick, because the
/// model has yet to give its answer.
fn finished_line(reply: &Reply) -> String {
    let id = &reply.id;
    let time = seconds(reply.elapsed);
    let cost = Spending::of([reply]);
    match &reply.answer {
        Ok(text) if lookup::parse_round(text).is_some() => {
            format!("  · {id}  asked to read the project  {time}  cost {cost}")
        }
        Ok(text) => format!("  ✓ {id}  {}  {time}  cost {cost}", size(text.len())),
        Err(failure) => format!("  ✗ {id}  {}  {time}", failure.kind.name()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_gets_a_tick() {
        for (text, expected) in [
            (r#"{"look": [{"read": "api.py"}]}"#, "  · m  asked to read the project"),
            (r#"{"look": [], "reviewed": true, "findings": []}"#, "  ✓ m  46 bytes"),
            ("It looks fine.", "  ✓ m  14 bytes"),
        ] {
            let line = finished_line(&Reply::new("m", Ok(text.into())));
            assert!(line.starts_with(expected), "{line}");
        }
    }

    #[test]
    fn wrapping_drops_blank_lines_and_keeps_within_the_width() {
        assert_eq!(wrap("  one\ttwo  three\n \n\nfour", 7), ["one two", "three", "four"]);
        assert_eq!(wrap("an ill-advised", 11), ["an", "ill-advised"]);
        assert_eq!(wrap("abcdefg", 5), ["abcde", "fg"]);
        assert_eq!(wrap("日本語です", 5), ["日本", "語で", "す"]);
    }
}
