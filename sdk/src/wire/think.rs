//! Removes reasoning that a model wrote into its answer, between tags such as `<think>`.
//!
//! An answer may also quote such tags, so a scanner tracks Markdown code and leaves those alone.

use std::ops::Range;

/// The opening and closing tags that models put around their reasoning.
const TAGS: [(&str, &str); 10] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
];
/// The opening and closing tags that some models put around the answer itself.
const WRAPPERS: [(&str, &str); 2] =
    [("<|begin_of_solution|>", "<|end_of_solution|>"), ("<|START_RESPONSE|>", "<|END_RESPONSE|>")];

/// Removes `<think>` blocks, and reasoning under the other markup that models use, such as
/// `[THINK]`
/// and gpt-oss's channels.
///
/// The first block may lack its opening tag, and one that opens the text may lack its closing tag.
/// A tag in code or in a JSON answer, or one that a sentence mentions, stays.
///
/// ```
/// use brainstorm_sdk::wire::strip_think;
///
/// assert_eq!(strip_think("<think>hm</think>Use Postgres.".into()), "Use Postgres.");
/// assert_eq!(strip_think("Strip `<think>` tags.".into()), "Strip `<think>` tags.");
/// ```
pub fn strip_think(text: String) -> String {
    strip(text, false).0
}

/// Removes inline reasoning and any wrapper tags from `text`. With `only_leading`, only reasoning
/// before the answer's first character is removed.
///
/// Returns the answer, and true if text was removed because of a closing tag alone, which is a
/// guess.
pub(super) fn strip(text: String, only_leading: bool) -> (String, bool) {
    if let Some(answer) = answer_after_preamble(text.trim()) {
        return (answer.trim().to_owned(), false);
    }
    let (text, is_guess) = strip_blocks(text, only_leading);
    let unwrapped = WRAPPERS.iter().find_map(|(opening, closing)| {
        let inner = text.trim().strip_prefix(opening)?;
        Some(inner.strip_suffix(closing).unwrap_or(inner).trim().to_owned())
    });
    (unwrapped.unwrap_or(text), is_guess)
}

/// Returns the part of a still incomplete answer that is safe to display: without its reasoning,
/// and cut before anything that may yet turn out to open reasoning. See [`strip`] for
/// `only_leading`.
pub(super) fn visible_so_far(text: &str, only_leading: bool) -> String {
    // True if `text` starts with `marker`, or could once more of it arrives.
    let may_start_with =
        |text: &str, marker: &str| text.starts_with(marker) || marker.starts_with(text);

    let start = text.trim_start();
    let may_be_preamble =
        ["analysis", "<reasoning>", "<|"].into_iter().any(|marker| may_start_with(start, marker));
    let (mut answer, _) = strip(text.to_owned(), only_leading);
    if may_be_preamble && answer.trim_start() == start {
        // Nothing was stripped, so the preamble has not ended yet.
        return String::new();
    }

    let may_open_tag = |position: &usize| {
        TAGS.iter().any(|(opening, _)| may_start_with(&answer[*position..], opening))
    };
    let first_tag =
        answer.match_indices(['<', '[', '◁']).map(|(position, _)| position).find(may_open_tag);
    answer.truncate(first_tag.unwrap_or(answer.len()));
    answer
}

/// Returns the answer in a text that opens with `<reasoning>` blocks or gpt-oss's channels, or
/// `None` if it opens otherwise. The answer is empty if the reasoning never ended.
///
/// This markup counts only at the start, since elsewhere it could be a part of the answer.
fn answer_after_preamble(text: &str) -> Option<&str> {
    if text.starts_with("<reasoning>") {
        let mut rest = text;
        // Bedrock wraps each delta of the reasoning.
        while rest.starts_with("<reasoning>") {
            let length = block_length(rest, "</reasoning>").unwrap_or(rest.len());
            rest = rest[length..].trim_start();
        }
        return Some(rest);
    }

    // Some servers drop the special tokens of gpt-oss's channels, and leave only their names.
    if text.starts_with("analysis") && !text.contains("<|message|>") {
        return text.split_once("assistantfinal").map(|(_, answer)| answer);
    }
    let starts = ["<|channel|>", "<|start|>", "analysis<|message|>", "<|message|>"];
    if !starts.iter().any(|start| text.starts_with(start)) {
        return None;
    }

    // Reasoning may quote the final channel's header. A real header opens a message.
    let opens_message = |position: &usize| {
        let before = text[..*position].trim_end();
        before.is_empty() || before.ends_with("assistant") || before.ends_with("<|end|>")
    };
    let header =
        text.match_indices("<|channel|>final").map(|(position, _)| position).find(opens_message);
    let message = header.and_then(|position| text[position..].split_once("<|message|>"));
    let answer = message.map_or("", |(_, answer)| answer);
    let without_end = answer.strip_suffix("<|return|>").or_else(|| answer.strip_suffix("<|end|>"));
    Some(without_end.unwrap_or(answer))
}

