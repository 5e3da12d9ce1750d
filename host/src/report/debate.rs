//! Renders a debate as Markdown: its rounds, and the synthesis that one model wrote of them. A
//! debate that still waits for the editor is rendered by `editor_turn`.

use brainstorm_core::flow::debate::{Debate, LongForm, Point, Style, Synthesis, WeighedOption};
use brainstorm_core::tally::Status;
use brainstorm_core::{Flow, Reply};

use super::Document;
use super::common::{
    attribution_line, failures_line, names, note_lines, reply_section, seconds, status_lines, title,
};
use crate::engine::Session;
use crate::results::debate::{failures, synthesis_credit};
use crate::text::count;
use crate::text::markdown::{block, inline};

/// Renders the whole debate. The rounds are the body, and the synthesis is the conclusion.
pub fn markdown(session: &Session, debate: &Debate) -> Document {
    let spending = session.spending();
    let tokens = spending.usage.map_or("unknown".into(), |usage| format!("~{}", usage.total()));
    let time = seconds(session.run.log.elapsed());
    let cost = inline(&spending.to_string());
    let mut head = opening(session);
    head.extend([
        format!("**Models:** {}", names(debate.present().map(|seat| &seat.id))),
        style_line(debate),
        format!("**Rounds:** {}", debate.rounds_held()),
        format!("**Duration:** {time} | **Tokens:** {tokens} | **Cost:** {cost}"),
        failures_line(debate.replies()),
    ]);
    head.extend(status_lines(session));
    head.push(attribution_line(debate.turns()));

    let mut body = Vec::new();
    for (round, number) in debate.rounds.iter().zip(1..).filter(|(round, _)| !round.is_empty()) {
        body.push(format!("## Round {number} — {}", round_title(debate, number)));
        body.extend(round.iter().flat_map(|reply| turn_section(debate, reply)));
    }

    let conclusion = debate.synthesis.as_ref().map(|synthesis| synthesis_blocks(debate, synthesis));
    let ending = match session.status() {
        Status::Failed => "failed after",
        Status::Stopped => "stopped after",
        Status::Running => "under way after",
        Status::Complete | Status::Partial => "completed in",
    };
    let foot =
        vec![format!("*Debate {ending} {time}, with {}.*", count(debate.rounds_held(), "round"))];
    Document { head, body, conclusion: conclusion.unwrap_or_default(), foot, ..Document::default() }
}

/// Returns the first lines of a debate's report: its title and its session id.
pub fn opening(session: &Session) -> Vec<String> {
    vec![
        format!("# Brainstorm: {}", title(session.run.spec.subject())),
        format!("**Session:** {}", session.run.id),
    ]
}

/// Returns the title of round `number`, which counts from 1.
pub fn round_title(debate: &Debate, number: usize) -> &'static str {
    match number {
        1 => "Initial Perspectives",
        _ if number == debate.spec.rounds => "Final Positions",
        _ => "Refinement",
    }
}

/// Returns the heading and the text of each main section that the synthesis has.
pub fn synthesis_sections(synthesis: &Synthesis) -> impl Iterator<Item = (&'static str, &str)> {
    let sections = [
        ("Recommendation", &synthesis.recommendation),
        ("Key Tradeoffs", &synthesis.tradeoffs),
        ("Strongest Disagreement", &synthesis.disagreement),
    ];
    sections.into_iter().filter_map(|(heading, text)| Some((heading, text.as_deref()?)))
}

/// Returns the heading and the points of each list in a long-form synthesis, even an empty one.
pub fn point_lists(long: &LongForm) -> [(&'static str, &[Point]); 5] {
    [
        ("Consensus", &long.consensus),
        ("Unique Insights", &long.unique_insights),
        ("Contradictions", &long.contradictions),
        ("Rejected Claims", &long.rejected_claims),
        ("Claimed by Too Few", &long.unsupported_consensus),
    ]
}

/// Returns the `**Style:**` line, or "" for the default free-form style.
pub fn style_line(debate: &Debate) -> String {
    if debate.spec.style == Style::Freeform {
        String::new()
    } else {
        format!("**Style:** {}", debate.spec.style.as_str())
    }
}

/// Renders one turn under its participant's name. The models knew each other by anonymous labels,
/// which are replaced with their names.
pub fn turn_section(debate: &Debate, reply: &Reply) -> Vec<String> {
    reply_section(&format!("### {}", inline(&reply.id)), reply, |text| debate.with_names(text))
}

/// Renders the synthesis: who wrote it, any notes, its main sections, and any options and long-form
/// lists.
fn synthesis_blocks(debate: &Debate, synthesis: &Synthesis) -> Vec<String> {
    let mut blocks = vec!["## Synthesis".to_owned(), inline(&synthesis_credit(debate, synthesis))];
    if let Some(author) = synthesis.author() {
        blocks.extend(note_lines(&author.notes));
    }
    blocks.extend(note_lines(debate.synthesis_against_tally().as_slice()));

    blocks.push(block(&synthesis.preamble));
    for (title, text) in synthesis_sections(synthesis) {
        blocks.extend([format!("## {title}"), block(text)]);
    }
    if !synthesis.options.is_empty() {
        blocks.push("## Options".into());
        blocks.extend(synthesis.options.iter().flat_map(option_blocks));
    }
    if let Some(long) = &synthesis.long_form {
        blocks.extend(long_form_blocks(debate, long));
    }
    blocks
}

/// Renders an option that the synthesis weighed, as a heading and a list of its pros and cons.
pub fn option_blocks(WeighedOption { name, pros, cons }: &WeighedOption) -> [String; 2] {
    let pros = pros.iter().map(|pro| format!("- For: {}", inline(pro)));
    let cons = cons.iter().map(|con| format!("- Against: {}", inline(con)));
    [format!("### {}", title(name)), Vec::from_iter(pros.chain(cons)).join("\n")]
}

/// Renders a long-form synthesis: each list of points with the participants that they cite, then
/// the debate's failures and the confidence.
fn long_form_blocks(debate: &Debate, long: &LongForm) -> Vec<String> {
    let mut blocks = Vec::new();
    for (title, points) in point_lists(long) {
        let cited = points.iter().map(|point| match point.participants.as_slice() {
            [] => format!("{} (cites nobody who answered)", point.point),
            ids => format!("{} ({})", point.point, ids.join(", ")),
        });
        blocks.extend(list_section(title, &Vec::from_iter(cited)));
    }
    blocks.extend(list_section("Failures", &failures(debate)));
    blocks.extend(["## Confidence".into(), long.confidence.into()]);
    blocks
}

/// Renders a heading and a list of `items`, which it escapes. An empty list becomes "None."
fn list_section(title: &str, items: &[String]) -> [String; 2] {
    let lines: Vec<_> = items.iter().map(|item| block(&format!("- {}", inline(item)))).collect();
    let list = if lines.is_empty() { "None.".into() } else { lines.join("\n") };
    [format!("## {title}"), list]
}
