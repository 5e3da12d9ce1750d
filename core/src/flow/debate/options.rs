//! The options that a synthesis weighs, for a decision record.

use serde::Serialize;

use crate::text::markdown::lines_and_code;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WeighedOption {
    pub name: String,
    pub pros: Vec<String>,
    pub cons: Vec<String>,
}

/// The options in `text`, and the text without their lines. A line that names an option is one only
/// if its pros or cons come next, since a recommendation may begin `Option 2:` too.
pub fn take_options(text: &str) -> (Vec<WeighedOption>, String) {
    let lines = lines_and_code(text);
    let read =
        |(line, is_code): &(&str, bool)| labelled(line).filter(|_| !is_code).unwrap_or_default();
    let is_argument = |label: &str| matches!(label, "pro" | "con");
    let (mut options, mut rest) = (Vec::new(), Vec::new());
    let mut open: Option<WeighedOption> = None;
    for (place, line) in lines.iter().enumerate() {
        let (label, value) = read(line);
        match &mut open {
            Some(option) if label == "pro" => option.pros.push(value),
            Some(option) if label == "con" => option.cons.push(value),
            Some(_) if line.0.trim().is_empty() => {}
            _ => {
                options.extend(open.take());
                let next = || lines[place + 1..].iter().find(|(line, _)| !line.trim().is_empty());
                let names_option = label.split(' ').next() == Some("option");
                if names_option && next().is_some_and(|next| is_argument(&read(next).0)) {
                    open = Some(WeighedOption { name: value, ..Default::default() });
                } else {
                    rest.push(line.0);
                }
            }
        }
    }
    options.extend(open);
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
            "### Option B: Redis\n\n- **Pro:** It is fast: 1 ms.\n- **Con**: One more server.",
            "**OPTION: Redis**\n* PRO: It is fast: 1 ms.\n* CON: One more server.",
        ] {
            let (options, rest) =
                take_options(&format!("Option 2: take it.\n{lines}\nThe end.\nCon: late."));
            assert_eq!(options, std::slice::from_ref(&expected), "{lines}");
            assert_eq!(rest, "Option 2: take it.\nThe end.\nCon: late.");
        }
    }
}
