//! Renders a report for a person at a terminal: wrapped, coloured, and with its conclusion last,
//! where it stays in view.

use brainstorm_core::Outcome;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use pulldown_cmark::{Event, Parser};
use termimad::crossterm::style::{Attribute, Color};
use termimad::{Alignment, CompoundStyle, MadSkin};

use super::{Document, Report, ballot, common, join_blocks, review};
use crate::engine::Session;
use crate::results;
use crate::secret::scrub;
use crate::text::controls_shown;
use crate::text::markdown::{fenced, inline, inline_with_code, labelled, lines_and_code};
use crate::wording::finding;

/// The most columns that are used. Longer lines are hard to read, however wide the window.
const WIDEST: usize = 110;
const NARROWEST: usize = 20;

/// Returns a run's report as Markdown that is laid out for a terminal, with the conclusion and any
/// vote last. `with_raw` adds the answers that a review's findings were read from.
pub fn markdown(session: &Session, with_raw: bool) -> String {
    let mut document = session.markdown();
    if let Outcome::Review(state) = &session.outcome {
        let review = review_document(&results::review(session, state));
        document = Document { raw: document.raw, ..review };
        if session.is_done && session.is_saved() {
            document.foot.push(common::saved_line(&session.run.id));
        }
    }
    if let Some(ballot) = session.outcome.flow().ballot() {
        document.conclusion.push(ballot::summary(&ballot));
    }

    let Document { head, body, raw, conclusion, foot } = &document;
    join_blocks([head, body, if with_raw { raw } else { &[][..] }, foot, conclusion])
}

