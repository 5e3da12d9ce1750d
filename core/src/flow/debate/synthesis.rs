//! Parses a debate's synthesis into its sections.
//!
//! The parser is lenient: a synthesis in another shape than we asked for is still shown whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::options::take_options;
use super::{Debate, LongForm, WeighedOption};
use crate::Reply;
use crate::text::markdown::{heading_text, lines_and_code};

/// The words that mark a section's title, each with the section's index: 0 for the recommendation,
/// 1 for the tradeoffs and 2 for the disagreement.
const TITLE_WORDS: [(&str, usize); 5] = [
    ("recommendation", 0),
    ("tradeoff", 1),
    ("trade-off", 1),
    ("trade off", 1),
    ("disagreement", 2),
];
/// The words that may come before one of the [`TITLE_WORDS`] in a title, besides a single letter.
const LEAD_WORDS: &str = "final ii iii key main my our overall part section strong strongest the";
/// The marks that may close a title.
const EMPHASIS: [char; 7] = ['*', '_', '`', ']', '】', '>', '='];

// The form in which the synthesis is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// Recommendation, key tradeoffs and strongest disagreement
    #[default]
    Short,
    /// Also consensus, unique insights, contradictions, rejected claims, failures and confidence
    Long,
}

/// The summary that ends a debate. Its texts have the participants' names in place of their labels.
#[derive(Clone, Debug, Default)]
pub struct Synthesis {
    /// The reply of each seat that was asked to write it, in order. Only the last can have an
    /// answer.
    pub tries: Vec<Reply>,
    /// The text outside the three sections, which is all of it if no section was found.
    pub preamble: String,
    pub recommendation: Option<String>,
    pub tradeoffs: Option<String>,
    pub disagreement: Option<String>,
    pub long_form: Option<LongForm>,
    /// The poll's choice that the synthesis says it recommends.
    pub choice: Option<String>,
    /// The options with their pros and cons. Empty unless the debate asked to weigh them.
    pub options: Vec<WeighedOption>,
}

impl Synthesis {
    /// Parses the answer in the last of `tries`. If that try failed too, the synthesis has no text.
    pub(super) fn read(debate: &Debate, tries: Vec<Reply>) -> Self {
        let mut text = tries.last().and_then(Reply::text).unwrap_or_default();
        let mut choice = None;
        if let Some((vote, before)) = debate.spec.poll.read(text) {
            choice = Some(vote.to_owned());
            text = before;
        }

        let mut options = Vec::new();
        let without_options;
        if debate.spec.weighs_options {
            // The options are taken from a copy with the models' names. The rest keeps its labels,
            // which the long form cites.
            (options, _) = take_options(&debate.with_names(text));
            (_, without_options) = take_options(text);
            text = &without_options;
        }

        let long_form = match debate.spec.form {
            Form::Long => LongForm::read(debate, text),
            Form::Short => None,
        };
        let parsed = long_form.unwrap_or_else(|| Self::from_sections(&debate.with_names(text)));
        Self { tries, choice, options, ..parsed }
    }

    /// Returns the reply that holds the synthesis, or `None` if every try failed.
    pub fn author(&self) -> Option<&Reply> {
        self.tries.last().filter(|reply| reply.answer.is_ok())
    }

    /// Splits `text` at the titles of its three sections. What comes before the first title is the
    /// preamble.
    fn from_sections(text: &str) -> Self {
        let mut lines = lines_and_code(text);
        let has_title_in_prose =
            lines.iter().any(|(line, is_code)| !is_code && Title::parse(line).is_some());
        if !has_title_in_prose
            && lines.iter().filter_map(|(line, _)| Title::parse(line)).count() > 1
        {
            unwrap_code(&mut lines);
        }
        let starts = section_starts(&lines);

        // Part 0 is the preamble, and the sections follow.
        let mut parts: [Vec<&str>; 4] = Default::default();
        let mut current = 0;
        let mut is_under_title = false;
        for (index, (line, _)) in lines.into_iter().enumerate() {
            let start = starts.iter().flatten().find(|(start, _)| *start == index);
            let title = start.map(|(_, title)| *title);
            if let Some(title) = title {
                current = title.section + 1;
            }
            let is_underline = is_under_title && line.chars().all(|c| "-=".contains(c));
            let is_closing_tag = line.strip_prefix("</").and_then(Title::parse).is_some();
            if !is_underline && !is_closing_tag {
                parts[current].push(title.map_or(line, |title| title.rest));
            }
            is_under_title = title.is_some_and(|title| title.rest.is_empty());
        }

        let text_of = |part: usize| {
            Some(parts[part].join("\n").trim().to_owned()).filter(|text| !text.is_empty())
        };
        Self {
            preamble: text_of(0).unwrap_or_default(),
            recommendation: text_of(1),
            tradeoffs: text_of(2),
            disagreement: text_of(3),
            ..Self::default()
        }
    }
}

