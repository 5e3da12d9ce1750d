//! Renders models' text as HTML. The text is untrusted, so it can add no tag, link or image of its
//! own, and none of its words are lost.

use std::sync::LazyLock;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

/// Renders `text` exactly as it is, in a collapsible block with `title`.
pub fn folded(title: &str, text: &str, is_open: bool) -> Markup {
    html! { details open[is_open] { summary { (title) } pre { (text) } } }
}

/// Renders text that is mostly about code, such as a finding. Only code spans and fences count as
/// markup, so `*`, `_` and `\` are shown as typed. If a fence is left open, none counts.
pub fn literal(text: &str) -> Markup {
    // The pieces alternate between prose and fenced code, starting and ending with prose.
    let pieces: Vec<_> = text.split("```").collect();
    if pieces.len().is_multiple_of(2) {
        return paragraph_with_spans(text);
    }
    html! { @for pair in pieces.chunks(2) {
        @if !pair[0].trim().is_empty() { (paragraph_with_spans(pair[0].trim_matches('\n'))) }
        @if let Some(code) = pair.get(1) { pre { code { (without_language(code).trim_end()) } } }
    } }
}

/// Returns the contents of a code fence without its first line, if that is empty or names a
/// language.
fn without_language(fenced: &str) -> &str {
    let is_language =
        |line: &str| line.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
    match fenced.split_once('\n') {
        Some((first, rest)) if is_language(first) => rest,
        _ => fenced,
    }
}

/// Renders `text` as one paragraph, in which only spans between single backticks become `<code>`.
fn paragraph_with_spans(text: &str) -> Markup {
    static SPAN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("`+[^`\n]+`+").expect("the pattern is valid"));
    // Each span's code, with the plain text before it.
    let mut spans = Vec::new();
    let mut done = 0;
    for span in SPAN.find_iter(text) {
        let code = &text[span.start() + 1..span.end() - 1];
        if !code.contains('`') {
            spans.push((&text[done..span.start()], code));
            done = span.end();
        }
    }
    html! { p.literal { @for (before, code) in spans { (before) code { (code) } } (text[done..]) } }
}

/// Renders a model's Markdown. HTML in it is shown as typed, and links and images as their
/// addresses.
///
/// Rendering can lose text: it takes `w*h*2` for emphasis, and drops link definitions and a table's
/// surplus cells. So if any character was consumed, the source follows in a collapsible block,
/// which is open if letters were lost.
pub fn prose(markdown: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events: Vec<_> = Parser::new_ext(markdown, options).collect();

    let mut shown_text = String::new();
    let mut link_addresses = String::new();
    for event in &events {
        match event {
            Event::Text(text)
            | Event::Code(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(text))) => {
                shown_text.push_str(text)
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                link_addresses.push_str(dest_url)
            }
            _ => {}
        }
    }
    let without_whitespace = |text: &str| text.replace(char::is_whitespace, "");
    let letters = |text: &str| text.matches(char::is_alphabetic).count();
    let is_changed = without_whitespace(&shown_text) != without_whitespace(markdown);
    let lost_letters = letters(&shown_text) + letters(&link_addresses) < letters(markdown);

    html! {
        div.prose { (PreEscaped(inert_html(events))) }
        @if is_changed { (folded("As written", markdown, lost_letters)) }
    }
}

/// Turns parsed Markdown into HTML that is safe to embed. Raw HTML becomes text, a link or image
/// becomes its text and its address, and a heading becomes a paragraph, so that it can't pass for
/// one of the page's own.
fn inert_html(events: Vec<Event>) -> String {
    // The addresses of the links and images that are open, innermost last.
    let mut addresses = Vec::new();
    let inert = events.into_iter().map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::Start(Tag::Heading { .. }) => Event::Html("<p class=\"lead\">".into()),
        Event::End(TagEnd::Heading(_)) => Event::Html("</p>".into()),
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            Event::Text("".into())
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let address = addresses.pop().map(|address| format!(" ({address})"));
            Event::Text(address.unwrap_or_default().into())
        }
        other => other,
    });

    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, inert);
    html
}
