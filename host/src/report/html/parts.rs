//! The HTML pieces that several pages share: badges, notes, cards of answers and tables.

use brainstorm_core::Reply;
use brainstorm_core::result::AnswerRecord;
use brainstorm_core::tally::Status;
use maud::{Markup, html};

use super::markup::prose;

/// Whether a badge brings good or bad news, which sets its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
    Bad,
    Plain,
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Complete => Self::Good,
            Status::Partial | Status::Stopped | Status::Running => Self::Warning,
            Status::Failed => Self::Bad,
        }
    }
}

/// Renders `text` as a small label in the colour of `tone`.
pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.good[tone == Tone::Good].warning[tone == Tone::Warning].bad[tone == Tone::Bad] { (text) } }
}

/// Renders each note as a paragraph.
pub fn notes(notes: &[String]) -> Markup {
    html! { @for note in notes { p.note { (note) } } }
}

/// Renders a card for one reply: its participant, any error, the `answer` as the caller has
/// rendered it, and its notes.
pub fn card(reply: &AnswerRecord, answer: Markup) -> Markup {
    html! { article {
        h3 { (reply.id) }
        @if let Some(failure) = &reply.error { p.error { "Failed: " (failure) } }
        (answer)
        (notes(&reply.notes))
    } }
}

/// Renders a section with a card for each reply, side by side where there is room. Each answer is
/// first passed through `rewrite`, for example to put names in place of anonymous labels.
pub fn answers<'a>(
    title: &str,
    replies: impl IntoIterator<Item = &'a Reply>,
    rewrite: impl Fn(&str) -> String,
) -> Markup {
    html! { section {
        h2 { (title) }
        div.cards { @for reply in replies {
            @let text = rewrite(reply.text().unwrap_or_default());
            (card(&reply.into(), prose(&text)))
        } }
    } }
}

/// Renders a table from its column headings and the `<td>` cells of each row. On a narrow screen it
/// scrolls sideways by itself, so that the page doesn't.
pub fn table<'a>(
    columns: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Markup>,
) -> Markup {
    html! { div.scroll { table {
        thead { tr { @for name in columns { th { (name) } } } }
        tbody { @for row in rows { tr { (row) } } }
    } } }
}

/// Renders a table with a row for each point and a column for each seat, which marks who made it.
///
/// `subject` heads the first column, and each of `points` comes with the ids of the seats that made
/// it. `seats` has each seat's id, and whether its answer counts. If not, it gets other marks,
/// since its support is no agreement and its silence no denial.
pub fn grid<'a>(
    subject: &str,
    seats: &[(&str, bool)],
    points: impl Iterator<Item = (Markup, &'a [String])>,
) -> Markup {
    let row = |(point, makers): (Markup, &[String])| {
        html! {
            td { (point) }
            @for (seat, counts) in seats {
                @match (makers.iter().any(|id| id == seat), counts) {
                    (true, true) => td.found aria-label="yes" { "●" },
                    (false, true) => td.missed aria-label="no" { "–" },
                    (true, false) => td.missed aria-label="yes, not counted" { "○" },
                    (false, false) => td.missed aria-label="unknown" { "?" },
                }
            }
        }
    };
    let uncounted: Vec<_> = seats.iter().filter(|(_, counts)| !counts).map(|(id, _)| *id).collect();
    html! { div.grid {
        (table([subject].into_iter().chain(seats.iter().map(|(id, _)| *id)), points.map(row)))
        @if !uncounted.is_empty() {
            p.facts { "No answer that counts came from " (uncounted.join(", ")) ". ○ marks an answer that does not count, and ? is unknown." }
        }
    } }
}
