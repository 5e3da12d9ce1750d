//! Renders the summary comment, which says how the newest commit stands and what to do next. It
//! also carries the hidden lines that the next job reads.

mod findings;
mod method;

use std::collections::HashMap;

use brainstorm_core::flow::review::{Obstacle, ReviewFinding, ReviewResult, Verdict};

pub use self::method::{caveats, method};
use super::inert::inline;
use super::marker::{Marker, PullRequestRevision, ReviewStage};
use super::state::{ActivityRecord, PullRequestState, Signer};
use super::{blockers, bullets, folded, short_commit};
use crate::results::steps_to_accept;
use crate::text::{count, shorten};
use crate::wording::fates;
use crate::wording::finding::remark_lead;

/// The limit on a whole summary. GitHub takes 65,536 characters.
const SUMMARY_BYTES: usize = 64_000;
/// The limit on the hidden records of blockers.
const BLOCKERS_BYTES: usize = 16_000;
/// The least room that the hidden lines leave for the visible text.
const VISIBLE_BYTES: usize = 16_000;
const LONGEST_NOTE: usize = 600;
const MOST_NOTES: usize = 10;
const RUN_AGAIN: &str = "comment `brainstorm review`, or run the job again";

/// The URL of each finding's thread, by the finding's id. A URL is empty if the forge gives none.
pub type ThreadUrls = HashMap<String, String>;

/// The hidden data that a summary hands on to the next job.
#[derive(Clone, Default)]
pub struct Handover {
    /// The signed state. None if there is no secret, or the state is too large.
    pub state_line: Option<String>,
    pub blockers: Vec<ReviewFinding>,
}

/// What a summary says when there is no verdict of the panel.
#[derive(Clone)]
pub enum Notice {
    Reviewing,
    /// The change has no paths, and that is allowed.
    Empty,
    /// There was no review. The text gives the reason, and what to do about it.
    NotReviewed(String),
    /// The commit's own job has not begun. The text gives the reason, and what to do about it.
    Waiting(String),
}

impl Handover {
    /// Collects the blockers of `review`, and signs it with `record` in the room that they leave.
    /// `signer` is None if the job has no secret.
    pub fn new(review: &ReviewResult, record: &ActivityRecord, signer: Option<&Signer>) -> Self {
        let kept = review.findings.iter().filter(|finding| blockers::needs_record(finding));
        let mut handover = Self { state_line: None, blockers: kept.cloned().collect() };
        let room = SUMMARY_BYTES - VISIBLE_BYTES - handover.lines(&ThreadUrls::new()).len();
        let state =
            PullRequestState { earlier: review.clone().into_earlier(), record: record.clone() };
        handover.state_line = signer.and_then(|signer| signer.seal(state, room));
        handover
    }

    /// Returns the hidden lines: the blockers' records, and then the state. Blockers without a
    /// thread come first in case not all fit, since a thread holds its own blocker's record too.
    fn lines(&self, threads: &ThreadUrls) -> String {
        let mut kept = Vec::from_iter(&self.blockers);
        kept.sort_by_key(|finding| threads.contains_key(&finding.id));
        let mut lines = blockers::lines(&kept, BLOCKERS_BYTES);
        lines.extend(self.state_line.clone());
        lines.join("\n")
    }
}

impl Notice {
    pub fn stage(&self) -> ReviewStage {
        match self {
            Self::Reviewing => ReviewStage::Reviewing,
            Self::Empty => ReviewStage::Approved,
            Self::NotReviewed(_) => ReviewStage::NotReviewed,
            Self::Waiting(_) => ReviewStage::Waiting,
        }
    }

    /// Returns the description for the commit status.
    pub fn status_description(&self) -> String {
        match self {
            Self::Reviewing => "Being reviewed".into(),
            Self::Empty => "Nothing to review".into(),
            Self::NotReviewed(why) | Self::Waiting(why) => format!("Not reviewed. {why}"),
        }
    }

