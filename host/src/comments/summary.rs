//! The one comment that says where the newest commit stands, and what to do next.

mod findings;
mod method;

use std::collections::HashMap;

use brainstorm_core::flow::review::{Obstacle, ReviewFinding, ReviewResult, Verdict};

pub use self::method::{caveats, method};
use super::inert::inline;
use super::marker::{Marker, Revision, Stage};
use super::state::{Record, Signer, State};
use super::{blockers, bullets, folded, short_commit};
use crate::results::steps_to_accept;
use crate::text::{count, shorten};
use crate::wording::fates;
use crate::wording::finding::remark_lead;

/// GitHub takes 65,536 characters.
const SUMMARY_BYTES: usize = 64_000;
const BLOCKERS_BYTES: usize = 16_000;
/// What the hidden lines leave for people to read, at the least.
const VISIBLE_BYTES: usize = 16_000;
const LONGEST_NOTE: usize = 600;
const MOST_NOTES: usize = 10;
const RUN_AGAIN: &str = "comment `brainstorm review`, or run the job again";

/// The address of each finding's thread, by the finding's id. It is empty where the forge gives none.
pub type Threads = HashMap<String, String>;

/// What a summary hands on to the next run.
#[derive(Clone, Default)]
pub struct Handover {
    pub state_line: Option<String>,
    pub blockers: Vec<ReviewFinding>,
}

/// A summary without a verdict of the panel.
#[derive(Clone)]
pub enum Notice {
    Reviewing,
    /// The change has no paths, and that is allowed.
    Empty,
    /// It holds the reason, and what to do about it.
    NotReviewed(String),
    /// The commit's own job has not begun. It holds the same as [`Self::NotReviewed`].
    Waiting(String),
}

impl Handover {
    /// `signer` is None where the job has no secret.
    pub fn of(review: &ReviewResult, record: &Record, signer: Option<&Signer>) -> Self {
        let kept = review.findings.iter().filter(|it| blockers::is_kept(it));
        let mut handover = Self { state_line: None, blockers: kept.cloned().collect() };
        let room = SUMMARY_BYTES - VISIBLE_BYTES - handover.lines(&Threads::new()).len();
        let state = State { earlier: review.clone().into_earlier(), record: record.clone() };
        handover.state_line = signer.and_then(|signer| signer.seal(state, room));
        handover
    }

    /// A blocker that has a thread is recorded there too, so the others come first.
    fn lines(&self, threads: &Threads) -> String {
        let mut kept = Vec::from_iter(&self.blockers);
        kept.sort_by_key(|finding| threads.contains_key(&finding.id));
        let mut lines = blockers::lines(&kept, BLOCKERS_BYTES);
        lines.extend(self.state_line.clone());
        lines.join("\n")
    }
}

impl Notice {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Reviewing => Stage::Reviewing,
            Self::Empty => Stage::Approved,
            Self::NotReviewed(_) => Stage::NotReviewed,
            Self::Waiting(_) => Stage::Waiting,
        }
    }

    /// For the commit's status.
    pub fn in_a_line(&self) -> String {
        match self {
            Self::Reviewing => "Being reviewed".into(),
            Self::Empty => "Nothing to review".into(),
            Self::NotReviewed(why) | Self::Waiting(why) => format!("Not reviewed. {why}"),
        }
    }

    pub fn summary(&self, revision: Revision, handover: &Handover, threads: &Threads) -> String {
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

pub fn stage(verdict: Verdict) -> Stage {
    match verdict {
        Verdict::Approve | Verdict::ApproveWithWarnings => Stage::Approved,
        Verdict::NeedsChanges => Stage::NeedsChanges,
        Verdict::Inconclusive => Stage::Inconclusive,
    }
}

pub(super) fn label(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Approve => "approved",
        Verdict::ApproveWithWarnings => "approved with warnings",
        Verdict::NeedsChanges => "needs changes",
        Verdict::Inconclusive => "not reviewed in full (inconclusive)",
    }
}

/// For the commit's status.
pub fn in_a_line(review: &ReviewResult) -> String {
    match review.verdict {
        Verdict::Approve => "Approved".into(),
        Verdict::ApproveWithWarnings => "Approved with warnings".into(),
        Verdict::NeedsChanges => {
            format!("Needs changes: {}", count(blocking(review), "blocking finding"))
        }
        Verdict::Inconclusive => format!("Not reviewed in full. {}", review.reason),
    }
}

fn blocking(review: &ReviewResult) -> usize {
    review.findings.iter().filter(|it| it.blocks).count()
}

