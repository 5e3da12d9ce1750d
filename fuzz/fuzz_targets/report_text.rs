#![no_main]

use brainstorm_core::text::{markdown, quote};
use pulldown_cmark::{Event, Options, Parser, Tag};

/// How many headings, marker cells, and images or pieces of HTML a renderer finds.
fn structure(report: &str) -> [usize; 3] {
    let mut counts = [0; 3];
    for event in Parser::new_ext(report, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => counts[0] += 1,
            Event::Text(text) if &*text == "\u{1}" => counts[1] += 1,
            Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => {
                counts[2] += 1
            }
            _ => {}
        }
    }
    counts
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let reserved = markdown::ReservedLines { emphasized: &["note:"], plain: &["id:"] };
    for body in [markdown::block(text, reserved), markdown::fenced("text", text, reserved)] {
        let report = format!("## Before\n\n{body}\n\n## After\n");
        assert_eq!(structure(&report), [2, 0, 0], "{report}");
    }
    // A forged column would push the marker out of the row.
    let table =
        format!("| a | b |\n|---|---|\n| {} | \u{1} |\n", markdown::cell(&markdown::inline(text)));
    assert_eq!(structure(&table), [0, 1, 0], "{table}");
    assert_eq!(quote::answer("A", text).to_lowercase().matches("</answer").count(), 1);
});
