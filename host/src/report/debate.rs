//! A debate as Markdown.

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

pub fn markdown(session: &Session, debate: &Debate) -> Document {
    let spending = session.spending();
    let tokens = spending.usage.map_or("unknown".into(), |usage| format!("~{}", usage.total()));
    let (time, cost) = (seconds(session.run.log.elapsed()), inline(&spending.to_string()));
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

pub fn opening(session: &Session) -> Vec<String> {
    vec![
        format!("# Brainstorm: {}", title(session.run.spec.subject())),
        format!("**Session:** {}", session.run.id),
    ]
}

pub fn round_title(debate: &Debate, number: usize) -> &'static str {
    match number {
        1 => "Initial Perspectives",
        _ if number == debate.spec.rounds => "Final Positions",
        _ => "Refinement",
    }
}

/// The sections that a synthesis has, under their headings.
pub fn synthesis_sections(synthesis: &Synthesis) -> impl Iterator<Item = (&'static str, &str)> {
    let sections = [
        ("Recommendation", &synthesis.recommendation),
        ("Key Tradeoffs", &synthesis.tradeoffs),
        ("Strongest Disagreement", &synthesis.disagreement),
    ];
    sections.into_iter().filter_map(|(heading, text)| Some((heading, text.as_deref()?)))
}

/// The lists of a long synthesis, under their headings.
pub fn point_lists(long: &LongForm) -> [(&'static str, &[Point]); 5] {
    [
        ("Consensus", &long.consensus),
        ("Unique Insights", &long.unique_insights),
        ("Contradictions", &long.contradictions),
        ("Rejected Claims", &long.rejected_claims),
        ("Claimed by Too Few", &long.unsupported_consensus),
    ]
}

pub fn style_line(debate: &Debate) -> String {
    if debate.spec.style == Style::Freeform {
        String::new()
    } else {
        format!("**Style:** {}", debate.spec.style.as_str())
    }
}

pub fn turn_section(debate: &Debate, reply: &Reply) -> Vec<String> {
    reply_section(&format!("### {}", inline(&reply.id)), reply, |text| debate.with_names(text))
}

fn synthesis_blocks(debate: &Debate, synthesis: &Synthesis) -> Vec<String> {
    let mut blocks = vec!["## Synthesis".to_owned(), inline(&synthesis_credit(debate, synthesis))];
    blocks.extend(synthesis.author().into_iter().flat_map(|author| note_lines(&author.notes)));
    blocks.extend(note_lines(debate.synthesis_against_tally().as_slice()));
    blocks.push(block(&synthesis.preamble));
    blocks.extend(
        synthesis_sections(synthesis)
            .flat_map(|(title, text)| [format!("## {title}"), block(text)]),
    );
    if !synthesis.options.is_empty() {
        blocks.push("## Options".into());
        blocks.extend(synthesis.options.iter().flat_map(option_blocks));
    }
    blocks.extend(synthesis.long_form.iter().flat_map(|long| long_form_blocks(debate, long)));
    blocks
}

pub fn option_blocks(WeighedOption { name, pros, cons }: &WeighedOption) -> [String; 2] {
    let pros = pros.iter().map(|pro| format!("- For: {}", inline(pro)));
    let cons = cons.iter().map(|con| format!("- Against: {}", inline(con)));
    [format!("### {}", title(name)), Vec::from_iter(pros.chain(cons)).join("\n")]
}

fn long_form_blocks(debate: &Debate, long: &LongForm) -> Vec<String> {
    let section = |title: &str, items: Vec<String>| {
        let list = items
            .iter()
            .map(|item| block(&format!("- {}", inline(item))))
            .collect::<Vec<_>>()
            .join("\n");
        [format!("## {title}"), if list.is_empty() { "None.".into() } else { list }]
    };
    let mut blocks = Vec::new();
    for (title, points) in point_lists(long) {
        let cited = points.iter().map(|point| match point.participants.as_slice() {
            [] => format!("{} (cites nobody who answered)", point.point),
            ids => format!("{} ({})", point.point, ids.join(", ")),
        });
        blocks.extend(section(title, cited.collect()));
    }
    blocks.extend(section("Failures", failures(debate)));
    blocks.extend(["## Confidence".into(), long.confidence.into()]);
    blocks
}