/// A summary with the panel's verdict. `notes` are about this run's dealings with the forge.
pub fn of_review(
    revision: Revision,
    review: &ReviewResult,
    record: &Record,
    handover: &Handover,
    threads: &Threads,
    notes: &[String],
) -> String {
    let mut opening = vec![heading(revision, stage(review.verdict), label(review.verdict))];
    opening.push(what_to_do(review, short_commit(revision.head)));

    let coverage = &review.coverage;
    let is_all_read = coverage.files_by_fate.read.len() == coverage.files_by_fate.total();
    let headline = fates::headline(coverage);
    let remarks = review.remarks.iter().map(|it| format!("{} {}", remark_lead(it), it.text));
    let unread = headline.clone().filter(|_| !is_all_read);
    let shown = record.caveats.iter().chain(notes).cloned().chain(unread).chain(remarks);
    opening
        .extend(at_most(shown.collect()).iter().map(|note| format!("**Note:** {}", inline(note))));

    opening.extend(steps_to_accept(review).iter().map(|step| inline(step)));

    let mut method = at_most(record.method.clone());
    method.extend(headline);
    let files = fates::list(coverage, |detail| inline(&shorten(detail, LONGEST_NOTE)));
    let closing = vec![folded("How it was reviewed", &format!("{}\n{files}", bullets(method)))];
    assemble(opening, closing, handover.lines(threads), |room| {
        findings::of_review(review, &record.fixed, threads, room)
    })
}

fn heading(revision: Revision, stage: Stage, label: &str) -> String {
    format!("{}\n{}\n## brainstorm review: {label}", Marker::Summary.line(), revision.line(stage))
}

fn what_to_do(review: &ReviewResult, commit: &str) -> String {
    match review.verdict {
        Verdict::Approve => format!("The panel found nothing to change in {commit}."),
        Verdict::ApproveWithWarnings if review.findings.iter().any(ReviewFinding::stands) => {
            format!("Nothing blocks {commit}. Have a look at the findings below before you merge.")
        }
        Verdict::ApproveWithWarnings => format!("Nothing blocks {commit}, and no finding is open."),
        Verdict::NeedsChanges => {
            let (what, them) = match blocking(review) {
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
            let steps = review.obstacles.iter().map(|obstacle| step_past(*obstacle));
            let steps = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(steps)).join(" ");
            format!("There is no verdict on {commit}. {} **{steps}**", inline(&review.reason))
        }
    }
}

fn step_past(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::Unfinished | Obstacle::Outdated | Obstacle::UngradedFinding => {
            format!("To try again, {RUN_AGAIN}.")
        }
        Obstacle::CostCap => format!("Raise the job's cost cap, and then {RUN_AGAIN}."),
        Obstacle::TooFewModels | Obstacle::MissingVotes => {
            format!("The job's log says why a reviewer failed. Once that is mended, {RUN_AGAIN}.")
        }
        Obstacle::UnplacedFinding => "Fix or dismiss the finding that has no place.".into(),
        Obstacle::OpenRemark => format!("Read the reviewer's remark below, and then {RUN_AGAIN}."),
        Obstacle::UnreadFile => {
            "Someone with write access can accept an unread file, with a comment.".into()
        }
    }
}

/// The first few notes, each within a size.
fn at_most(notes: Vec<String>) -> Vec<String> {
    let short = notes.iter().take(MOST_NOTES).map(|note| shorten(note, LONGEST_NOTE).into_owned());
    let more = notes.len().saturating_sub(MOST_NOTES);
    short
        .chain((more > 0).then(|| format!("The job's log has {} more.", count(more, "note"))))
        .collect()
}

/// `middle` gets the number of bytes that are left for it.
fn assemble(
    opening: Vec<String>,
    closing: Vec<String>,
    hidden: String,
    middle: impl FnOnce(usize) -> Vec<String>,
) -> String {
    let room = SUMMARY_BYTES.saturating_sub(hidden.len());
    let opening = within(opening, room / 2);
    let closing = within(closing, room / 4);
    let used: usize = opening.iter().chain(&closing).map(|block| block.len() + 2).sum();
    let middle = middle(room.saturating_sub(used));
    [opening, middle, closing, vec![hidden]].concat().join("\n\n").trim_end().to_owned()
}

/// The first of `blocks`, as far as they fit in `room` bytes.
fn within(mut blocks: Vec<String>, mut room: usize) -> Vec<String> {
    let fits =
        |block: &&String| room.checked_sub(block.len() + 2).inspect(|left| room = *left).is_some();
    let fitting = blocks.iter().take_while(fits).count();
    if fitting < blocks.len() {
        blocks.truncate(fitting);
        blocks.push("More did not fit here. The job's log has it.".into());
    }
    blocks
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