    /// Renders the summary comment for this notice. It lists the blockers that are still open, and
    /// carries `handover` on unchanged.
    pub fn summary(
        &self,
        revision: PullRequestRevision,
        handover: &Handover,
        threads: &ThreadUrls,
    ) -> String {
        let commit = short_commit(revision.head);
        let (label, text) = match self {
            Self::Reviewing => (
                "being reviewed",
                format!("The panel is reading {commit}. Its verdict will appear here."),
            ),
            Self::Empty => ("nothing to review", format!("As of {commit}, this changes no file.")),
            Self::NotReviewed(why) | Self::Waiting(why) => {
                ("not reviewed", format!("There is no verdict on {commit}. {}", inline(why)))
            }
        };
        let opening = vec![heading(revision, self.stage(), label), text];
        assemble(opening, Vec::new(), handover.lines(threads), |room| {
            findings::still_open(&handover.blockers, threads, room)
        })
    }
}

/// Returns the stage that a review with this verdict has reached.
pub fn stage(verdict: Verdict) -> ReviewStage {
    match verdict {
        Verdict::Approve | Verdict::ApproveWithWarnings => ReviewStage::Approved,
        Verdict::NeedsChanges => ReviewStage::NeedsChanges,
        Verdict::Inconclusive => ReviewStage::Inconclusive,
    }
}

/// Returns a verdict in the words of a summary's heading.
pub(super) fn label(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Approve => "approved",
        Verdict::ApproveWithWarnings => "approved with warnings",
        Verdict::NeedsChanges => "needs changes",
        Verdict::Inconclusive => "not reviewed in full (inconclusive)",
    }
}

/// Returns the description for the commit status of a finished review.
pub fn status_description(review: &ReviewResult) -> String {
    match review.verdict {
        Verdict::Approve => "Approved".into(),
        Verdict::ApproveWithWarnings => "Approved with warnings".into(),
        Verdict::NeedsChanges => {
            format!("Needs changes: {}", count(blocking_count(review), "blocking finding"))
        }
        Verdict::Inconclusive => format!("Not reviewed in full. {}", review.reason),
    }
}

fn blocking_count(review: &ReviewResult) -> usize {
    review.findings.iter().filter(|finding| finding.blocks).count()
}

/// Renders the summary comment of a finished review: the verdict, what to do, the notes, the
/// findings and how it was reviewed. `notes` are about this job's problems with the forge.
pub fn render(
    revision: PullRequestRevision,
    review: &ReviewResult,
    record: &ActivityRecord,
    handover: &Handover,
    threads: &ThreadUrls,
    notes: &[String],
) -> String {
    let mut opening = vec![heading(revision, stage(review.verdict), label(review.verdict))];
    opening.push(what_to_do(review, short_commit(revision.head)));

    let coverage = &review.coverage;
    let is_all_read = coverage.files_by_fate.read.len() == coverage.files_by_fate.total();
    let headline = fates::headline(coverage);
    let mut shown = [&record.caveats[..], notes].concat();
    if !is_all_read && let Some(headline) = &headline {
        shown.push(headline.clone());
    }
    for remark in &review.remarks {
        shown.push(format!("{} {}", remark_lead(remark), remark.text));
    }
    for note in limit_notes(shown) {
        opening.push(format!("**Note:** {}", inline(&note)));
    }

    opening.extend(steps_to_accept(review).iter().map(|step| inline(step)));

    let mut method = limit_notes(record.method.clone());
    method.extend(headline);
    let files = fates::list(coverage, |detail| inline(&shorten(detail, LONGEST_NOTE)));
    let closing = vec![folded("How it was reviewed", &format!("{}\n{files}", bullets(method)))];
    assemble(opening, closing, handover.lines(threads), |room| {
        findings::sections(review, &record.fixed, threads, room)
    })
}

/// Returns a summary's first lines: its marker, the hidden line with its stage, and its heading.
fn heading(revision: PullRequestRevision, stage: ReviewStage, label: &str) -> String {
    format!("{}\n{}\n## brainstorm review: {label}", Marker::Summary.line(), revision.line(stage))
}

