//! Parses front matter: the settings between two `---` lines at the start of a rule file.
//!
//! They only look like YAML. Cursor writes `globs: *.ts,*.tsx`, which a YAML parser refuses.

use brainstorm_core::text::list_of_globs;

/// The ways in which YAML says that there is no value, or that the value starts on the next line.
const NO_VALUE: [&str; 7] = ["", "null", "~", "|", "|-", ">", ">-"];

/// Splits `text` into its front matter and the rest. The front matter is empty if there is none, or
/// it is never closed.
pub fn split(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let opened = text.split_once('\n').filter(|(first, _)| first.trim_end() == "---");
    let Some((_, rest)) = opened else { return ("", text) };
    let mut start = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return (&rest[..start], &rest[start + line.len()..]);
        }
        start += line.len();
    }
    ("", text)
}

/// Returns the values of `key`, whether it has one, a list with commas, or a YAML list in either
/// style. The result is empty if the key is absent or has no value.
pub fn values(front_matter: &str, key: &str) -> Vec<String> {
    let mut lines = front_matter.lines();
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (unquoted(name) == key).then_some(value)
    });
    let Some(first) = first else { return Vec::new() };

    let pieces = [first].into_iter().chain(lines.take_while(|line| !starts_a_key(line)));
    let items = pieces.map(item).filter(|item| !NO_VALUE.contains(item));
    let list = Vec::from_iter(items).join(",");
    let bare = list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&list);
    let values = list_of_globs(bare).into_iter().map(|value| unquoted(&value).to_owned());
    values.filter(|value| !value.is_empty()).collect()
}

/// Returns whether `line` starts a new setting, and so ends the value of the last.
fn starts_a_key(line: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    line.split_once(':').is_some_and(|(name, _)| is_name(unquoted(name)))
}

/// Returns a line of a value without its list marker and its comment.
fn item(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with('#') {
        return "";
    }
    let value = line.split_once(" #").map_or(line, |(value, _)| value);
    value.strip_prefix("- ").unwrap_or(value).trim()
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\'']).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_however_it_was_saved() {
        for text in [
            "---\nglobs: *.{ts,tsx},src/**\n---\nRule.",
            "\u{feff}---\r\nglobs: *.{ts,tsx}, src/**\r\n---\r\nRule.",
            "\n--- \nglobs: \"*.{ts,tsx}, src/**\" # both\nalwaysApply: false\n---\nRule.",
            "---\nglobs: '*.{ts,tsx}', 'src/**'\n---\nRule.",
            "---\ndescription: On globs: all\nglobs: [\"*.{ts,tsx}\", src/**]\n---\nRule.",
            "---\nglobs: [\n  \"*.{ts,tsx}\",\n  \"src/**\",\n]\n---\nRule.",
            "---\nglobs:\n  - \"*.{ts,tsx}\"\n\n  # note: more\n  - src/**\nx:\n  - y\n---\nRule.",
            "---\nglobs:\n- '*.{ts,tsx}'\n- src/**\n---\nRule.",
            "---\nglobs: >-\n  *.{ts,tsx},\n  src/**\n---\nRule.",
        ] {
            let (front_matter, body) = split(text);
            assert_eq!(values(front_matter, "globs"), ["*.{ts,tsx}", "src/**"], "{text:?}");
            assert_eq!(body, "Rule.", "{text:?}");
        }
    }

    #[test]
    fn an_empty_or_absent_key_has_no_values() {
        for text in [
            "---\nglobs:\nalwaysApply: false\n---\n",
            "---\nglobs: []\n---\n",
            "---\nglobs: \"\"\n---\n",
            "---\nglobs: null\n---\n",
            "---\n---\nglobs: *.ts\n",
            "---\nglobs: *.ts\n",
            "globs: *.ts\n",
        ] {
            assert!(values(split(text).0, "globs").is_empty(), "{text:?}");
        }
    }
}