/// Lays out a review for a terminal. It has no tables, and runs from the least important to the
/// most: the worst finding comes last, nearest to the verdict.
fn review_document(result: &ReviewResult) -> Document {
    let mut head = review::opening(result);
    head.extend(review::status_lines(result));

    let mut body = review::irregular_answers(result);
    body.extend(review::remarks(result));
    for (section, findings) in finding::sections(result).into_iter().rev() {
        body.push(format!("## {}", section.title()));
        // After a reply, the author has read the findings before, so even the leading ones are
        // short.
        if section.leads() && result.reply.is_none() {
            body.extend(findings.into_iter().rev().map(finding_in_full));
        } else {
            let with_reasons = result.reply.is_none() && section != finding::Section::Fixed;
            let items = findings.into_iter().map(|finding| finding_in_brief(finding, with_reasons));
            body.push(Vec::from_iter(items).join("\n"));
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
    let conclusion = vec![verdict.trim_end().into(), review::next_steps(result)];
    Document { head, body, conclusion, ..Document::default() }
}

/// Renders a finding as one list item. `with_reasons` adds the reasons for its standing below it.
fn finding_in_brief(finding: &ReviewFinding, with_reasons: bool) -> String {
    let mut item = format!(
        "- {} ({}) {} *({}; {})*",
        inline(&finding::place(finding)),
        finding.severity,
        inline_with_code(&finding.title),
        inline(&finding::standing(finding)),
        inline(&finding.id)
    );
    if with_reasons {
        for reason in finding::reasons(finding) {
            item += &format!("\n  - {}", inline_with_code(&reason));
        }
    }
    item
}

/// Renders a finding under its own heading, with its code, description, fix, standing and id.
fn finding_in_full(finding: &ReviewFinding) -> String {
    let place = inline(&finding::place(finding));
    let mut lines =
        vec![format!("### {place} ({}) {}", finding.severity, inline_with_code(&finding.title))];

    // The code is not quoted twice if the fix shows it as the line that it replaces.
    let code = if finding.code.is_empty() { &finding.evidence } else { &finding.code };
    let is_in_fix = finding.fix.iter().any(|edit| edit.old.contains(code.trim()));
    if !code.is_empty() && !is_in_fix {
        lines.push(fenced(code.trim()));
    }

    lines.push(labelled("", &finding.description));
    if !finding.suggestion.is_empty() {
        lines.push(labelled("Fix:", &finding.suggestion));
    }
    let fix = finding::fix_code(finding);
    if !fix.is_empty() {
        lines.push(fenced(&fix));
    }

    lines.extend(
        finding::reasons(finding).iter().map(|reason| format!("- {}", inline_with_code(reason))),
    );
    lines.push(format!("*{}; id {}*", inline(&finding::standing(finding)), inline(&finding.id)));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// Turns Markdown into text for a terminal that is `columns` wide, with ANSI styles if
/// `has_colour`. Secrets are masked, and the text's own control characters are made visible.
pub fn render(markdown: &str, columns: usize, has_colour: bool) -> String {
    let mut skin = MadSkin::no_style();
    if has_colour {
        // Only the terminal's own palette suits both a light and a dark background.
        skin.bold = CompoundStyle::with_attr(Attribute::Bold);
        skin.italic = CompoundStyle::with_attr(Attribute::Dim);
        skin.inline_code = CompoundStyle::with_fg(Color::DarkCyan);
        skin.code_block.set_fg(Color::DarkCyan);
        for header in &mut skin.headers {
            header.add_attr(Attribute::Bold);
        }
        skin.set_headers_fg(Color::DarkYellow);
    }
    for header in &mut skin.headers {
        header.align = Alignment::Left;
    }
    skin.code_block.left_margin = 2;

    let source = for_termimad(&controls_shown(&scrub(markdown)));
    skin.text(&source, Some(columns.clamp(NARROWEST, WIDEST))).to_string().trim_end().to_owned()
}

/// Rewrites Markdown into the dialect of termimad, which renders it. termimad knows only a bare
/// fence at the margin, only `*` as a bullet, and only some of Markdown's backslash escapes.
fn for_termimad(markdown: &str) -> String {
    let mut rewritten = String::new();
    for (line, is_code) in lines_and_code(markdown) {
        let text = line.trim_start();
        if is_code && text.starts_with("```") {
            rewritten += "```";
        } else if is_code {
            rewritten += &line.replace('\t', "    ");
        } else {
            // An indent of four spaces would make the line code.
            let indent_bytes = (line.len() - text.len()).min(3);
            rewritten += &line[..line.floor_char_boundary(indent_bytes)];
            let text = with_plain_stars_escaped(text);
            let text = text.strip_prefix("- ").map_or(text.clone(), |item| format!("* {item}"));
            rewritten += &without_unknown_escapes(&text);
        }
        rewritten.push('\n');
    }
    rewritten
}

/// Escapes each `*` in one line that Markdown takes as plain text, as in `price * quantity`.
/// termimad would take it for the start of emphasis, and drop it.
fn with_plain_stars_escaped(line: &str) -> String {
    if !line.contains('*') {
        return line.to_owned();
    }
    let mut escaped = String::with_capacity(line.len());
    let mut copied = 0;
    for (event, range) in Parser::new(line).into_offset_iter() {
        if !matches!(event, Event::Text(_)) {
            continue;
        }
        for (offset, _) in line[range.clone()].match_indices('*') {
            let star = range.start + offset;
            escaped += &line[copied..star];
            copied = star;
            let backslashes = escaped.len() - escaped.trim_end_matches('\\').len();
            if backslashes.is_multiple_of(2) {
                escaped.push('\\');
            }
        }
    }
    escaped + &line[copied..]
}

/// Removes from one line the backslash escapes that termimad would print as they are. Code spans
/// are left alone, since a backslash in them is part of the code.
fn without_unknown_escapes(line: &str) -> String {
    let mut pieces: Vec<String> = line.split('`').map(String::from).collect();
    // The pieces alternate between prose and code.
    for prose in pieces.iter_mut().step_by(2) {
        for mark in ["<", "![", "(", "[", "#", "-", "="] {
            *prose = prose.replace(&format!("\\{mark}"), mark);
        }
    }
    pieces.join("`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_dropped_only_where_it_is_markup() {
        for (markdown, expected) in [
            ("Subtract amount * percent // 100.", "Subtract amount * percent // 100."),
            ("a * b * c, or 2 ** 8", "a * b * c, or 2 ** 8"),
            ("Pass *args on, and match *.py", "Pass *args on, and match *.py"),
            (r"An escaped \* and `a * b`", "An escaped * and a * b"),
            ("**Fix:** use *one* x * y", "Fix: use one x * y"),
            ("- a * b", "• a * b"),
            ("* a * b", "• a * b"),
        ] {
            assert_eq!(render(markdown, 80, false), expected);
        }
    }
}