/// Returns the paragraph that tells the author what the verdict on `commit` means, and what to do
/// next.
fn what_to_do(review: &ReviewResult, commit: &str) -> String {
    match review.verdict {
        Verdict::Approve => format!("The panel found nothing to change in {commit}."),
        Verdict::ApproveWithWarnings if review.findings.iter().any(ReviewFinding::stands) => {
            format!("Nothing blocks {commit}. Have a look at the findings below before you merge.")
        }
        Verdict::ApproveWithWarnings => format!("Nothing blocks {commit}, and no finding is open."),
        Verdict::NeedsChanges => {
            let (what, them) = match blocking_count(review) {
                1 => ("1 finding blocks".to_owned(), "it"),
                several => (format!("{several} findings block"), "them"),
            };
            format!(
                "{what} {commit}. **Fix {them} and push.** If a finding is wrong, say why in its \
                 thread, and the panel will look again. To accept one as it is, reply \
                 `brainstorm dismiss REASON`. Replies count from people with write access."
            )
        }
        Verdict::Inconclusive => {
            let steps = review.obstacles.iter().map(|obstacle| advice_for(*obstacle));
            let steps = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(steps)).join(" ");
            format!("There is no verdict on {commit}. {} **{steps}**", inline(&review.reason))
        }
    }
}

/// Returns a sentence on how to clear one obstacle to approval.
fn advice_for(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::Unfinished | Obstacle::Outdated | Obstacle::UngradedFinding => {
            format!("To try again, {RUN_AGAIN}.")
        }
        Obstacle::CostCap => format!("Raise the job's cost cap, and then {RUN_AGAIN}."),
        Obstacle::TooFewModels | Obstacle::MissingVotes => {
            format!("The job's log says why a reviewer failed. Once that is fixed, {RUN_AGAIN}.")
        }
        Obstacle::UnplacedFinding => {
            "Fix or dismiss the finding that could not be matched to a line.".into()
        }
        Obstacle::OpenRemark => format!("Read the reviewer's remark below, and then {RUN_AGAIN}."),
        Obstacle::UnreadFile => {
            "Someone with write access can accept an unread file, with a comment.".into()
        }
    }
}

/// Returns the first few notes, each cut to a limit. A last note says how many were left out.
fn limit_notes(notes: Vec<String>) -> Vec<String> {
    let mut shown = Vec::new();
    for note in notes.iter().take(MOST_NOTES) {
        shown.push(shorten(note, LONGEST_NOTE).into_owned());
    }
    if notes.len() > MOST_NOTES {
        shown.push(format!("The job's log has {} more.", count(notes.len() - MOST_NOTES, "note")));
    }
    shown
}

/// Joins the blocks of a summary within its size limit. The `hidden` lines are kept whole. Of the
/// room that is left, `opening` gets at most half and `closing` a quarter. `middle` is called with
/// the number of bytes that remain.
fn assemble(
    opening: Vec<String>,
    closing: Vec<String>,
    hidden: String,
    middle: impl FnOnce(usize) -> Vec<String>,
) -> String {
    let room = SUMMARY_BYTES.saturating_sub(hidden.len());
    let opening = blocks_within(opening, room / 2);
    let closing = blocks_within(closing, room / 4);
    let used: usize = opening.iter().chain(&closing).map(|block| block.len() + 2).sum();
    let middle = middle(room.saturating_sub(used));
    [opening, middle, closing, vec![hidden]].concat().join("\n\n").trim_end().to_owned()
}

/// Returns the first of `blocks` that fit in `room` bytes, with a blank line after each. If any is
/// left out, a last block says so.
fn blocks_within(blocks: Vec<String>, mut room: usize) -> Vec<String> {
    let mut fitting = Vec::new();
    for block in blocks {
        let bytes = block.len() + 2;
        if bytes > room {
            fitting.push("More did not fit here. The job's log has it.".into());
            break;
        }
        room -= bytes;
        fitting.push(block);
    }
    fitting
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_number_of_notes_crowds_out_the_findings_or_passes_the_limit() {
        let many = vec!["n".repeat(3000); 100];
        let hidden = "h".repeat(SUMMARY_BYTES - VISIBLE_BYTES);
        let summary = assemble(many.clone(), many, hidden, |room| vec!["f".repeat(room)]);
        assert!(summary.len() < 65_536 && summary.matches('f').count() > 3000);
    }
}