/// Finds the index and the title of the line at which each of the three sections starts. Each of
/// `lines` comes with whether it is code, which starts no section.
///
/// A section starts at the first of its clearest titles, unless a clearer title has already begun a
/// later section. Any other title is a quotation, and stays in the text.
fn section_starts<'a>(lines: &[(&'a str, bool)]) -> [Option<(usize, Title<'a>)>; 3] {
    let mut starts: [Option<(usize, Title)>; 3] = Default::default();
    for (index, (line, _)) in lines.iter().enumerate().filter(|(_, (_, is_code))| !is_code) {
        let Some(title) = Title::parse(line) else { continue };
        let is_clearest = starts[title.section].is_none_or(|(_, best)| best.rank < title.rank);
        let mut later_sections = starts[title.section + 1..].iter().flatten();
        let is_quoted_in_later = later_sections.any(|(_, later)| later.rank > title.rank);
        if is_clearest && !is_quoted_in_later {
            starts[title.section] = Some((index, title));
        }
    }
    starts
}

/// Removes the first and the last fence from `lines`, and marks the rest as prose. This is for a
/// model that put its whole synthesis in a block of code.
fn unwrap_code(lines: &mut Vec<(&str, bool)>) {
    let is_fence = |(line, _): &(&str, bool)| line.starts_with("```") || line.starts_with("~~~");
    if let Some(last) = lines.iter().rposition(is_fence) {
        lines.remove(last);
    }
    if let Some(first) = lines.iter().position(is_fence) {
        lines.remove(first);
    }
    for (_, is_code) in lines {
        *is_code = false;
    }
}

/// A line that may open a section, however it is numbered or wrapped.
#[derive(Clone, Copy)]
struct Title<'a> {
    /// The section's index, as in [`TITLE_WORDS`].
    section: usize,
    /// How clearly the line is a title: 2 for a heading, 1 for a line at the margin, and 0 for an
    /// indented line, a bullet or a quotation.
    rank: u8,
    /// The text on the same line that belongs to the section, as in `Recommendation: go`.
    rest: &'a str,
}

impl<'a> Title<'a> {
    /// Parses `line` as a section's title, such as `## 2. Key Tradeoffs` or
    /// `**Recommendation:** go`. Returns `None` for any other line, including a sentence that
    /// merely uses one of the [`TITLE_WORDS`].
    fn parse(line: &'a str) -> Option<Self> {
        let heading = heading_text(line.trim());
        let text = heading.unwrap_or(line);
        let lower = text[..text.floor_char_boundary(80)].to_ascii_lowercase();
        let found = TITLE_WORDS
            .iter()
            .filter_map(|&(word, section)| Some((lower.find(word)?, word, section)));
        let (start, word, section) = found.min()?;

        // Only numbering, marks and a few known words may come before the title's word.
        let lead = &lower[..start];
        let is_lead =
            |word: &str| word.len() < 2 || LEAD_WORDS.split(' ').any(|known| known == word);
        if lead.contains(['"', '{', '/']) || !lead.split(|c: char| !c.is_alphabetic()).all(is_lead)
        {
            return None;
        }

        // After the word comes nothing, a separator or the end of the emphasis.
        let after = &text[start + word.len()..];
        let after = after.strip_prefix(['s', 'S']).unwrap_or(after);
        let bare = strip_closing_marks(after);
        let separated = [":", "：", "—", "–", "- ", "."]
            .iter()
            .find_map(|separator| bare.strip_prefix(separator));
        let is_emphasized = lead.contains("**") || lead.contains("__");
        let rest = match separated {
            _ if !after.contains(char::is_alphanumeric) => "",
            Some(rest) if rest.starts_with(' ') => rest.trim(),
            Some(rest) => strip_closing_marks(rest),
            None if bare.len() < after.trim_start().len() => bare,
            // The title says more, as in `Recommendation (60%)`.
            None if heading.is_some() || is_emphasized || bare.starts_with('(') => text,
            None => return None,
        };

        let is_nested = line.starts_with([' ', '\t', '-', '+', '>']) || line.starts_with("* ");
        let rank = if heading.is_some() { 2 } else { u8::from(!is_nested) };
        Some(Self { section, rank, rest })
    }
}

