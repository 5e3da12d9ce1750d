//! Finds values that are assigned to a name such as `password` or `API_KEY`.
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
use super::literals::{self, Literal, LiteralForm, quote_length};
use super::secret_names::{self, CuedName, NameRole};
use super::{MASK, SecretKind, SecretSpan, values};

/// How many parts of a statement may stand before a value.
const MOST_STEPS: usize = 16;
/// The names of fields that hold the value of the name before them.
const VALUE_LABELS: &[&str] = &["value", "default", "defaultvalue", "default_value", "fallback"];
/// Words that do the work of `=`, as in SQL's `IDENTIFIED BY`.
const LINKING_WORDS: &[&str] = &["by", "is", "return"];

/// Adds to `found` each secret that is the value of a secret-sounding name in `text`.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    let mut progress = Progress::default();
    for name in secret_names::find(text) {
        // The word `secret` in an earlier mask is not a name.
        let is_mask = text[..=name.span.end.min(text.len() - 1)].ends_with(MASK.as_bytes());
        let is_closing_tag = text[..name.span.start].ends_with(b"</");
        let is_in_secret = progress.last_secret.contains(&(name.span.end - 1));
        if !is_in_secret && !is_mask && !is_closing_tag {
            Statement::after(text, &name, &mut progress, found).read();
        }
    }
}

/// How far the statements of earlier names have read. Later names skip that text, which keeps the
/// search linear.
#[derive(Default)]
struct Progress {
    /// The span of the furthest secret found so far.
    last_secret: Range<usize>,
    /// The end of the last unquoted value that was scanned.
    bare_values_end: usize,
}

/// The kinds of syntax that a statement is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SyntaxPart {
    /// The secret-sounding name at which the statement starts.
    Name,
    /// That name as a string or a Ruby symbol, so that a comma may lead to its value.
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

