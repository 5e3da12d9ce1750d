//! Finds the values that are given to a secret's name.
//!
//! Languages differ in what stands between a name and its value, but they use the same few parts:
//! quotes, an operator, a type, a call, a line break. So one reader steps over those parts, in any
//! order, and judges each literal that it meets. It stops where the statement ends or another
//! name gets a value.

use std::cell::OnceCell;
use std::ops::Range;

use super::bytes::{
    byte_at, byte_before, ends_line, is_blank, is_in_name, is_line_end, is_one_of, is_quote,
    run_end, starts_with,
};
use super::literals::{self, Form, Literal, quote_length};
use super::secret_names::{self, Name, Role};
use super::{Found, Kind, MASK, values};

/// How many parts of a statement may stand before a value.
const MOST_STEPS: usize = 16;
/// The names of fields that hold the value of the name before them.
const VALUE_LABELS: &[&str] = &["value", "default", "defaultvalue", "default_value", "fallback"];
/// Words that do the work of `=`, as in SQL's `IDENTIFIED BY`.
const LINKING_WORDS: &[&str] = &["by", "is", "return"];

pub fn find(text: &[u8], found: &mut Vec<Found>) {
    let mut progress = Progress::default();
    for name in secret_names::find(text) {
        let is_mask = text[..=name.span.end.min(text.len() - 1)].ends_with(MASK.as_bytes());
        let is_closing_tag = text[..name.span.start].ends_with(b"</");
        let is_in_secret = progress.last_secret.contains(&(name.span.end - 1));
        if !is_in_secret && !is_mask && !is_closing_tag {
            Statement::after(text, &name, &mut progress, found).read();
        }
    }
}

/// What earlier names have read, which later ones must not read again.
#[derive(Default)]
struct Progress {
    last_secret: Range<usize>,
    bare_values_end: usize,
}

/// The part of the statement that was read last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Name,
    QuotedName,
    /// `=`, `:` or the like, after which a value needs no quotes.
    Assignment,
    /// Any other sign after which an expression must go on, such as `(` or `||`.
    Connector,
    LineBreak,
    /// A word, a string or a closing bracket.
    Operand,
    /// A secret that fills its line, as in a list or a block of YAML.
    SecretLine,
}

/// Reads the text after one name.
struct Statement<'a> {
    text: &'a [u8],
    name: &'a Name<'a>,
    /// The name's role, once a value has made it matter.
    role: OnceCell<Option<Role>>,
    progress: &'a mut Progress,
    found: &'a mut Vec<Found>,
    at: usize,
    steps: usize,
    last: Part,
    /// How many brackets have opened since the name, less those that have closed.
    depth: i32,
    /// The last sign that assigned, if any has.
    operator: Option<u8>,
    /// Whether only a type may have been read so far, as in `token: str`.
    may_be_type: bool,
    /// Whether a `?` has been read, so that a colon may be that of `a ? b : c`.
    has_condition: bool,
    /// Whether the last operator compares, so that a colon may end a condition, as in Python.
    is_comparison: bool,
    /// Whether the value is a list in brackets, whose items YAML lets go without quotes.
    is_list: bool,
    /// How many words and strings have been read.
    operands: usize,
}

impl<'a> Statement<'a> {
    fn after(
        text: &'a [u8],
        name: &'a Name<'a>,
        progress: &'a mut Progress,
        found: &'a mut Vec<Found>,
    ) -> Self {
        let closing_quote = quote_length(text, name.span.end);
        let is_symbol = byte_before(text, name.span.start) == b':';
        let is_quoted = closing_quote > 0 || is_symbol && byte_at(text, name.span.end) == b',';
        Self {
            text,
            name,
            role: OnceCell::new(),
            progress,
            found,
            at: attributes_end(text, name).unwrap_or(name.span.end + closing_quote),
            steps: 0,
            last: if is_quoted { Part::QuotedName } else { Part::Name },
            depth: 0,
            operator: None,
            may_be_type: !is_quoted,
            has_condition: false,
            is_comparison: false,
            is_list: false,
            operands: 0,
        }
    }