/// Strips the closing tag or the emphasis that ends a title from the start of `text`, and trims it.
fn strip_closing_marks(text: &str) -> &str {
    let after_tag = text.strip_prefix("</").and_then(|tag| Some(tag.split_once('>')?.1));
    after_tag.unwrap_or(text).trim_start_matches(EMPHASIS).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The headings that the prompt asks for.
    const TITLES: [&str; 3] = ["Recommendation", "Key Tradeoffs", "Strongest Disagreement"];

    fn sections(read: &Synthesis) -> Vec<&str> {
        let texts = [&read.recommendation, &read.tradeoffs, &read.disagreement];
        texts.into_iter().filter_map(Option::as_deref).collect()
    }

    #[test]
    fn sections_are_found_however_they_are_marked() {
        let read = Synthesis::from_sections(
            "Intro\n### 1. Recommendation\nGo.\n**Key trade-offs:** Cost.\n- Disagreement: minor\n\nSTRONGEST DISAGREEMENT\nStay.",
        );
        assert_eq!(read.preamble, "Intro");
        assert_eq!(sections(&read), ["Go.", "Cost.\n- Disagreement: minor", "Stay."]);
    }

    #[test]
    fn a_title_may_be_numbered_or_wrapped() {
        for form in [
            "**N. TITLE:**\nTEXT",
            "**N. TITLE:** TEXT",
            "N) **TITLE**: TEXT",
            "## **N. TITLE** ##\n\nTEXT",
            "### II. 🎯 TITLE 🎯\nTEXT",
            "## Section N: TITLE\nTEXT",
            "- **TITLE** — TEXT",
            "> __TITLE__ TEXT",
            "  *TITLE:* TEXT",
            "【TITLE】TEXT",
            "TITLE：TEXT",
            "TITLE\n-----\nTEXT",
            "=== TITLE ===\nTEXT",
            "<h2>TITLE</h2>\nTEXT",
            "<TITLE>\nTEXT\n</TITLE>",
        ] {
            let texts = ["Go.", "Cost.", "Stay."];
            let section = |index: usize| {
                let numbered = form.replace('N', &(index + 1).to_string());
                numbered.replace("TITLE", TITLES[index]).replace("TEXT", texts[index])
            };
            let text = [0, 1, 2].map(section).join("\n\n");
            for text in [format!("Here:\n```markdown\n{text}\n```"), text] {
                let read = Synthesis::from_sections(&text);
                assert_eq!(sections(&read), texts, "{text}");
            }
        }
        let prose = "The recommendation is to go.\nMy main disagreement is with the cost.";
        assert_eq!(Synthesis::from_sections(prose).preamble, prose);
    }

    #[test]
    fn a_heading_in_code_starts_no_section() {
        let code = "Use this:\n~~~\n## Tradeoffs\n```\n~~~";
        let read =
            Synthesis::from_sections(&format!("## Recommendation\n{code}\n## Tradeoffs\nCost."));
        assert_eq!(sections(&read), [code, "Cost."]);
    }

    #[test]
    fn a_quoted_recommendation_stays_with_the_dissent() {
        let dissent = "One wrote:\n**Recommendation:** Kafka.\n## Recommendation\nKafka!";
        let text = format!("## Recommendation (60%)\nGo.\n## Strongest Disagreement\n{dissent}");
        let read = Synthesis::from_sections(&text);
        assert_eq!(read.recommendation.as_deref(), Some("Recommendation (60%)\nGo."));
        assert_eq!(read.disagreement.as_deref(), Some(dissent));
    }
}
