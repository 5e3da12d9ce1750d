//! Takes a diff apart into its old and its new side, so that the rules see each as a file has it:
//! without marks, and without the other side's lines between a name and its value.

use memchr::memmem;

use super::Found;

/// The lines of a diff that one side has, and all that lies outside its hunks.
#[derive(Default)]
pub struct Side {
    pub text: Vec<u8>,
    /// For each hunk, where its heading starts in `text`. Git copies that from a line above it.
    pub headings: Vec<usize>,
    /// For each line, where it starts in `text` and where in the diff.
    starts: Vec<(usize, usize)>,
}

/// None if `diff` has no hunk.
pub fn split(diff: &[u8]) -> Option<[Side; 2]> {
    let may_be_header = memmem::find_iter(diff, "\n@@").map(|at| at + 1);
    let first_hunk = [0].into_iter().chain(may_be_header).find(|at| is_header(&diff[*at..]))?;
    let mut old = Side::default();
    let mut new = Side::default();
    let mut start = 0;
    while start < diff.len() {
        let end = memchr::memchr(b'\n', &diff[start..]).map_or(diff.len(), |at| start + at + 1);
        let line = &diff[start..end];
        match line[0] {
            b'-' if start > first_hunk => old.push(&line[1..], start + 1),
            b'+' if start > first_hunk => new.push(&line[1..], start + 1),
            mark => {
                let skipped = usize::from(mark == b' ' && start > first_hunk);
                for side in [&mut old, &mut new] {
                    if is_header(line) {
                        side.headings.push(side.text.len() + heading_start(line));
                    }
                    side.push(&line[skipped..], start + skipped);
                }
            }
        }
        start = end;
    }
    Some([old, new])
}

fn is_header(line: &[u8]) -> bool {
    matches!(line, [b'@', b'@', b' ' | b'\r' | b'\n', ..])
}

fn heading_start(header: &[u8]) -> usize {
    memmem::find(header, b" @@").map_or(2, |at| at + 3)
}

impl Side {
    fn push(&mut self, line: &[u8], start_in_diff: usize) {
        self.starts.push((self.text.len(), start_in_diff));
        self.text.extend_from_slice(line);
    }

    /// Moves what was found in this side's text, in order, to its place in the diff.
    pub fn placed_in_diff(&self, mut found: Vec<Found>) -> Vec<Found> {
        let mut line = 0;
        for Found { span, .. } in &mut found {
            while self.starts.get(line + 1).is_some_and(|(next, _)| *next <= span.start) {
                line += 1;
            }
            let (in_side, in_diff) = self.starts[line];
            let shift = in_diff - in_side;
            *span = span.start + shift..span.end + shift;
        }
        found
    }
}
