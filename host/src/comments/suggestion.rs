//! Renders a finding's fix as a suggestion block, which the forge offers to commit.
//!
//! The forge replaces the one commented line with the block's text. So a fix is offered only if
//! that gives exactly the same file as applying its edit.

use brainstorm_core::flow::review::ReviewFinding;
use brainstorm_core::parse::finding::Edit;

use super::inert;

/// What is needed to offer fixes as suggestions on one commit.
pub struct Suggestions<'a> {
    /// The tag of the code fence. None on a forge that has no suggestions.
    pub tag: Option<&'a str>,
    /// Reads a file of the reviewed commit.
    pub read_file: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

impl Suggestions<'_> {
    /// Returns the suggestion block for `finding`. None unless its fix is one edit that changes
    /// only the commented line, and whose text a code block can show exactly.
    pub(super) fn block(&self, finding: &ReviewFinding) -> Option<String> {
        let tag = self.tag?;
        let [edit] = &finding.fix[..] else { return None };
        let position = finding.position.as_ref().filter(|position| !position.removed)?;
        if finding.file.as_ref() != Some(&edit.file) {
            return None;
        }

        let code = replacement(edit, position.new_line, &(self.read_file)(&edit.file)?)?;
        // A forge reads a block with one blank line as one that deletes the line.
        let is_plain = code != "\n" && !code.contains("```") && inert::is_exact_in_a_block(&code);
        is_plain.then(|| format!("```{tag}\n{code}```"))
    }
}

/// Returns the lines that `edit` puts in place of line `number` of `file`. None if the edit changes
/// any other line, or if the file's bytes are not what the edit quotes.
fn replacement(edit: &Edit, number: u32, file: &[u8]) -> Option<String> {
    let old = Vec::from_iter(edit.old.lines());
    let new = Vec::from_iter(edit.new.lines());

    // The edit may quote lines above and below the commented one, which must stay the same.
    let above = usize::try_from(number.checked_sub(edit.line)?).ok()?;
    let below = old.len().checked_sub(above + 1)?;
    let middle = new.strip_prefix(&old[..above])?.strip_suffix(&old[old.len() - below..])?;

    // A line with a carriage return, a byte order mark or a byte that is no UTF-8 differs here. The
    // forge would write it back without those.
    let in_file = file.split(|byte| *byte == b'\n').skip(edit.line.checked_sub(1)? as usize);
    let is_as_quoted = in_file.take(old.len()).eq(old.iter().map(|line| line.as_bytes()));
    is_as_quoted.then(|| middle.iter().flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use brainstorm_core::flow::review::Position;

    use super::*;

    const FILE: &str = "a\n\tb \nc\n";

    /// Returns the code that is suggested for a finding on line 2 of `file`, with the edits in
    /// `fix`.
    fn offered(file: &str, fix: &[(&str, u32, &str, &str)]) -> Option<String> {
        let edit = |&(file, line, old, new): &(&str, u32, &str, &str)| Edit {
            file: file.into(),
            line,
            old: old.into(),
            new: new.into(),
            spot: None,
        };
        let finding = ReviewFinding {
            file: Some("f".into()),
            position: Some(Position {
                old_file: None,
                old_line: None,
                new_line: 2,
                removed: false,
            }),
            suggestion: "```\nguess\n```".into(),
            fix: fix.iter().map(edit).collect(),
            ..ReviewFinding::default()
        };
        let block =
            Suggestions { tag: Some("s"), read_file: &|_| Some(file.into()) }.block(&finding)?;
        Some(block.strip_prefix("```s\n")?.strip_suffix("```")?.to_owned())
    }

    #[test]
    fn a_fix_is_offered_only_if_committing_it_gives_the_file_that_was_meant() {
        let own = |new| ("f", 2, "\tb \n", new);
        for (file, fix, expected) in [
            (FILE, &[own("\tx \n")][..], Some("\tx \n")),
            (FILE, &[own("\t@cache\n\n\tb \n\n")], Some("\t@cache\n\n\tb \n\n")),
            (FILE, &[own("")], Some("")),
            (FILE, &[("f", 1, FILE, "a\nx\ny\nc\n")], Some("x\ny\n")),
            (FILE, &[], None),
            (FILE, &[own("\n")], None),
            (FILE, &[own("```\n")], None),
            (FILE, &[own("/merge\n")], None),
            (FILE, &[("f", 2, "\tb \nc\n", "x\n")], None),
            (FILE, &[("f", 3, "c\n", "x\n")], None),
            (FILE, &[("g", 2, "\tb \n", "x\n")], None),
            (FILE, &[own("x\n"), ("f", 3, "c\n", "y\n")], None),
            ("a\r\n\tb \r\nc\r\n", &[own("x\n")], None),
            ("a\nmoved\n", &[own("x\n")], None),
        ] {
            assert_eq!(offered(file, fix).as_deref(), expected, "{fix:?} in {file:?}");
        }
    }
}
