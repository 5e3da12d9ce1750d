//! The lists of findings in a summary.

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult, Standing};

use super::Threads;
use crate::comments::inert::inline;
use crate::comments::state::Fixed;
use crate::comments::thread::{self, Outcome};
use crate::comments::{bullets, folded};
use crate::text::count;
use crate::text::markdown::span;
use crate::wording::finding::place;

/// For the headings, and for the line that says what was left out.
const FRAME_BYTES: usize = 500;

/// Takes items for as long as the summary has room.
struct Room {
    bytes: usize,
    left_out: usize,
}

impl Room {
    fn new(bytes: usize) -> Self {
        Self { bytes: bytes.saturating_sub(FRAME_BYTES), left_out: 0 }
    }

    /// None for a list with no items.
    fn list(&mut self, items: impl IntoIterator<Item = String>) -> Option<String> {
        let mut taken = Vec::new();
        for item in items {
            match self.bytes.checked_sub(item.len() + 1) {
                Some(left) => {
                    self.bytes = left;
                    taken.push(item);
                }
                None => self.left_out += 1,
            }
        }
        (!taken.is_empty()).then(|| taken.join("\n"))
    }

    fn note(self) -> Option<String> {
        let Self { left_out, .. } = self;
        (left_out > 0)
            .then(|| format!("{left_out} more did not fit here. The job's log has them all."))
    }
}

pub fn of_review(
    review: &ReviewResult,
    fixed: &[Fixed],
    threads: &Threads,
    room: usize,
) -> Vec<String> {
    let mut room = Room::new(room);
    let open = |is_one: fn(&ReviewFinding) -> bool| {
        let mut findings =
            Vec::from_iter(review.findings.iter().filter(|it| it.stands() && is_one(it)));
        // A later review no longer knows the reviewers' ranks, and must not shuffle the list.
        findings.sort_by_key(|it| (it.severity, &it.file, it.line, &it.id));
        Vec::from_iter(findings.into_iter().map(|it| open_item(it, threads)))
    };
    let mut blocks = Vec::new();
    for (heading, items) in
        [("Blocking", open(|it| it.blocks)), ("Worth a look", open(|it| it.lead && !it.blocks))]
    {
        blocks.extend(room.list(items).map(|list| format!("### {heading}\n\n{list}")));
    }

    let ended = review.findings.iter().chain(&review.basis.ended).filter(|it| !it.stands());
    // A finding that the examination refuted at once was never the author's concern.
    let (seen, unseen): (Vec<_>, Vec<_>) =
        ended.partition(|it| threads.contains_key(&it.id) || it.standing == Standing::Dismissed);
    let closed = |finding: &&ReviewFinding| {
        let outcome = Outcome::of(finding, "").unwrap_or(Outcome::Withdrawn);
        closed_item(&finding.id, &finding.title, &outcome, threads)
    };
    let fixed = fixed.iter().map(|Fixed { id, title, commit }| {
        closed_item(id, title, &Outcome::Fixed(commit.clone()), threads)
    });
    let list = room.list(fixed.chain(seen.iter().map(closed)));
    blocks.extend(list.map(|list| format!("### Closed\n\n{list}")));

    let mut others = open(|it| !it.lead && !it.blocks);
    others.extend(unseen.iter().map(closed));
    let title = count(others.len(), "other finding");
    blocks.extend(room.list(others).map(|list| folded(&title, &list)));
    blocks.extend(room.note());
    blocks
}

pub fn still_open(blockers: &[ReviewFinding], threads: &Threads, room: usize) -> Vec<String> {
    let mut room = Room::new(room);
    let list = room.list(blockers.iter().filter(|it| it.stands()).map(|it| headline(it, threads)));
    let section = list.map(|list| format!("### Still open from the last review\n\n{list}"));
    section.into_iter().chain(room.note()).collect()
}

/// A finding that has no thread is given in full.
fn open_item(finding: &ReviewFinding, threads: &Threads) -> String {
    let headline = headline(finding, threads);
    if threads.contains_key(&finding.id) {
        return headline;
    }
    let id = &finding.id;
    let how = format!(
        "{}\n\nTo object or ask, comment `brainstorm reply {id} TEXT`. To accept it as it is, \
         comment `brainstorm dismiss {id} REASON`.",
        bullets(thread::provenance(finding))
    );
    let mut blocks = thread::explanation(finding);
    blocks.extend(thread::fix_as_diff(finding));
    blocks.push(folded("Who found it, and how to answer", &how));
    let indented = blocks.join("\n\n").replace('\n', "\n  ");
    format!("{headline}\n\n  {indented}\n")
}

fn headline(finding: &ReviewFinding, threads: &Threads) -> String {
    let place = Some(place(finding)).filter(|it| !it.is_empty());
    let place = place.map(|it| format!(", at {}", inline(&span(&it)))).unwrap_or_default();
    format!(
        "- **{}:** {}{place}{}",
        finding.severity,
        inline(&finding.title),
        link(&finding.id, threads)
    )
}

fn closed_item(id: &str, title: &str, outcome: &Outcome, threads: &Threads) -> String {
    format!("- \"{}\". {}{}", inline(title), outcome.sentence(), link(id, threads))
}

fn link(id: &str, threads: &Threads) -> String {
    let url = threads.get(id).filter(|url| !url.is_empty());
    url.map(|url| format!(" ([thread]({url}))")).unwrap_or_default()
}
