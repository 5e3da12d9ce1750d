//! Extracts the options that a synthesis weighs, with their pros and cons, for a decision record.

use serde::Serialize;

use crate::text::markdown::{heading_text, lines_and_code};

/// One option that the panel considered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WeighedOption {
    pub name: String,
    pub pros: Vec<String>,
    pub cons: Vec<String>,
}

/// What one line of a synthesis means for the options.
enum Line {
    Option(String),
    Pro(String),
    Con(String),
    /// A heading, or other words that begin a paragraph. It ends the option before it.
    Break,
    Other,
}

/// Parses the `OPTION:`, `PRO:` and `CON:` lines of `text`. Returns the options, and the text
/// without those lines.
///
/// An `OPTION:` line counts only if a pro or a con comes before the next break, since a
/// recommendation may begin `Option 2:` too.
pub fn take_options(text: &str) -> (Vec<WeighedOption>, String) {
    let lines = lines_and_code(text);
    let kind = |(index, (line, is_code)): (usize, &(&str, bool))| {
        let follows_blank = index > 0 && lines[index - 1].0.trim().is_empty();
        if *is_code { Line::Other } else { Line::classify(line, follows_blank) }
    };
    let kinds = Vec::from_iter(lines.iter().enumerate().map(kind));

    let mut options = Vec::<WeighedOption>::new();
    let mut rest = Vec::new();
    // Whether pros and cons still belong to the last option.
    let mut is_open = false;
    for (index, (line, _)) in lines.iter().enumerate() {
        let has_arguments = || {
            let next = kinds[index + 1..].iter().find(|kind| !matches!(kind, Line::Other));
            matches!(next, Some(Line::Pro(_) | Line::Con(_)))
        };
        match (&kinds[index], options.last_mut().filter(|_| is_open)) {
            (Line::Option(name), _) if has_arguments() => {
                options.push(WeighedOption { name: name.clone(), ..Default::default() });
                is_open = true;
            }
            (Line::Pro(pro), Some(option)) => option.pros.push(pro.clone()),
            (Line::Con(con), Some(option)) => option.cons.push(con.clone()),
            (kind, _) => {
                is_open &= matches!(kind, Line::Other);
                rest.push(*line);
            }
        }
    }
    (options, rest.join("\n"))
}

impl Line {
    /// Classifies a line that is outside any block of code.
    fn classify(line: &str, follows_blank: bool) -> Self {
        let (label, text) = split_label(line).unwrap_or_default();
        match label.as_str() {
            "pro" => Self::Pro(text),
            "con" => Self::Con(text),
            _ if label.split(' ').next() == Some("option") => Self::Option(text),
            _ if heading_text(line).is_some() || line.starts_with("**") => Self::Break,
            _ if follows_blank && !line.trim().is_empty() => Self::Break,
            _ => Self::Other,
        }
    }
}

/// Splits a line such as `- **PRO:** text` into its label, in lower case, and its text. `None` if
/// the line has no colon, or nothing after it.
fn split_label(line: &str) -> Option<(String, String)> {
    let (label, value) = line.split_once(':')?;
    // Bold text that opens before the colon and isn't closed there closes after it.
    let is_bold = label.matches("**").count() == 1;
    let value = if is_bold { value.replacen("**", "", 1) } else { value.to_owned() };
    let label = label.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    Some((label, value.trim().to_owned())).filter(|(_, value)| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_taken_out_however_their_lines_are_marked() {
        let expected = WeighedOption {
            name: "Redis".into(),
            pros: vec!["It is fast: 1 ms.".into()],
            cons: vec!["One more server.".into()],
        };
        for lines in [
            "OPTION: Redis\nPRO: It is fast: 1 ms.\nCON: One more server.",
            "### Option B: Redis\n- **Pro:** It is fast: 1 ms.\n- **Con**: One more server.",
            "**OPTION: Redis**\n* PRO: It is fast: 1 ms.\n* CON: One more server.",
        ] {
            let (options, rest) =
                take_options(&format!("Option 2: take it.\n{lines}\n## End\nCon: late."));
            assert_eq!(options, std::slice::from_ref(&expected), "{lines}");
            assert_eq!(rest, "Option 2: take it.\n## End\nCon: late.");
        }
    }

    #[test]
    fn arguments_under_a_title_that_is_not_understood_stay_in_the_text() {
        for title in ["**Option 2 - B**", "\nAlternative: B"] {
            let (options, rest) =
                take_options(&format!("OPTION: A\nPRO: Known.\n{title}\nPRO: Fast."));
            assert_eq!(options[0].pros, ["Known."], "{title}");
            assert!(rest.ends_with("PRO: Fast."), "{title}");
        }
    }

    #[test]
    fn other_words_among_an_options_arguments_lose_neither() {
        let (options, rest) =
            take_options("OPTION: A\nIt is a cache.\nPRO: Fast.\nMostly.\nCON: New.");
        assert_eq!((options[0].pros.len(), options[0].cons.len()), (1, 1));
        assert_eq!(rest, "It is a cache.\nMostly.");
    }
}