    fn read(&mut self) {
        while self.steps < MOST_STEPS && self.at < self.text.len() && self.role.get() != Some(&None)
        {
            self.steps += 1;
            let Some(part) = self.step() else { return };
            self.last = part;
        }
    }

    /// Reads one part. None if the statement is over.
    fn step(&mut self) -> Option<Part> {
        self.at = run_end(self.text, self.at, is_blank);
        let rest = &self.text[self.at..];
        if matches!(rest, [] | [b'\r' | b'\n', ..] | [b'\\', b'r' | b'n' | b'\r' | b'\n', ..]) {
            return self.line_break();
        }
        if quote_length(self.text, self.at) > 0 {
            return self.string();
        }
        if self.expects_bare_value() && self.bare_value() {
            if self.is_list && self.depth > 0 {
                return Some(Part::Operand);
            }
            return (self.last == Part::LineBreak).then_some(Part::SecretLine);
        }
        if rest[0].is_ascii_alphanumeric() || matches!(rest[0], b'_' | b'$' | b'.') {
            return self.word();
        }
        self.sign()
    }

    fn line_break(&mut self) -> Option<Part> {
        let text = self.text;
        let is_escaped = matches!(text[self.at..], [b'\\', b'\r' | b'\n', ..]);
        self.at += usize::from(is_escaped);
        for (plain, escaped) in [(b'\r', b'r'), (b'\n', b'n')] {
            match text[self.at..] {
                [first, ..] if first == plain => self.at += 1,
                [b'\\', second, ..] if second == escaped => self.at += 2,
                _ => {}
            }
        }
        // These are the marks of a diff without hunks, and the dash of a list's item.
        self.at += usize::from(matches!(byte_at(text, self.at), b'+' | b'-'));
        self.at = run_end(text, self.at, is_blank);
        if text[self.at..].starts_with(b"- ") {
            self.at += 2;
        }
        // A list of arguments has a flag on one line and its value on the next.
        let is_flag = self.last == Part::Name && starts_with(&text[self.name.span.start..], "--");
        let is_unfinished = is_flag || matches!(self.last, Part::Assignment | Part::Connector);
        let is_continued = matches!(text[self.at..], [b'|', b'|', ..] | [b'?', b'?' | b':', ..]);
        self.may_be_type = false;
        (is_escaped || is_unfinished || is_continued || self.last == Part::SecretLine)
            .then_some(Part::LineBreak)
    }

    fn string(&mut self) -> Option<Part> {
        let rest = &self.text[self.at..];
        if rest.starts_with(b"\"\"\"") || rest.starts_with(b"'''") {
            self.at += 3;
            return Some(Part::Assignment);
        }
        // Prose names a secret and goes on to quote something else.
        if self.operator.is_none() && self.last == Part::Operand {
            return None;
        }
        let mut literal = literals::quoted(self.text, self.at)?;
        self.at = literal.end;
        let next = run_end(self.text, self.at, is_blank);
        let is_field = match self.text[next..] {
            [b':', ..] => !self.has_condition && !self.is_comparison,
            [b'=', b'>', ..] => true,
            _ => false,
        };
        if is_field {
            return is_one_of(&self.text[literal.span], VALUE_LABELS).then_some(Part::Operand);
        }
        if self.operands > 0 {
            literal.form = Form::Argument;
        }
        self.operands += 1;
        let fills_line = self.last == Part::LineBreak && ends_line(self.text, self.at);
        Some(if self.take(&literal) && fills_line { Part::SecretLine } else { Part::Operand })
    }

    fn expects_bare_value(&self) -> bool {
        match self.last {
            Part::Assignment | Part::LineBreak => true,
            // A space is all that `ENV NAME value` and `--password value` have.
            Part::Name => {
                self.at > self.name.span.end && !matches!(self.text[self.at], b'=' | b':' | b'-')
            }
            Part::Connector => self.is_list && self.depth > 0,
            _ => false,
        }
    }

