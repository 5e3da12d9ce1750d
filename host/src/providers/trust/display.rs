//! Escapes a stranger's text before it is shown to someone who is deciding whether to trust it, so
//! that it can't hide or fake any part of what they read.

use std::fmt::Write;

/// Returns true if `c` can be shown as it is. Line breaks, terminal escapes, and invisible or
/// reordering characters can't.
fn is_visible(c: char) -> bool {
    // Rust escapes an accent or a vowel sign only at the start of a text. Testing it after a letter
    // leaves those in ordinary paths alone.
    matches!(c, ' '..='~') || format!("a{c}").escape_debug().count() == 2
}

/// Returns `text` on one line, with each character that could hide or fake other text written as an
/// escape.
pub fn visible(text: &str) -> String {
    let shown = |c: char| if is_visible(c) { c.to_string() } else { c.escape_debug().to_string() };
    text.chars().map(shown).collect()
}

/// Returns `value` as JSON in which each character that could hide or fake other text is a `\u`
/// escape. It still parses back to `value`.
pub fn visible_json(value: &serde_json::Value) -> String {
    let mut json = String::new();
    for c in value.to_string().chars() {
        if is_visible(c) {
            json.push(c);
        } else {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(json, "\\u{unit:04x}");
            }
        }
    }
    json
}

/// Quotes `word` as one argument for a POSIX shell or, on Windows, for PowerShell. Control
/// characters are dropped.
pub fn shell_word(word: &str) -> String {
    let word: String = word.chars().filter(|c| !c.is_control()).collect();
    if cfg!(windows) {
        return powershell_word(&word);
    }
    shlex::try_quote(&word).expect("only a NUL can't be quoted").into_owned()
}

/// Puts `word` in single quotes for PowerShell, and doubles each quote in it. That includes
/// typographic quotes, which PowerShell takes for plain ones.
fn powershell_word(word: &str) -> String {
    let mut quoted = String::from("'");
    for c in word.chars() {
        if "'‘’‚‛".contains(c) {
            quoted.push(c);
        }
        quoted.push(c);
    }
    quoted.push('\'');
    quoted
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn nothing_can_move_the_cursor_or_reorder_a_line() {
        assert_eq!(
            visible("a\x1b[2K\r\n\u{9b}\u{202e}\u{200b} \"é日\\"),
            r#"a\u{1b}[2K\r\n\u{9b}\u{202e}\u{200b} "é日\"#
        );
    }

    #[test]
    fn a_path_in_any_script_stays_as_it_is() {
        let path = "/home/cafe\u{301}/परियोजना/ที่ทำงาน";
        assert_eq!(visible(path), path);
    }

    #[test]
    fn escaped_json_reads_back() {
        let value = json!(["a\n\x7f\u{202e}\u{e0041}", "日"]);
        let json = visible_json(&value);
        assert_eq!(json, r#"["a\n\u007f\u202e\udb40\udc41","日"]"#);
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
    }

    #[test]
    fn no_quote_ends_a_powershell_word() {
        assert_eq!(powershell_word("a';b’$c"), "'a'';b’’$c'");
    }
}
