//! Gives seats anonymous labels such as `Participant A`, and turns them back into names.
//!
//! Models defer to names that they know, so a prompt shows the others only by label. This module
//! must not know which flow the seats belong to.

use memchr::memmem;

use crate::text::quote;
use crate::{Reply, Seat, SeatRole};

const PREFIX: &str = "Participant";

/// Returns the letters of the label at `index`: `A` to `Z`, then `AA`, `AB` and so on.
fn letters(index: usize) -> String {
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
    let mut letters = String::new();
    if index >= 26 {
        letters.push(letter(index / 26 - 1));
    }
    letters.push(letter(index));
    letters
}

/// Assigns a label to each seat that has none, except a judge. The order is random, so a label says
/// nothing about its seat.
///
/// `texts` are the caller's own words. A label that occurs in them is skipped, since it would later
/// be mistaken for a seat's.
pub fn assign(seats: &mut [Seat], texts: &[&str]) {
    let taken: Vec<_> = seats.iter().map(|seat| seat.label.clone()).collect();
    let free_labels = (0..).filter_map(|index| {
        let label = format!("{PREFIX} {}", letters(index));
        // Texts could use every label, so only the first hundred labels are avoided.
        let is_in_texts = index < 100 && texts.iter().any(|text| mentions(text, &label));
        (!is_in_texts && !taken.contains(&label)).then_some(label)
    });

    let needs_label = |seat: &&mut Seat| seat.part != SeatRole::Judge && seat.label.is_empty();
    let mut unlabelled: Vec<_> = seats.iter_mut().filter(needs_label).collect();
    fastrand::shuffle(&mut unlabelled);
    for (seat, label) in unlabelled.into_iter().zip(free_labels) {
        seat.label = label;
    }
}

/// Returns whether `text` holds `label`, and not just the start of a longer word.
fn mentions(text: &str, label: &str) -> bool {
    let mut ends = memmem::find_iter(text.as_bytes(), label).map(|start| start + label.len());
    ends.any(|end| !text[end..].starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// Returns `text` with each seat's label replaced by the seat's id.
pub fn with_names(text: &str, seats: &[Seat]) -> String {
    restore(text, |label| Some(&*seats.iter().find(|seat| seat.label == label)?.id))
}

/// Quotes each answer for a prompt, under its seat's label and in the labels' order. Failures are
/// left out, and an answer that doesn't count is marked.
pub fn quote_all<'a>(replies: impl IntoIterator<Item = &'a Reply>, seats: &[Seat]) -> String {
    let quoted = |reply: &Reply| {
        let label = &seats.iter().find(|seat| seat.id == reply.id)?.label;
        let caveat = if reply.counts() { "" } else { " (cut off, or from another model)" };
        Some(quote::answer(&format!("{label}{caveat}"), reply.text()?))
    };
    let mut answers: Vec<_> = replies.into_iter().filter_map(quoted).collect();
    answers.sort();
    answers.join("\n\n")
}

/// Returns the label that a model meant by `B`, `participant b` or `Participant B`.
pub fn normalize(written: &str) -> String {
    format!("{PREFIX} {}", written.split_whitespace().last().unwrap_or_default().to_uppercase())
}

/// Replaces `Participant A` and `Participants A, B and C` in `text` with what `name_of` gives for
/// each label. A label for which it gives `None` stays as it is.
pub fn restore<'a>(text: &str, name_of: impl Fn(&str) -> Option<&'a str>) -> String {
    // Returns the name for the letters that `text` starts with, and how many letters those are.
    let name_at = |text: &str| {
        let length = text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len());
        name_of(&format!("{PREFIX} {}", &text[..length])).map(|name| (name, length))
    };
    let next_in_list = |rest: &str| {
        let mut separators = [", and ", " and ", ", ", " & "].into_iter();
        separators.find_map(|separator| Some((separator, name_at(rest.strip_prefix(separator)?)?)))
    };

    let mut pieces = text.split(PREFIX);
    let mut restored = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let is_list = piece.starts_with("s ");
        let after_prefix = piece.strip_prefix(if is_list { "s " } else { " " });
        let Some((mut rest, (name, length))) =
            after_prefix.and_then(|rest| Some((rest, name_at(rest)?)))
        else {
            restored.extend([PREFIX, piece]);
            continue;
        };
        restored.push_str(name);
        rest = &rest[length..];

        while is_list && let Some((separator, (name, length))) = next_in_list(rest) {
            restored.extend([separator, name]);
            rest = &rest[separator.len() + length..];
        }
        restored.push_str(rest);
    }
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_become_names_and_other_words_stay() {
        let name_of = |label: &str| match label {
            "Participant A" => Some("one"),
            "Participant B" => Some("two"),
            _ => None,
        };
        assert_eq!(
            restore(
                "Participants A and B agree; Participant B's plan, A or B. Participant Age, Participant C.",
                name_of
            ),
            "one and two agree; two's plan, A or B. Participant Age, Participant C."
        );
        assert_eq!([0, 25, 26, 32].map(letters), ["A", "Z", "AA", "AG"]);
    }

    #[test]
    fn a_seat_that_joins_later_gets_a_label_of_its_own() {
        let mut seats = vec![Seat::default()];
        assign(&mut seats, &[]);
        seats.push(Seat::default());
        assign(&mut seats, &[]);
        assert_eq!([&seats[0].label, &seats[1].label], ["Participant A", "Participant B"]);
    }

    #[test]
    fn labels_that_the_subject_uses_are_not_dealt() {
        let mut seats = [Seat::default(), Seat::default()];
        assign(&mut seats, &["Exclude Participant A from the Participant Base?"]);
        let mut labels = seats.map(|seat| seat.label);
        labels.sort();
        assert_eq!(labels, ["Participant B", "Participant C"]);
    }
}