/// A cursor that reads the text after one secret-sounding name, and reports the secrets that are
/// assigned to it.
struct Statement<'a> {
    text: &'a [u8],
    name: &'a CuedName<'a>,
    /// The name's role, worked out when a value first needs it. It holds None if the name turns out
    /// to hold no secret.
    role: OnceCell<Option<NameRole>>,
    progress: &'a mut Progress,
    found: &'a mut Vec<SecretSpan>,
    /// The offset of the next byte to read.
    at: usize,
    /// How many parts have been read since the name, or since the last secret.
    steps: usize,
    last: SyntaxPart,
    /// How many brackets have opened since the name, less those that have closed.
    depth: i32,
    /// The first byte of the last assignment operator, if there has been one.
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
    /// Starts a statement just after `name`, past its closing quote or its XML attributes.
    fn after(
        text: &'a [u8],
        name: &'a CuedName<'a>,
        progress: &'a mut Progress,
        found: &'a mut Vec<SecretSpan>,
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
            last: if is_quoted { SyntaxPart::QuotedName } else { SyntaxPart::Name },
            depth: 0,
            operator: None,
            may_be_type: !is_quoted,
            has_condition: false,
            is_comparison: false,
            is_list: false,
            operands: 0,
        }
    }

    /// Reads parts until the statement or the text ends, the step limit is reached, or the name
    /// turns out to hold no secret.
    fn read(&mut self) {
        while self.steps < MOST_STEPS && self.at < self.text.len() && self.role.get() != Some(&None)
        {
            self.steps += 1;
            let Some(part) = self.step() else { return };
            self.last = part;
        }
    }

    /// Reads the next part, and reports it if it is a secret. Returns None if the statement is
    /// over.
    fn step(&mut self) -> Option<SyntaxPart> {
        self.at = run_end(self.text, self.at, is_blank);
        let rest = &self.text[self.at..];
        if matches!(rest, [] | [b'\r' | b'\n', ..] | [b'\\', b'r' | b'n' | b'\r' | b'\n', ..]) {
            return self.read_line_break();
        }
        if quote_length(self.text, self.at) > 0 {
            return self.read_string();
        }

        if self.expects_bare_value() && self.read_bare_secret() {
            if self.is_list && self.depth > 0 {
                return Some(SyntaxPart::Operand);
            }
            return (self.last == SyntaxPart::LineBreak).then_some(SyntaxPart::SecretLine);
        }

        if rest[0].is_ascii_alphanumeric() || matches!(rest[0], b'_' | b'$' | b'.') {
            return self.read_word();
        }
        self.read_punctuation()
    }

    /// Steps over a line break, real or written as `\n`, and the next line's indentation. Returns
    /// None unless the statement continues on that line.
    fn read_line_break(&mut self) -> Option<SyntaxPart> {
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

        // Skip the marker of a diff without hunks, and the dash of a list item.
        self.at += usize::from(matches!(byte_at(text, self.at), b'+' | b'-'));
        self.at = run_end(text, self.at, is_blank);
        if text[self.at..].starts_with(b"- ") {
            self.at += 2;
        }

        // A list of arguments has a flag on one line and its value on the next.
        let is_flag =
            self.last == SyntaxPart::Name && starts_with(&text[self.name.span.start..], "--");
        let is_unfinished =
            is_flag || matches!(self.last, SyntaxPart::Assignment | SyntaxPart::Connector);
        let is_continued = matches!(text[self.at..], [b'|', b'|', ..] | [b'?', b'?' | b':', ..]);
        self.may_be_type = false;
        (is_escaped || is_unfinished || is_continued || self.last == SyntaxPart::SecretLine)
            .then_some(SyntaxPart::LineBreak)
    }

    /// Reads a quoted string, and reports it if it is a secret. Returns None if the string ends the
    /// statement: it is prose, is not closed, or names another field.
    fn read_string(&mut self) -> Option<SyntaxPart> {
        let rest = &self.text[self.at..];
        if rest.starts_with(b"\"\"\"") || rest.starts_with(b"'''") {
            self.at += 3;
            return Some(SyntaxPart::Assignment);
        }
        // Prose names a secret and goes on to quote something else.
        if self.operator.is_none() && self.last == SyntaxPart::Operand {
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
            return is_one_of(&self.text[literal.span], VALUE_LABELS)
                .then_some(SyntaxPart::Operand);
        }

        if self.operands > 0 {
            literal.form = LiteralForm::Argument;
        }
        self.operands += 1;
        let fills_line = self.last == SyntaxPart::LineBreak && ends_line(self.text, self.at);
        let is_secret = self.report_if_secret(&literal);
        Some(if is_secret && fills_line { SyntaxPart::SecretLine } else { SyntaxPart::Operand })
    }

    /// Returns whether a value without quotes could start at the cursor, given the last part.
    fn expects_bare_value(&self) -> bool {
        match self.last {
            SyntaxPart::Assignment | SyntaxPart::LineBreak => true,
            // A space is all that `ENV NAME value` and `--password value` have.
            SyntaxPart::Name => {
                self.at > self.name.span.end && !matches!(self.text[self.at], b'=' | b':' | b'-')
            }
            SyntaxPart::Connector => self.is_list && self.depth > 0,
            _ => false,
        }
    }

    /// Reports the unquoted value at the cursor if it is a secret, moves past it and returns true.
    /// The value is tried first with any punctuation in it, and then with token characters only.
    fn read_bare_secret(&mut self) -> bool {
        let text = self.text;
        let is_next_line = self.last == SyntaxPart::LineBreak;
        // After `A=` and after `ENV A`, what has a `=` in it is the next setting.
        let may_be_next_setting = is_next_line && self.operator != Some(b':');
        let mut tried = 0..0;
        if self.at >= self.progress.bare_values_end && !may_be_next_setting {
            let literal = literals::bare(text, self.at, self.closer());
            self.progress.bare_values_end = literal.end;
            if (!is_next_line || ends_line(text, literal.end)) && self.report_if_secret(&literal) {
                return true;
            }
            tried = literal.span;
        }

        let Some(literal) = literals::plain(text, self.at) else { return false };
        let fills_line = ends_line(text, literal.end) || text[literal.end..].starts_with(b"\\n");
        literal.span != tried && (!is_next_line || fills_line) && self.report_if_secret(&literal)
    }

    /// Returns the byte that ends a value in the syntax around the name, such as the `&` of a query
    /// string or the `}` of `${NAME:-value}`. Returns None if there is no such syntax.
    fn closer(&self) -> Option<u8> {
        match self.text[..self.name.span.start] {
            [.., b'$', b'{'] => Some(b'}'),
            [.., b'?' | b'&'] | [.., b'a', b'm', b'p', b';'] => Some(b'&'),
            [.., b';'] => Some(b';'),
            [.., b':', b'/', b'/'] => Some(b'@'),
            _ => None,
        }
    }

    /// Reports `literal` if it is a secret, moves past it and returns true. A value that is already
    /// masked counts as a secret but is not reported again.
    fn report_if_secret(&mut self, literal: &Literal) -> bool {
        if !literal.is_mask(self.text) {
            let Some(kind) = self.judge(literal) else { return false };
            self.found.push(SecretSpan { span: literal.span.clone(), kind });
        }
        self.at = literal.end;
        // A list may hold any number of secrets, but only one name may read all of it.
        if literal.span.end > self.progress.last_secret.end {
            self.progress.last_secret = literal.span.clone();
            self.steps = 0;
        }
        true
    }

    /// Returns the kind of secret that `literal` is as the value of this name, or None if it is not
    /// one. In what may be prose, a value needs a digit and is at most doubtful.
    fn judge(&self, literal: &Literal) -> Option<SecretKind> {
        let kind =
            values::judge(self.text, literal, || *self.role.get_or_init(|| self.name.role()))?;
        // In "the token 3f9a1c7e5b2d", nothing but the order of the words links the two.
        let may_be_prose = self.operator.is_none() && literal.form == LiteralForm::Bare;
        if !may_be_prose || !self.name.is_plain_word() {
            return Some(kind);
        }
        self.text[literal.span.clone()]
            .iter()
            .any(u8::is_ascii_digit)
            .then_some(SecretKind::Doubtful)
    }

    /// Reads an identifier or a keyword. Returns None if it ends the statement: it is another name
    /// that gets its own value, or the words so far read as prose.
    fn read_word(&mut self) -> Option<SyntaxPart> {
        let start = self.at;
        self.at = run_end(self.text, start + 1, is_in_name);
        let word = &self.text[start..self.at];
        if self.operator.is_none() && is_one_of(word, LINKING_WORDS) {
            return Some(SyntaxPart::Assignment);
        }

        let next = run_end(self.text, self.at, is_blank);
        let gets_value = match self.text[next..] {
            [b':', b':', ..] | [b'=', b'=', ..] => false,
            [b'=', ..] => !self.may_be_type || self.operator.is_none() && next == self.at,
            [b':', ..] => !self.has_condition,
            _ => false,
        };
        if gets_value {
            return is_one_of(word, VALUE_LABELS).then_some(SyntaxPart::Operand);
        }

        // A letter or two before a quote, as in `b"…"`, belongs to the string.
        if word.len() <= 2 && is_quote(byte_at(self.text, self.at)) {
            return Some(SyntaxPart::Connector);
        }
        self.operands += 1;
        let is_prose = self.operator.is_none() && self.operands > 2;
        let is_or = word == b"or";
        (!is_prose).then_some(if is_or { SyntaxPart::Connector } else { SyntaxPart::Operand })
    }

    /// Reads an operator or a bracket, and updates what is known of the statement. Returns None for
    /// punctuation that ends the statement.
    fn read_punctuation(&mut self) -> Option<SyntaxPart> {
        let rest = &self.text[self.at..];
        let follows_name = matches!(self.last, SyntaxPart::Name | SyntaxPart::QuotedName);
        let is_default = self.closer() == Some(b'}');
        let (length, part) = match rest {
            [b':', b':', ..] => (2, SyntaxPart::Connector),
            [b':', b'-', ..] if is_default => (2, SyntaxPart::Assignment),
            [b'=' | b'!', b'=', b'=', ..] => (3, SyntaxPart::Assignment),
            [b':' | b'=' | b'!' | b'?' | b'+', b'=', ..] | [b'=', b'>', ..] => {
                (2, SyntaxPart::Assignment)
            }
            [b'=' | b':', ..] => (1, SyntaxPart::Assignment),
            [b'<', b'-', b' ', ..] => (2, SyntaxPart::Assignment),
            [b'>', ..] if follows_name => (1, SyntaxPart::Assignment),
            _ if rest.starts_with(b"<![CDATA[") => (9, SyntaxPart::Assignment),
            [b'<', b'<', ..] => (heredoc_length(rest), SyntaxPart::Connector),
            [b'<', b'/', ..] | [b'&', b'&', ..] => return None,
            _ if starts_with(rest, MASK) => return None,
            // Rust's lifetimes start with a quote that nothing closes.
            [b'&', b'\'', ..] => (2, SyntaxPart::Connector),
            // A tag or an anchor of YAML stands before the value.
            [b'!', b'!', ..] | [b'&', b'a'..=b'z', ..] if self.last == SyntaxPart::Assignment => {
                (run_end(rest, 2, is_in_name), SyntaxPart::Assignment)
            }
            // This ends a bold label in Markdown, as in `**Password:** value`.
            [b'*', b'*', b' ', ..] => (2, SyntaxPart::Assignment),
            [b'#', b'"', ..] => (1, SyntaxPart::Connector),
            [b'|' | b'>', b'-', ..] => (2, SyntaxPart::Connector),
            [b'|' | b'?' | b'&' | b'+' | b'*' | b'@' | b'<' | b'>', ..] => {
                (1, SyntaxPart::Connector)
            }
            [b'{', b' ', b'g', b'e', b't', b';', ..] => {
                (accessors_length(rest)?, SyntaxPart::Operand)
            }
            [b'(' | b'[' | b'{', ..] => {
                self.depth += 1;
                (1, SyntaxPart::Connector)
            }
            [b')' | b']', ..] => {
                self.depth -= 1;
                (1, SyntaxPart::Operand)
            }
            [b',', ..] if self.depth > 0 || self.last == SyntaxPart::QuotedName => {
                (1, SyntaxPart::Connector)
            }
            _ => return None,
        };

        if part == SyntaxPart::Assignment && self.last != SyntaxPart::Assignment {
            self.operator = Some(rest[0]);
            self.is_comparison = matches!(rest, [b'=' | b'!', b'=', ..]);
        }
        self.is_list |=
            rest[0] == b'[' && self.last == SyntaxPart::Assignment && self.operator == Some(b':');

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

/// Returns the offset of the `>` in `<password kind="plain">`. Returns None unless `name` opens an
/// XML element that is not self-closing.
fn attributes_end(text: &[u8], name: &CuedName) -> Option<usize> {
    if byte_before(text, name.span.start) != b'<' {
        return None;
    }
    let end = run_end(text, name.span.end, |byte| !matches!(byte, b'<' | b'>' | b'\n'));
    (byte_at(text, end) == b'>' && text[end - 1] != b'/').then_some(end)
}

/// Returns the length of the `{ get; set; }` of a C# property at the start of `rest`, or None if
/// something else is in the braces.
fn accessors_length(rest: &[u8]) -> Option<usize> {
    let end = run_end(rest, 1, |byte| byte.is_ascii_lowercase() || matches!(byte, b' ' | b';'));
    (byte_at(rest, end) == b'}').then_some(end + 1)
}

/// Returns the length of a heredoc opener such as `<<-EOF` at the start of `rest`. If more follows
/// on the line, only the `<<` is counted.
fn heredoc_length(rest: &[u8]) -> usize {
    let is_inside =
        |byte: u8| byte.is_ascii_uppercase() || is_quote(byte) || b"-~_".contains(&byte);
    let end = run_end(rest, 2, is_inside);
    if is_line_end(byte_at(rest, end)) { end } else { 2 }
}
