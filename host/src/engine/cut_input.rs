//! Detects that a server silently read only a part of a prompt.
//!
//! Some servers drop what doesn't fit their context window, and show it only in the input token
//! count that they report. So that count is compared with a lower bound on the prompt's tokens.

use brainstorm_core::chat::Prompt;

/// No context window is smaller, so a lower count is a made-up number rather than a cut.
const SMALLEST_WINDOW: u64 = 500;
/// The most bytes that a token of ordinary text has on average. Only long runs of one character
/// give more.
const BYTES_PER_TOKEN: u64 = 5;

/// Ollama cuts a prompt to its window, or to half of it, give or take this many tokens.
const WINDOW_SLACK: u64 = 4;

/// Checks the `reported` count of input tokens against `prompt`. If the server clearly read less
/// than all of it, returns the least number of tokens that the prompt has. Otherwise returns
/// `None`.
///
/// A server that `is_known_to_cut` is also suspected when its count is the size of a usual window.
/// That stricter test would wrong a server that leaves cached tokens out of its count.
pub fn detect(prompt: &Prompt, reported: u64, is_known_to_cut: bool) -> Option<u64> {
    if reported < SMALLEST_WINDOW {
        return detect_from_earlier_turn(prompt, reported);
    }

    let is_at_window = is_known_to_cut && is_window_size(reported);
    let is_plausible = reported.saturating_mul(BYTES_PER_TOKEN) >= prompt.text_bytes() as u64;
    if is_at_window || !is_plausible {
        let least: u64 = prompt.texts().map(least_tokens).sum();
        // The margin is for an unusual tokenizer, whose count would hardly be a round number too.
        let bound = if is_at_window { least } else { with_margin(least) };
        if reported < bound {
            return Some(least);
        }
    }
    detect_from_earlier_turn(prompt, reported)
}

/// Detects a cut by comparing the `reported` count with that of the conversation's last turn.
/// Returns the prompt's least number of tokens if it was cut, and `None` if it wasn't or there is
/// nothing to compare with.
///
/// A server may drop whole messages from the start, which leaves no round count. But a prompt that
/// repeats the last one has all of that one's tokens, plus those of what it adds. Only the answers
/// of a server that is known to cut have a `prompt_size`.
fn detect_from_earlier_turn(prompt: &Prompt, reported: u64) -> Option<u64> {
    let index = prompt.messages.iter().rposition(|message| message.prompt_size.is_some())?;
    let earlier = prompt.messages[index].prompt_size.as_ref()?;
    let added = || prompt.messages[index..].iter().map(|message| &*message.text);
    let repeated_bytes = prompt.text_bytes() - added().map(str::len).sum::<usize>();
    if repeated_bytes != earlier.bytes || earlier.tokens < SMALLEST_WINDOW {
        return None;
    }
    let least = earlier.tokens.saturating_add(with_margin(added().map(least_tokens).sum()));
    (reported < least).then_some(least)
}

/// Lowers an estimate of `tokens` by a quarter, to allow for an unusually compact tokenizer.
fn with_margin(tokens: u64) -> u64 {
    tokens * 3 / 4
}

/// Returns whether `tokens` is about the size of a context window. Windows are set in multiples of
/// 1,000 or of 1,024.
fn is_window_size(tokens: u64) -> bool {
    let is_near_multiple = |step: u64| (tokens % step).min(step - tokens % step) <= WINDOW_SLACK;
    is_near_multiple(1000) || is_near_multiple(1024)
}

/// The kinds of byte between which tokenizers split text. All bytes outside ASCII count as letters.
#[derive(PartialEq)]
enum ByteClass {
    Letter,
    Digit,
    Space,
    Sign,
}

fn class_of(byte: u8) -> ByteClass {
    match byte {
        b'0'..=b'9' => ByteClass::Digit,
        _ if byte.is_ascii_alphabetic() || !byte.is_ascii() => ByteClass::Letter,
        _ if byte.is_ascii_whitespace() => ByteClass::Space,
        _ => ByteClass::Sign,
    }
}

/// Returns a low estimate of the tokens in `text`. Tokenizers first split text into words, numbers,
/// punctuation and indents, so each of those makes at least one token.
fn least_tokens(text: &str) -> u64 {
    let mut runs = text.as_bytes().chunk_by(|a, b| class_of(*a) == class_of(*b)).peekable();
    let mut tokens = 0;
    while let Some(run) = runs.next() {
        let is_before_word = runs.peek().is_some_and(|next| class_of(next[0]) == ByteClass::Letter);
        tokens += match class_of(run[0]) {
            // In a script without spaces, a token has at most about four 3-byte characters.
            ByteClass::Letter if !run.is_ascii() => (letter_bytes(run) / 12).max(1),
            ByteClass::Letter | ByteClass::Digit => 1,
            // A line end can share a token with the punctuation before it. One space or one sign
            // can share a token with the word after it. So those count for nothing.
            ByteClass::Space => usize::from(run.ends_with(b"  ")),
            ByteClass::Sign => usize::from(run.len() > 1 || !is_before_word),
        };
    }
    tokens as u64
}

/// Counts the bytes of the real letters in `run`, leaving out symbols such as a banner's `─`, of
/// which one token can hold dozens.
fn letter_bytes(run: &[u8]) -> usize {
    let text = str::from_utf8(run).unwrap_or_default();
    text.chars().filter(|c| c.is_alphabetic()).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use brainstorm_core::chat::{Message, PromptSize};

    use super::*;

    /// Returns a text of at least `count` tokens, with few enough bytes for each count below to
    /// look plausible.
    fn words(count: usize) -> String {
        "an ".repeat(count)
    }

    #[test]
    fn a_count_of_a_windows_size_needs_no_margin() {
        for (length, reported, is_cut) in [
            (5000, 4096, true),
            (5000, 4095, true),
            (2500, 2050, true),
            (9000, 8000, true),
            (5000, 4300, false),
            (4096, 4096, false),
            (9000, 4300, true),
            (9000, 12, false),
        ] {
            let found = detect(&Prompt::new("", words(length)), reported, true);
            assert_eq!(found.is_some(), is_cut, "{reported} of {length}");
        }
        assert_eq!(detect(&Prompt::new("", words(5000)), 4096, false), None);
    }

    #[test]
    fn a_later_turn_has_the_earlier_turns_tokens_and_more() {
        for (system, reported, is_cut) in [
            ("", 3300, false),
            // The first message was dropped, and the count still grew.
            ("", 2300, true),
            // This is not the prompt that was counted before.
            ("Other rules.", 2300, false),
        ] {
            let mut prompt = Prompt::new(system, words(1000));
            let prompt_size =
                Some(PromptSize { owner: "one:small".into(), bytes: 3000, tokens: 1100 });
            prompt.messages.push(Message { prompt_size, ..Message::assistant(words(100)) });
            prompt.messages.push(Message::user(words(2000)));
            assert_eq!(detect(&prompt, reported, true).is_some(), is_cut, "{system:?} {reported}");
        }
    }

    #[test]
    fn a_line_of_symbols_is_one_token_and_unspaced_script_is_many() {
        assert_eq!(["─", "語"].map(|it| least_tokens(&it.repeat(80))), [1, 20]);
    }
}