/// Removes the blocks of reasoning that the scanner finds between `TAGS`. Returns the remaining
/// text, and true if the first block had text but no opening tag. A text without blocks is not
/// trimmed.
fn strip_blocks(text: String, only_leading: bool) -> (String, bool) {
    let has_tag = text.contains('<') || text.contains("THINK]") || text.contains('◁');
    let blocks = if has_tag { Scanner::new(&text).blocks(only_leading) } else { Vec::new() };
    let Some(first) = blocks.first() else { return (text, false) };
    let first = text[first.clone()].trim_start();
    let is_guess =
        !TAGS.iter().any(|(opening, closing)| first.starts_with(opening) || first == *closing);

    let mut answer = String::new();
    let mut kept_from = 0;
    for block in blocks {
        answer.push_str(&text[kept_from..block.start]);
        kept_from = block.end;
    }
    answer.push_str(&text[kept_from..]);
    (answer.trim().to_owned(), is_guess)
}

/// Walks through an answer byte by byte to find its blocks of reasoning. It tracks Markdown code,
/// in which a tag is only quoted.
struct Scanner<'a> {
    text: &'a str,
    /// The offset of the next byte to read.
    position: usize,
    /// The width of this line's indentation, or `None` once anything but whitespace has come on it.
    indent: Option<usize>,
    /// The character and length of the open code fence.
    fence: Option<(u8, usize)>,
    /// The length of the backtick run that opened inline code on this line.
    inline_code: Option<usize>,
    /// True once text outside any block has been read.
    has_answer: bool,
    /// True once an opening tag or a block has been seen. A lone closing tag then ends no block.
    saw_opening: bool,
    /// For each of `TAGS`, true if the rest of the text has no closing tag, so it is not searched
    /// again.
    unclosed: [bool; TAGS.len()],
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            position: 0,
            indent: Some(0),
            fence: None,
            inline_code: None,
            has_answer: false,
            saw_opening: false,
            unclosed: [false; TAGS.len()],
        }
    }

    /// Returns the byte ranges of the blocks of reasoning, in order.
    ///
    /// The scan stops where the answer starts if `only_leading` is set, or if the answer is JSON,
    /// whose strings may hold any tag.
    fn blocks(mut self, only_leading: bool) -> Vec<Range<usize>> {
        let mut blocks = Vec::new();
        while let Some(&byte) = self.text.as_bytes().get(self.position) {
            let may_be_tag = TAGS.iter().any(|(opening, _)| opening.as_bytes()[0] == byte);
            if may_be_tag && let Some(block) = self.block_here() {
                self.position = block.end;
                self.indent = Some(0);
                if block.start == 0 {
                    // All that was read so far has turned out to be reasoning.
                    self.has_answer = false;
                }
                self.saw_opening = true;
                blocks.push(block);
                continue;
            }

            if !self.has_answer {
                let opens_json =
                    byte == b'{' || opens_json_list(&self.text.as_bytes()[self.position..]);
                if opens_json || (only_leading && !byte.is_ascii_whitespace()) {
                    break;
                }
            }
            self.step(byte);
        }
        blocks
    }

    /// Moves past `byte`, which is outside any block, and updates the indentation and code state. A
    /// run of backticks or tildes is passed as a whole.
    fn step(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                self.indent = Some(0);
                self.inline_code = None;
            }
            b' ' | b'\r' => self.indent = self.indent.map(|spaces| spaces + 1),
            b'\t' => self.indent = self.indent.map(|spaces| spaces + 4),
            _ => {
                if byte == b'`' || byte == b'~' {
                    let run =
                        self.text.as_bytes()[self.position..].iter().take_while(|&&b| b == byte);
                    let length = run.count();
                    self.track_code(byte, length);
                    self.position += length - 1;
                }
                self.indent = None;
                self.has_answer = true;
            }
        }
        self.position += 1;
    }

    /// Opens or closes a code fence or inline code, for a run of `length` backticks or tildes.
    fn track_code(&mut self, mark: u8, length: usize) {
        let is_fence = length >= 3 && self.indent.is_some();
        match self.fence {
            Some((open, least)) if is_fence && mark == open && length >= least => self.fence = None,
            None if is_fence => self.fence = Some((mark, length)),
            None if mark == b'`' && self.inline_code == Some(length) => self.inline_code = None,
            None if mark == b'`' => self.inline_code = self.inline_code.or(Some(length)),
            _ => {}
        }
    }

    /// Returns the block of reasoning that a tag at the current position opens or closes. Returns
    /// `None` if there is no tag here, or it is in code or only mentioned in a sentence.
    ///
    /// A block that is never closed runs to the end of the text, but only if no answer came before
    /// it. A closing tag with no opening tag ends a block that starts with the text.
    fn block_here(&mut self) -> Option<Range<usize>> {
        let is_indented_code = self.has_answer && self.indent.is_some_and(|spaces| spaces >= 4);
        if self.fence.is_some() || self.inline_code.is_some() {
            return None;
        }
        let (before, rest) = self.text.split_at(self.position);
        let in_sentence =
            self.indent.is_none() && before.ends_with([' ', '"', '\'', '(', '*', '“']);

        for (tag, (opening, closing)) in TAGS.into_iter().enumerate() {
            if rest.starts_with(opening) {
                self.saw_opening = true;
                if in_sentence || is_indented_code || self.unclosed[tag] {
                    return None;
                }
                let length = block_length(rest, closing);
                self.unclosed[tag] = length.is_none();
                return match length {
                    Some(length) => Some(self.position..self.position + length),
                    None if self.has_answer => None,
                    None => Some(self.position..self.text.len()),
                };
            }
            // Some chat templates put the opening tag in the prompt.
            if let Some(after) = rest.strip_prefix(closing) {
                let is_marker = !is_indented_code && (!in_sentence || after.starts_with("\n\n"));
                return (is_marker && !self.saw_opening)
                    .then_some(0..self.position + closing.len());
            }
        }
        None
    }
}

