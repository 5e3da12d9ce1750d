//! The synthesis, read leniently: one in another shape than we asked for is still shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::options::take_options;
use super::{Debate, LongForm, WeighedOption};
use crate::Reply;
use crate::text::markdown::{heading_text, lines_and_code};

const TITLE_WORDS: [(&str, usize); 5] = [
    ("recommendation", 0),
    ("tradeoff", 1),
    ("trade-off", 1),
    ("trade off", 1),
    ("disagreement", 2),
];
/// The words that may stand before one of those in a title, besides a single letter.
const LEAD_WORDS: &str = "final ii iii key main my our overall part section strong strongest the";
const EMPHASIS: [char; 7] = ['*', '_', '`', ']', '】', '>', '='];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// Recommendation, key tradeoffs and strongest disagreement
    #[default]
    Short,
    /// Also consensus, unique insights, contradictions, rejected claims, failures and confidence
    Long,
}

/// Its texts have the participants' names restored.
#[derive(Clone, Debug, Default)]
pub struct Synthesis {
    /// Each model that was asked, in order.
    pub tries: Vec<Reply>,
    /// What stands outside the three sections: all of it, where there are none.
    pub preamble: String,
    pub recommendation: Option<String>,
    pub tradeoffs: Option<String>,
    pub disagreement: Option<String>,
    pub long_form: Option<LongForm>,
    /// The choice that it says it recommends.
    pub choice: Option<String>,
    /// Empty unless it was asked to weigh them.
    pub options: Vec<WeighedOption>,
}

impl Synthesis {
    pub(super) fn read(debate: &Debate, tries: Vec<Reply>) -> Self {
        let text = tries.last().and_then(Reply::text).unwrap_or_default();
        let vote = debate.spec.poll.read(text);
        let (choice, text) =
            (vote.map(|(choice, _)| choice.to_owned()), vote.map_or(text, |(_, text)| text));
        // The options are shown with the models' names, while the rest is still read with their labels.
        let (options, text) = match debate.spec.weighs_options {
            true => (take_options(&debate.with_names(text)).0, &*take_options(text).1),
            false => (Vec::new(), text),
        };
        let long = (debate.spec.form == Form::Long).then(|| LongForm::read(debate, text)).flatten();
        let read = long.unwrap_or_else(|| Self::from_sections(&debate.with_names(text)));
        Self { tries, choice, options, ..read }
    }

    /// The try that worked.
    pub fn author(&self) -> Option<&Reply> {
        self.tries.last().filter(|reply| reply.answer.is_ok())
    }

    fn from_sections(text: &str) -> Self {
        let mut lines = lines_and_code(text);
        if lines.iter().all(|(line, is_code)| *is_code || Title::of(line).is_none())
            && lines.iter().filter(|(line, _)| Title::of(line).is_some()).count() > 1
        {
            unwrap_code(&mut lines);
        }
        // A section starts at its clearest title. Any other is a quotation, and stays where it is.
        let mut starts: [Option<(usize, Title)>; 3] = Default::default();
        for (index, (line, _)) in lines.iter().enumerate().filter(|(_, (_, is_code))| !is_code) {
            let Some(title) = Title::of(line) else { continue };
            let mut later = starts[title.section + 1..].iter().flatten();
            if starts[title.section].is_none_or(|(_, held)| held.rank < title.rank)
                && later.all(|(_, held)| held.rank <= title.rank)
            {
                starts[title.section] = Some((index, title));
            }
        }
        let mut parts: [Vec<&str>; 4] = Default::default();
        let (mut current, mut is_under_title) = (0, false);
        for (index, (line, _)) in lines.into_iter().enumerate() {
            let title = starts.iter().flatten().find(|start| start.0 == index).map(|it| it.1);
            current = title.map_or(current, |title| title.section + 1);
            let is_underline = is_under_title && line.chars().all(|c| "-=".contains(c));
            let closes = line.starts_with("</") && Title::of(&line[2..]).is_some();
            if !is_underline && !closes {
                parts[current].push(title.map_or(line, |title| title.rest));
            }
            is_under_title = title.is_some_and(|title| title.rest.is_empty());
        }
        let [preamble, recommendation, tradeoffs, disagreement] = parts
            .map(|lines| Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty()));
        Self {
            preamble: preamble.unwrap_or_default(),
            recommendation,
            tradeoffs,
            disagreement,
            ..Self::default()
        }
    }
}

/// For a synthesis that stands whole in a block of code.
fn unwrap_code(lines: &mut Vec<(&str, bool)>) {
    let is_fence = |(line, _): &(&str, bool)| line.starts_with("```") || line.starts_with("~~~");
    lines.iter().rposition(is_fence).map(|last| lines.remove(last));
    lines.iter().position(is_fence).map(|first| lines.remove(first));
    lines.iter_mut().for_each(|(_, is_code)| *is_code = false);
}

/// A line that may open a section, however it is numbered or wrapped.
#[derive(Clone, Copy)]
struct Title<'a> {
    section: usize,
    /// A heading is clearer than a line at the margin, and that than a bullet or a quotation.
    rank: u8,
    /// What the line adds to its section.
    rest: &'a str,
}

impl<'a> Title<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let heading = heading_text(line.trim());
        let text = heading.unwrap_or(line);
        let lower = text[..text.floor_char_boundary(80)].to_ascii_lowercase();
        let found = TITLE_WORDS.iter().filter_map(|it| Some((lower.find(it.0)?, it)));
        let (start, &(word, section)) = found.min()?;
        let lead = &lower[..start];
        let is_lead = |word: &str| word.len() < 2 || LEAD_WORDS.split(' ').any(|it| it == word);
        if lead.contains(['"', '{', '/']) || !lead.split(|c: char| !c.is_alphabetic()).all(is_lead)
        {
            return None;
        }
        let after = &text[start + word.len()..];
        let after = after.strip_prefix(['s', 'S']).unwrap_or(after);
        let bare = unwrapped(after);
        let separated =
            [":", "：", "—", "–", "- ", "."].iter().find_map(|it| bare.strip_prefix(it));
        let is_emphasized = lead.contains("**") || lead.contains("__");
        let rest = match separated {
            _ if !after.contains(char::is_alphanumeric) => "",
            Some(rest) if rest.starts_with(' ') => rest.trim(),
            Some(rest) => unwrapped(rest),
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

/// `text` without the emphasis or the tag that closes a title.
fn unwrapped(text: &str) -> &str {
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