    /// Whether a secret without quotes starts here.
    fn bare_value(&mut self) -> bool {
        let text = self.text;
        let is_next_line = self.last == Part::LineBreak;
        // After `A=` and after `ENV A`, what has a `=` in it is the next setting.
        let may_be_next_setting = is_next_line && self.operator != Some(b':');
        let mut tried = 0..0;
        if self.at >= self.progress.bare_values_end && !may_be_next_setting {
            let literal = literals::bare(text, self.at, self.closer());
            self.progress.bare_values_end = literal.end;
            if (!is_next_line || ends_line(text, literal.end)) && self.take(&literal) {
                return true;
            }
            tried = literal.span;
        }
        let Some(literal) = literals::plain(text, self.at) else { return false };
        let fills_line = ends_line(text, literal.end) || text[literal.end..].starts_with(b"\\n");
        literal.span != tried && (!is_next_line || fills_line) && self.take(&literal)
    }

    /// The sign that ends a value in the syntax that the name stands in.
    fn closer(&self) -> Option<u8> {
        match self.text[..self.name.span.start] {
            [.., b'$', b'{'] => Some(b'}'),
            [.., b'?' | b'&'] | [.., b'a', b'm', b'p', b';'] => Some(b'&'),
            [.., b';'] => Some(b';'),
            [.., b':', b'/', b'/'] => Some(b'@'),
            _ => None,
        }
    }

    /// Reports `literal` if it is a secret, and says whether it is.
    fn take(&mut self, literal: &Literal) -> bool {
        if !literal.is_mask(self.text) {
            let Some(kind) = self.judge(literal) else { return false };
            self.found.push(Found { span: literal.span.clone(), kind });
        }
        self.at = literal.end;
        // A list may hold any number of secrets, but only one name may read all of it.
        if literal.span.end > self.progress.last_secret.end {
            self.progress.last_secret = literal.span.clone();
            self.steps = 0;
        }
        true
    }

    fn judge(&self, literal: &Literal) -> Option<Kind> {
        let kind =
            values::judge(self.text, literal, || *self.role.get_or_init(|| self.name.role()))?;
        // In "the token 3f9a1c7e5b2d", nothing but the order of the words links the two.
        let may_be_prose = self.operator.is_none() && literal.form == Form::Bare;
        if !may_be_prose || !self.name.is_plain_word() {
            return Some(kind);
        }
        self.text[literal.span.clone()].iter().any(u8::is_ascii_digit).then_some(Kind::Doubtful)
    }

    fn word(&mut self) -> Option<Part> {
        let start = self.at;
        self.at = run_end(self.text, start + 1, is_in_name);
        let word = &self.text[start..self.at];
        if self.operator.is_none() && is_one_of(word, LINKING_WORDS) {
            return Some(Part::Assignment);
        }
        let next = run_end(self.text, self.at, is_blank);
        let gets_value = match self.text[next..] {
            [b':', b':', ..] | [b'=', b'=', ..] => false,
            [b'=', ..] => !self.may_be_type || self.operator.is_none() && next == self.at,
            [b':', ..] => !self.has_condition,
            _ => false,
        };
        if gets_value {
            return is_one_of(word, VALUE_LABELS).then_some(Part::Operand);
        }
        // A letter or two before a quote, as in `b"…"`, belongs to the string.
        if word.len() <= 2 && is_quote(byte_at(self.text, self.at)) {
            return Some(Part::Connector);
        }
        self.operands += 1;
        let is_prose = self.operator.is_none() && self.operands > 2;
        let is_or = word == b"or";
        (!is_prose).then_some(if is_or { Part::Connector } else { Part::Operand })
    }