/// Returns true if `rest` starts with a JSON array of objects or strings.
fn opens_json_list(rest: &[u8]) -> bool {
    let Some(inside) = rest.strip_prefix(b"[") else { return false };
    matches!(inside.trim_ascii_start(), [b'{' | b'"', ..])
}

/// Returns the length of `block` up to the end of its first `closing` tag that is not quoted, or
/// `None` if it has none.
///
/// Reasoning often leaves a code fence open, so only backticks right around a tag count as quoting
/// it.
fn block_length(block: &str, closing: &str) -> Option<usize> {
    let mut tags = block.match_indices(closing).map(|(start, _)| (start, start + closing.len()));
    let is_quoted = |start, end| block[..start].ends_with('`') && block[end..].starts_with('`');
    tags.find(|&(start, end)| !is_quoted(start, end)).map(|(_, end)| end)
}

#[cfg(test)]
mod tests {
    use super::strip_think;

    #[test]
    fn reasoning_is_removed() {
        for (text, answer) in [
            ("<think>hm</think>Use Postgres.", "Use Postgres."),
            ("\n<thinking>\na\n</thinking>\n\n<thought>b</thought>\nYes.", "Yes."),
            ("hm, the prompt had the tag\n</think>\n\nYes.", "Yes."),
            ("hm</think>Yes.", "Yes."),
            ("One.\n<think>more</think>\nTwo.", "One.\n\nTwo."),
            ("<think>```rust\nleft open</think>Yes.", "Yes."),
            ("<think>they ask about `</think>` tags</think>Strip them.", "Strip them."),
            ("<think>never finished", ""),
            ("[THINK]hm[/THINK]Yes.", "Yes."),
            ("◁think▷hm◁/think▷Yes.", "Yes."),
            ("<|channel>thought\nhm<channel|>Yes.", "Yes."),
            ("<reasoning>a</reasoning><reasoning>b</reasoning>Yes.", "Yes."),
            ("<|START_THINKING|>hm<|END_THINKING|><|START_RESPONSE|>Yes.<|END_RESPONSE|>", "Yes."),
            ("analysisThey ask.assistantfinalYes.", "Yes."),
            ("<|channel|>analysis<|message|>never finished", ""),
            ("<|channel|>final <|constrain|>JSON<|message|>{}<|return|>", "{}"),
            (
                "<|channel|>analysis<|message|>use `<|channel|>final<|message|>`<|end|>\
                 <|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
                "Yes.",
            ),
            ("<think>a</think>```\n<think>b</think>\n```", "```\n<think>b</think>\n```"),
            ("<think>a</think>It ends at\n</think>\nalways.", "It ends at\n</think>\nalways."),
        ] {
            assert_eq!(strip_think(text.into()), answer, "{text}");
        }
    }

    #[test]
    fn quoted_and_mentioned_tags_stay() {
        for text in [
            "Like so:\n```xml\n<think>hm</think>\n```\nDone.",
            "````\n```\n<think>hm</think>\n```\n````",
            "~~~\n</think>\n~~~",
            "Code:\n\n    <think>hm</think>\n",
            "Match `a<think>b</think>` first.",
            "R1 wraps it in <think> and </think> tags.",
            "Split at \"</think>\" and keep the rest.",
            "> <think>hm</think>",
            r#"{"title": "Fails on a\n</think>, and on\n<think>b</think>"}"#,
            "An answer.\n<think>\nand a stray tag",
            "Split at `<|channel|>final<|message|>` or [/THINK] first.",
            "Use this:\n<reasoning>why</reasoning>",
            "analysis shows no fault.",
            r#"[{"title": "Fails on[/THINK]"}]"#,
            "  a < b, 思考 ",
        ] {
            assert_eq!(strip_think(text.into()), text);
        }
    }
}
