//! The text of our comments, and what we read back from comments.

use std::collections::HashSet;

use brainstorm_core::flow::review::identity;
use brainstorm_core::flow::review::{Dismissal, Obstacle, ReviewFinding, ReviewResult, Verdict};
use brainstorm_core::look::squeezed;
use brainstorm_project::admit;

use super::Kind;
use super::inert::{self, LONGEST_TEXT, inline as inert};
use crate::report::finding::{anchor, fix_code, place, reasons, remark_lead, sections, standing};
use crate::report::{fates, subject};
use crate::text::markdown::unfenced;
use crate::text::{count, shorten};

const SUMMARY_MARK: &str = "<!-- brainstorm:summary -->";
const FINDING_MARK: &str = "<!-- brainstorm:finding ";
/// GitHub takes 65,536 characters.
const SUMMARY_BYTES: usize = 64_000;
const STATE_BYTES: usize = 45_000;
const LONGEST_NOTE: usize = 600;
const MOST_NOTES: usize = 10;

/// A marker counts only where no model's text can be: at the very start.
pub fn is_summary(body: &str) -> bool {
    body.starts_with(SUMMARY_MARK)
}

pub fn finding_in(body: &str) -> Option<&str> {
    body.strip_prefix(FINDING_MARK)?.split(' ').next()
}

/// `brainstorm dismiss [ID...] [--critical] REASON`. Under a finding's comment, the id is that one's.
pub fn dismissals_in(body: &str, about: Option<&str>) -> Vec<Dismissal> {
    let mut words: Vec<_> = body.split_whitespace().collect();
    let command = words.drain(..words.len().min(2)).collect::<Vec<_>>().join(" ");
    if !command.trim_end_matches(':').eq_ignore_ascii_case("brainstorm dismiss") {
        return Vec::new();
    }
    let bare = words.iter().map(|word| word.trim_matches('`'));
    let named: Vec<_> = bare.take_while(|word| identity::kind_of(word).is_some()).collect();
    words.drain(..named.len());
    let critical = words.contains(&"--critical");
    words.retain(|word| !["--critical", "--reason"].contains(word));
    if words.is_empty() {
        return Vec::new();
    }
    let ids = if named.is_empty() { Vec::from_iter(about) } else { named };
    let reason = admit::mask(&words.join(" "));
    let dismissal = |id: &str| Dismissal {
        id: id.into(),
        reason: reason.clone(),
        critical,
        ..Dismissal::default()
    };
    ids.into_iter().map(dismissal).collect()
}

fn details(finding: &ReviewFinding) -> Vec<String> {
    let fix = (!finding.suggestion.is_empty()).then(|| inert::block("Fix:", &finding.suggestion));
    let said =
        (!finding.description.is_empty()).then(|| inert::block("Why:", &finding.description));
    said.into_iter().chain(fix).chain(reasons(finding).iter().map(|it| inert(it))).collect()
}

/// `line` is the code that it is placed on, unless the change removes that.
pub fn comment(finding: &ReviewFinding, line: Option<&str>, kind: Kind) -> String {
    let id = &finding.id;
    let mut blocks = vec![format!(
        "{FINDING_MARK}{id} -->\n**{}:** {}",
        finding.severity,
        inert(&finding.title)
    )];
    blocks.extend(details(finding));
    let tag = if kind == Kind::GitLab { "suggestion:-0+0" } else { "suggestion" };
    match line.and_then(|line| replacement(finding, line)) {
        Some(code) => blocks.push(format!("```{tag}\n{code}\n```")),
        None if finding.fix.is_empty() => {}
        None => blocks.push(inert::fenced(&fix_code(finding))),
    }
    blocks.push(format!(
        "<sub>{}; id `{id}`. To dismiss it, reply `brainstorm dismiss REASON`.</sub>",
        inert(&standing(finding))
    ));
    blocks.join("\n\n")
}

/// Only where the reviewer quoted exactly this line, so that we know what its code is meant to replace.
fn replacement(finding: &ReviewFinding, line: &str) -> Option<String> {
    let fenced =
        Some(unfenced(&finding.suggestion)).filter(|code| *code != finding.suggestion.trim());
    let mut indent = "";
    let code = match &finding.fix[..] {
        [edit]
            if (Some(&edit.file), Some(edit.line)) == (finding.file.as_ref(), finding.line)
                && edit.old.trim_end_matches('\n') == line =>
        {
            edit.new.trim_end()
        }
        [] if squeezed(&finding.evidence) == squeezed(line) => fenced?,
        _ => return None,
    };
    if finding.fix.is_empty() && !code.starts_with(char::is_whitespace) {
        indent = &line[..line.len() - line.trim_start().len()];
    }
    let is_command = |it: &str| {
        it.trim_start().strip_prefix('/').is_some_and(|it| it.starts_with(char::is_alphabetic))
    };
    let mentions = code.split_whitespace().any(|word| word.contains('@') && !line.contains(word));
    let is_clean = !code.is_empty()
        && squeezed(code) != squeezed(line)
        && code.len() <= LONGEST_TEXT
        && !["```", "~~~", "<!--", "[masked", "[redacted", "\r"]
            .iter()
            .any(|it| code.contains(it) || line.trim_end().contains(it))
        && !code.lines().any(is_command)
        && !mentions;
    is_clean.then(|| Vec::from_iter(code.lines().map(|it| format!("{indent}{it}"))).join("\n"))
}