    fn sign(&mut self) -> Option<Part> {
        let rest = &self.text[self.at..];
        let follows_name = matches!(self.last, Part::Name | Part::QuotedName);
        let is_default = self.closer() == Some(b'}');
        let (length, part) = match rest {
            [b':', b':', ..] => (2, Part::Connector),
            [b':', b'-', ..] if is_default => (2, Part::Assignment),
            [b'=' | b'!', b'=', b'=', ..] => (3, Part::Assignment),
            [b':' | b'=' | b'!' | b'?' | b'+', b'=', ..] | [b'=', b'>', ..] => {
                (2, Part::Assignment)
            }
            [b'=' | b':', ..] => (1, Part::Assignment),
            [b'<', b'-', b' ', ..] => (2, Part::Assignment),
            [b'>', ..] if follows_name => (1, Part::Assignment),
            _ if rest.starts_with(b"<![CDATA[") => (9, Part::Assignment),
            [b'<', b'<', ..] => (heredoc_length(rest), Part::Connector),
            [b'<', b'/', ..] | [b'&', b'&', ..] => return None,
            _ if starts_with(rest, MASK) => return None,
            // Rust's lifetimes start with a quote that nothing closes.
            [b'&', b'\'', ..] => (2, Part::Connector),
            // A tag or an anchor of YAML stands before the value.
            [b'!', b'!', ..] | [b'&', b'a'..=b'z', ..] if self.last == Part::Assignment => {
                (run_end(rest, 2, is_in_name), Part::Assignment)
            }
            // Markdown ends a bold label so.
            [b'*', b'*', b' ', ..] => (2, Part::Assignment),
            [b'#', b'"', ..] => (1, Part::Connector),
            [b'|' | b'>', b'-', ..] => (2, Part::Connector),
            [b'|' | b'?' | b'&' | b'+' | b'*' | b'@' | b'<' | b'>', ..] => (1, Part::Connector),
            [b'{', b' ', b'g', b'e', b't', b';', ..] => (accessors_length(rest)?, Part::Operand),
            [b'(' | b'[' | b'{', ..] => {
                self.depth += 1;
                (1, Part::Connector)
            }
            [b')' | b']', ..] => {
                self.depth -= 1;
                (1, Part::Operand)
            }
            [b',', ..] if self.depth > 0 || self.last == Part::QuotedName => (1, Part::Connector),
            _ => return None,
        };
        if part == Part::Assignment && self.last != Part::Assignment {
            self.operator = Some(rest[0]);
            self.is_comparison = matches!(rest, [b'=' | b'!', b'=', ..]);
        }
        self.is_list |=
            rest[0] == b'[' && self.last == Part::Assignment && self.operator == Some(b':');

        if matches!(rest[0], b'=' | b',' | b'(' | b')' | b'{') {
            self.may_be_type = false;
        }
        // What was read before `=` was a type, and is no part of the value.
        if rest[0] == b'=' {
            self.operands = 0;
        }
        self.has_condition |= matches!(rest, [b'?', b' ', ..]);
        self.at += length;
        Some(part)
    }
}

/// Where the `>` of `<password kind="plain">` is, if the name is that of an element with text.
fn attributes_end(text: &[u8], name: &Name) -> Option<usize> {
    if byte_before(text, name.span.start) != b'<' {
        return None;
    }
    let end = run_end(text, name.span.end, |byte| !matches!(byte, b'<' | b'>' | b'\n'));
    (byte_at(text, end) == b'>' && text[end - 1] != b'/').then_some(end)
}

/// The length of the `{ get; set; }` of a property in C#.
fn accessors_length(rest: &[u8]) -> Option<usize> {
    let end = run_end(rest, 1, |byte| byte.is_ascii_lowercase() || matches!(byte, b' ' | b';'));
    (byte_at(rest, end) == b'}').then_some(end + 1)
}

/// The length of `<<-EOF` or the like, after which the value starts on the next line.
fn heredoc_length(rest: &[u8]) -> usize {
    let is_inside =
        |byte: u8| byte.is_ascii_uppercase() || is_quote(byte) || b"-~_".contains(&byte);
    let end = run_end(rest, 2, is_inside);
    if is_line_end(byte_at(rest, end)) { end } else { 2 }
}
