//! Renders the lists of findings in a summary comment, within the room that is left for them.

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult, Standing};

use super::ThreadUrls;
use crate::comments::inert::inline;
use crate::comments::state::FixedFinding;
use crate::comments::thread::{self, ThreadOutcome};
use crate::comments::{bullets, folded};
use crate::text::count;
use crate::text::markdown::code_span;
use crate::wording::finding::place;

/// The bytes that are set aside for the headings, and for the line that says what was left out.
const FRAME_BYTES: usize = 500;

/// The room that the summary has left for items, and how many items did not fit.
struct Room {
    bytes: usize,
    left_out: usize,
}

impl Room {
    fn new(bytes: usize) -> Self {
        Self { bytes: bytes.saturating_sub(FRAME_BYTES), left_out: 0 }
    }

    /// Joins the `items` that still fit into a list, and counts the others as left out. None if
    /// there is no item to show.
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

    /// Returns a sentence on how many items were left out. None if all of them fit.
    fn note(self) -> Option<String> {
        let Self { left_out, .. } = self;
        (left_out > 0)
            .then(|| format!("{left_out} more did not fit here. The job's log has them all."))
    }
}

/// Returns the sections that list the findings of `review` within `room` bytes: those that block,
/// those worth a look, the closed ones, and a collapsed list of the rest.
pub fn sections(
    review: &ReviewResult,
    fixed: &[FixedFinding],
    threads: &ThreadUrls,
    room: usize,
) -> Vec<String> {
    let mut room = Room::new(room);
    let open = |is_wanted: fn(&ReviewFinding) -> bool| {
        let mut findings = Vec::from_iter(
            review.findings.iter().filter(|finding| finding.stands() && is_wanted(finding)),
        );
        // A later review no longer knows the reviewers' ranks, and must not shuffle the list.
        findings
            .sort_by_key(|finding| (finding.severity, &finding.file, finding.line, &finding.id));
        Vec::from_iter(findings.into_iter().map(|finding| open_item(finding, threads)))
    };

    let mut blocks = Vec::new();
    if let Some(list) = room.list(open(|finding| finding.blocks)) {
        blocks.push(format!("### Blocking\n\n{list}"));
    }
    if let Some(list) = room.list(open(|finding| finding.lead && !finding.blocks)) {
        blocks.push(format!("### Worth a look\n\n{list}"));
    }

    let ended =
        review.findings.iter().chain(&review.basis.ended).filter(|finding| !finding.stands());
    // A finding that the examination refuted at once never concerned the author, so it is not
    // listed as closed.
    let (seen, unseen): (Vec<_>, Vec<_>) = ended.partition(|finding| {
        threads.contains_key(&finding.id) || finding.standing == Standing::Dismissed
    });
    let closed = |finding: &&ReviewFinding| {
        let outcome = ThreadOutcome::for_finding(finding, "").unwrap_or(ThreadOutcome::Withdrawn);
        closed_item(&finding.id, &finding.title, &outcome, threads)
    };
    let fixed = fixed.iter().map(|FixedFinding { id, title, commit }| {
        closed_item(id, title, &ThreadOutcome::Fixed(commit.clone()), threads)
    });
    if let Some(list) = room.list(fixed.chain(seen.iter().map(closed))) {
        blocks.push(format!("### Closed\n\n{list}"));
    }

    let mut others = open(|finding| !finding.lead && !finding.blocks);
    others.extend(unseen.iter().map(closed));
    let title = count(others.len(), "other finding");
    if let Some(list) = room.list(others) {
        blocks.push(folded(&title, &list));
    }
    blocks.extend(room.note());
    blocks
}

/// Returns the section that lists the last review's open blockers within `room` bytes, for a
/// summary that has no new verdict. It is empty if there are none.
pub fn still_open(blockers: &[ReviewFinding], threads: &ThreadUrls, room: usize) -> Vec<String> {
    let mut room = Room::new(room);
    let list = room.list(
        blockers
            .iter()
            .filter(|finding| finding.stands())
            .map(|finding| headline(finding, threads)),
    );
    let section = list.map(|list| format!("### Still open from the last review\n\n{list}"));
    section.into_iter().chain(room.note()).collect()
}

/// Returns the list item for an open finding. With a thread it is only a headline, and without one
/// the finding is given in full.
fn open_item(finding: &ReviewFinding, threads: &ThreadUrls) -> String {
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

/// Returns a list item with a finding's severity, title and place, and a link to its thread.
fn headline(finding: &ReviewFinding, threads: &ThreadUrls) -> String {
    let mut place = place(finding);
    if !place.is_empty() {
        place = format!(", at {}", inline(&code_span(&place)));
    }
    format!(
        "- **{}:** {}{place}{}",
        finding.severity,
        inline(&finding.title),
        link(&finding.id, threads)
    )
}

/// Returns the list item for a finding that has ended: its title, how it ended, and a link.
fn closed_item(id: &str, title: &str, outcome: &ThreadOutcome, threads: &ThreadUrls) -> String {
    format!("- \"{}\". {}{}", inline(title), outcome.sentence(), link(id, threads))
}

/// Returns a link to the thread of the finding `id`, or nothing if its URL is not known.
fn link(id: &str, threads: &ThreadUrls) -> String {
    let url = threads.get(id).filter(|url| !url.is_empty());
    url.map(|url| format!(" ([thread]({url}))")).unwrap_or_default()
}