/// The verdict, what to do next, and how the review came about.
fn opening(review: &ReviewResult) -> Vec<String> {
    let summary = &review.summary;
    let reviewers: Vec<_> = review.participants.iter().map(|it| it.id.as_str()).collect();
    let (turnout, reviewers) = if reviewers.is_empty() {
        (String::new(), "none".into())
    } else {
        (review.turnout(), inert(&reviewers.join(", ")))
    };
    let mut blocks = vec![
        format!("{SUMMARY_MARK}\n## brainstorm review: {}", review.verdict.label()),
        format!("{} {turnout}", review.reason),
    ];
    blocks.extend(review.next_steps.iter().map(|step| inert(step)));
    let has_unread_file =
        review.verdict == Verdict::Inconclusive && review.obstacles.contains(&Obstacle::UnreadFile);
    if has_unread_file || review.findings.iter().any(|it| it.blocks && it.is_secret()) {
        blocks.push(
            "Someone with write access can post a `dismiss` command as a comment here.".into(),
        );
    }
    blocks.push(format!(
        "Judged on {}: {}. Reviewers: {reviewers}. Cost: {}.",
        crate::report::date(&summary.created_at),
        inert(&subject::of_review(&review.subject)),
        inert(&summary.cost)
    ));
    blocks.extend(fates::headline(&review.coverage));
    blocks.push(fates::list(&review.coverage, |detail| inert(&shorten(detail, LONGEST_NOTE))));
    blocks
}

/// `inline` has the ids of the findings that have a comment of their own.
pub fn summary(
    review: &ReviewResult,
    inline: &HashSet<String>,
    remarks: &[String],
    state: Option<String>,
) -> String {
    let mut blocks = opening(review);
    let mut notes = remarks.to_vec();
    for answer in &review.participants {
        notes.extend(
            answer.error_kind.map(|kind| format!("{} failed ({})", answer.id, kind.name())),
        );
    }
    notes.extend(review.remarks.iter().map(|it| format!("{} {}", remark_lead(it), it.text)));
    let too_large = state.as_ref().is_some_and(|it| it.len() > STATE_BYTES);
    if too_large {
        notes.push("This review is too large to remember, so the next one reads everything".into());
    }
    notes.extend(review.summary.notes.iter().cloned());
    let note = |note: &String| format!("**Note:** {}", inert(&shorten(note, LONGEST_NOTE)));
    blocks.extend(notes.iter().take(MOST_NOTES).map(note));
    if notes.len() > MOST_NOTES {
        blocks.push(format!("The job's log has {} more.", count(notes.len() - MOST_NOTES, "note")));
    }
    let item = |finding: &ReviewFinding| {
        let ReviewFinding { id, blocks, .. } = finding;
        let title = format!(
            "- **{}{}** {}: {}",
            finding.severity,
            if *blocks { ", blocks" } else { "" },
            inert(&place(finding)),
            inert(&finding.title)
        );
        let more = if inline.contains(id) {
            reasons(finding).iter().map(|it| inert(it)).collect()
        } else {
            details(finding)
        };
        more.iter()
            .fold(format!("{title} ({}; `{id}`)", inert(&standing(finding))), |item, line| {
                item + "\n  - " + &line.replace('\n', "\n    ")
            })
    };
    let state = state.filter(|_| !too_large).unwrap_or_default();
    let mut room = SUMMARY_BYTES
        .saturating_sub(state.len() + blocks.iter().map(String::len).sum::<usize>() + 500);
    let mut unlisted = 0;
    for (section, findings) in sections(review) {
        let heading = section.title();
        let mut items: Vec<_> = findings.into_iter().map(item).collect();
        items.retain(|item| {
            room.checked_sub(item.len() + 1)
                .inspect(|left| room = *left)
                .or_else(|| {
                    unlisted += 1;
                    None
                })
                .is_some()
        });
        blocks
            .extend((!items.is_empty()).then(|| format!("### {heading}\n\n{}", items.join("\n"))));
    }
    blocks.extend(
        (unlisted > 0)
            .then(|| format!("{unlisted} more did not fit here. The job's log has them all.")),
    );
    blocks.push(state);
    blocks.join("\n\n").trim_end().to_owned()
}

/// GitHub's workflow commands, which mark lines of the diff with no right to write.
pub fn annotations(review: &ReviewResult) -> Vec<String> {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |finding: &ReviewFinding| {
        let level = if finding.blocks { "error" } else { "warning" };
        let at = anchor(finding, review)
            .map(|(path, line)| format!("file={},line={line},", property(path)));
        let message =
            if finding.description.is_empty() { &finding.title } else { &finding.description };
        format!(
            "::{level} {}title={}::{}",
            at.unwrap_or_default(),
            property(&finding.title),
            data(message)
        )
    };
    review.findings.iter().filter(|it| it.lead).map(command).collect()
}
