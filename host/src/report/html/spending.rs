//! Renders the section on time and cost, which ends every run's HTML page.

use std::time::Duration;

use brainstorm_core::attribution::Attribution;
use brainstorm_core::chat::Usage;
use brainstorm_core::cost::{CostRow, dollars};
use brainstorm_core::result::AnswerRecord;
use indexmap::IndexSet;
use maud::{Markup, html};

use super::parts::{Tone, badge, table};
use crate::report::seconds;
use crate::wording::cost;

/// Renders a table by participant from `replies`. A table by stage follows, from the cost breakdown
/// in `rows`, if that adds something: several stages, prompt caching, or turns that `replies`
/// lacks.
pub fn section(replies: &[&AnswerRecord], rows: &[CostRow]) -> Markup {
    let on_caches = cost::on_caches(rows);
    let has_stages = rows.iter().any(|row| row.stage != rows[0].stage);
    let total = |usage: Option<Usage>| usage.map_or(0, |usage| usage.total());
    let of_replies = AnswerRecord::spending(replies.iter().copied());
    let has_replaced = total(CostRow::total(rows).usage) > total(of_replies.usage);
    html! { section {
        h2 { "Time and cost" }
        div.figures { (by_participant(replies)) }
        @if has_stages || has_replaced || on_caches.is_some() {
            h3 { "By stage" }
            @if has_replaced {
                p.facts { "This also counts turns that the table above leaves out, such as those that were replaced." }
            }
            div.figures { (by_stage(rows)) }
        }
        @if let Some(sentence) = on_caches { p.facts { (sentence) } }
    } }
}

/// Renders a table with a row for each participant in `replies`.
fn by_participant(replies: &[&AnswerRecord]) -> Markup {
    let ids: IndexSet<_> = replies.iter().map(|reply| reply.id.as_str()).collect();
    let columns = ["Participant", "Served model", "Attribution", "Time", "Tokens in / out", "Cost"];
    table(columns, ids.into_iter().map(|id| participant_cells(id, replies)))
}

/// Renders the cells for the participant `id`, with its time, tokens and cost summed over its
/// replies.
///
/// The served model is that of its last answer. But if any answer came from another model than the
/// requested one, that answer is shown instead, and flagged.
fn participant_cells(id: &str, all_replies: &[&AnswerRecord]) -> Markup {
    let replies = || all_replies.iter().copied().filter(|reply| reply.id == id);
    let answers = || replies().filter(|reply| reply.error.is_none());
    let spending = AnswerRecord::spending(replies());
    let swapped = answers().find(|reply| reply.attribution == Attribution::Mismatch);
    let served = swapped.or(answers().next_back());
    let tone = if swapped.is_some() || served.is_none() { Tone::Bad } else { Tone::Plain };
    html! {
        td { (id) }
        td { (served.and_then(|reply| reply.served_model.as_deref()).unwrap_or("–")) }
        td { (badge(tone, served.map_or("failed", |reply| reply.attribution.as_str()))) }
        td { (seconds(replies().map(|reply| Duration::from_millis(reply.elapsed_ms)).sum())) }
        td { (tokens(spending.usage, |usage| [usage.input, usage.output])) }
        td { (spending) }
    }
}

/// Renders the cost breakdown as a table, with a row for each stage and participant.
fn by_stage(rows: &[CostRow]) -> Markup {
    let cells = |row: &CostRow| {
        html! {
            td { (row.stage) }
            td { (row.model) }
            td { (row.turns) }
            td { (tokens(row.usage, |usage| [usage.input, usage.output])) }
            td { (tokens(row.usage, |usage| [usage.cached_input, usage.cache_write])) }
            td { (CostRow::total([row])) }
            td { (saving(row.cache_saved_usd)) }
        }
    };
    let columns = [
        "Stage",
        "Participant",
        "Turns",
        "Tokens in / out",
        "Cache read / written",
        "Cost",
        "Saved",
    ];
    table(columns, rows.iter().map(cells))
}

/// Formats the two token counts that `counts` picks from `usage` as "a / b", or a dash if the usage
/// is unknown.
fn tokens(usage: Option<Usage>, counts: fn(Usage) -> [u64; 2]) -> String {
    usage.map(counts).map_or("–".into(), |[first, second]| format!("{first} / {second}"))
}

/// Formats what prompt caching saved, or lost if `usd` is negative. Zero or None gives a dash.
fn saving(usd: Option<f64>) -> String {
    match usd {
        Some(usd) if usd > 0.0 => dollars(usd),
        Some(usd) if usd < 0.0 => format!("{} lost", dollars(-usd)),
        _ => "–".into(),
    }
}
