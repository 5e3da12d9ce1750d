//! A report for a person at a terminal: wrapped, coloured, and with its conclusion last.

use brainstorm_core::Outcome;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use termimad::crossterm::style::{Attribute, Color};
use termimad::{Alignment, CompoundStyle, MadSkin};

use super::{Document, Report, ballot, common, join, review};
use crate::engine::Session;
use crate::results;
use crate::secret::scrub;
use crate::text::controls_shown;
use crate::text::markdown::{fenced, inline, labelled, lines_and_code, words};
use crate::wording::finding;

/// Longer lines are hard to read, however wide the window.
const WIDEST: usize = 110;
const NARROWEST: usize = 20;

/// `with_raw` adds the answers that a review's findings were read from.
pub fn markdown(session: &Session, with_raw: bool) -> String {
    let mut document = session.markdown();
    if let Outcome::Review(state) = &session.outcome {
        let review = for_review(&results::review(session, state));
        let saved =
            (session.is_done && session.is_saved()).then(|| common::saved_line(&session.run.id));
        document = Document { raw: document.raw, foot: Vec::from_iter(saved), ..review };
    }
    document.conclusion.extend(session.outcome.flow().ballot().as_ref().map(ballot::summary));
    let Document { head, body, raw, conclusion, foot } = &document;
    join([head, body, if with_raw { raw } else { &[][..] }, foot, conclusion])
}

fn for_review(result: &ReviewResult) -> Document {
    let mut head = review::opening(result);
    head.extend(review::status_lines(result));
    let mut body = review::unread_answers(result);
    body.extend(review::remarks(result));
    // The worst comes last, nearest to the verdict.
    for (section, findings) in finding::sections(result).into_iter().rev() {
        body.push(format!("## {}", section.title()));
        // The author has read the findings before, and wants the answer.
        if section.leads() && result.reply.is_none() {
            body.extend(findings.into_iter().rev().map(in_full));
        } else {
            let with_reasons = result.reply.is_none() && section != finding::Section::Fixed;
            body.push(
                Vec::from_iter(findings.into_iter().map(|it| in_brief(it, with_reasons)))
                    .join("\n"),
            );
        }
    }
    body.extend(review::files(result));
    body.extend(review::answer_to_reply(result));
    let verdict = format!(
        "# Verdict: {}\n{} {}",
        result.verdict.label(),
        result.reason,
        finding::progress(result)
    );
    Document {
        head,
        body,
        conclusion: vec![verdict.trim_end().into(), review::next_steps(result)],
        ..Document::default()
    }
}

fn in_brief(it: &ReviewFinding, with_reasons: bool) -> String {
    let reasons: String = finding::reasons(it)
        .iter()
        .filter(|_| with_reasons)
        .map(|it| format!("\n  - {}", words(it)))
        .collect();
    format!(
        "- {} ({}) {} *({}; {})*{reasons}",
        inline(&finding::place(it)),
        it.severity,
        words(&it.title),
        inline(&finding::standing(it)),
        inline(&it.id)
    )
}

fn in_full(it: &ReviewFinding) -> String {
    let place = inline(&finding::place(it));
    let mut lines = vec![format!("### {place} ({}) {}", it.severity, words(&it.title))];
    let code = if it.code.is_empty() { &it.evidence } else { &it.code };
    // A fix shows the line that it replaces.
    let is_in_fix = it.fix.iter().any(|edit| edit.old.contains(code.trim()));
    if !code.is_empty() && !is_in_fix {
        lines.push(fenced(code.trim()));
    }
    lines.push(labelled("", &it.description));
    if !it.suggestion.is_empty() {
        lines.push(labelled("Fix:", &it.suggestion));
    }
    let fix = finding::fix_code(it);
    if !fix.is_empty() {
        lines.push(fenced(&fix));
    }
    lines.extend(finding::reasons(it).iter().map(|reason| format!("- {}", words(reason))));
    lines.push(format!("*{}; id {}*", inline(&finding::standing(it)), inline(&it.id)));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

pub fn render(markdown: &str, columns: usize, has_colour: bool) -> String {
    let mut skin = MadSkin::no_style();
    if has_colour {
        // Only the terminal's own colours suit both a light and a dark one.
        skin.bold = CompoundStyle::with_attr(Attribute::Bold);
        skin.italic = CompoundStyle::with_attr(Attribute::Dim);
        skin.inline_code = CompoundStyle::with_fg(Color::DarkCyan);
        skin.code_block.set_fg(Color::DarkCyan);
        skin.headers.iter_mut().for_each(|header| header.add_attr(Attribute::Bold));
        skin.set_headers_fg(Color::DarkYellow);
    }
    skin.headers.iter_mut().for_each(|header| header.align = Alignment::Left);
    skin.code_block.left_margin = 2;
    let source = for_termimad(&controls_shown(&scrub(markdown)));
    skin.text(&source, Some(columns.clamp(NARROWEST, WIDEST))).to_string().trim_end().to_owned()
}

/// It knows only some of Markdown's escapes, only `*` as a bullet, and only a fence at the margin.
fn for_termimad(markdown: &str) -> String {
    let line = |(line, is_code): (&str, bool)| match line.trim_start() {
        fence if is_code && fence.starts_with("```") => "```\n".to_owned(),
        _ if is_code => format!("{}\n", line.replace('\t', "    ")),
        text => {
            let indent = &line[..line.floor_char_boundary((line.len() - text.len()).min(3))];
            let text = text.strip_prefix("- ").map_or(text.to_owned(), |item| format!("* {item}"));
            let unescape = |text: String, mark| text.replace(&format!("\\{mark}"), mark);
            let pieces =
                text.split('`').zip([true, false].into_iter().cycle()).map(|(piece, is_prose)| {
                    ["<", "![", "(", "[", "#", "-", "="]
                        .into_iter()
                        .filter(|_| is_prose)
                        .fold(piece.to_owned(), unescape)
                });
            format!("{indent}{}\n", Vec::from_iter(pieces).join("`"))
        }
    };
    lines_and_code(markdown).into_iter().map(line).collect()
}
