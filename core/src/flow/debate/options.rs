//! The options that a synthesis weighs, for a decision record.

use serde::Serialize;

use crate::text::markdown::lines_and_code;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WeighedOption {
    pub name: String,
    pub pros: Vec<String>,
    pub cons: Vec<String>,
}

/// The options in `text`, and the text without their lines.
pub fn take_options(text: &str) -> (Vec<WeighedOption>, String) {
    let mut options: Vec<WeighedOption> = Vec::new();
    let mut rest = Vec::new();
    for (line, is_code) in lines_and_code(text) {
        let (label, value) = labelled(line).filter(|_| !is_code).unwrap_or_default();
        match (label.as_str(), options.last_mut()) {
            ("option", _) => options.push(WeighedOption { name: value, ..Default::default() }),
            ("pro", Some(option)) => option.pros.push(value),
            ("con", Some(option)) => option.cons.push(value),
            _ => rest.push(line),
        }
    }
    (options, rest.join("\n"))
}

/// The label of a line such as `- **PRO:** text`, in lower case, and its text.
fn labelled(line: &str) -> Option<(String, String)> {
    let (label, value) = line.split_once(':')?;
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
            "### Option: Redis\n- **Pro:** It is fast: 1 ms.\n- **Con**: One more server.",
            "**OPTION: Redis**\n* PRO: It is fast: 1 ms.\n* CON: One more server.",
        ] {
            let (options, rest) = take_options(&format!("Con: too early.\n{lines}\nThe end."));
            assert_eq!(options, std::slice::from_ref(&expected), "{lines}");
            assert_eq!(rest, "Con: too early.\nThe end.");
        }
    }
}
