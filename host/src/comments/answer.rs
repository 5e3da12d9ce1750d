//! Composes our answers to the commands and replies that people leave on a pull request.

use brainstorm_core::flow::review::{
    Dismissal, ReviewFinding, ReviewResult, Stance, Standing, identity,
};
use brainstorm_core::parse::finding::Severity;
use serde::{Deserialize, Serialize};

use super::command::{bare_id, is_start_of_id};
use super::inert::inline;
use super::marker::Marker;
use super::{bullets, folded, short_commit, summary};
use crate::text::shorten;
use crate::wording::finding::ruling;

const LONGEST_REASON: usize = 1000;

/// Our answer to one or more comments. It is stored in the signed state until it has been posted.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommandAnswer {
    /// The keys of the comments that this answers.
    pub keys: Vec<String>,
    pub text: String,
}

impl CommandAnswer {
    /// Returns the comment to post: a hidden marker, and then the text. `finding` is the id of the
    /// finding in whose thread it goes, if any.
    pub fn body(&self, finding: Option<&str>) -> String {
        let marker = Marker::Answer { keys: self.keys.clone(), finding: finding.map(String::from) };
        format!("{}\n{}", marker.line(), self.text)
    }
}

/// Returns the answer to `brainstorm review`, which gives the verdict.
pub fn to_review(review: &ReviewResult) -> String {
    let commit = short_commit(review.subject.head.as_deref().unwrap_or_default());
    format!(
        "The verdict on {commit}: **{}**. The summary has the details.",
        summary::label(review.verdict)
    )
}

/// Returns the answer to a command or a reply that could not be carried out. It is `why`, made safe
/// for a comment.
pub fn refusal(why: &str) -> String {
    inline(why)
}

/// Returns the answer to `brainstorm dismiss`, which says what became of each id. `review` is the
/// result with the dismissals applied.
pub fn to_dismissal(ids: &[String], reason: &str, review: &ReviewResult) -> String {
    // Every job reads the dismissals again, so a prefix could come to match a later finding. It is
    // therefore not taken for an id, and has been parsed as the first word of the reason.
    let first_word = bare_id(reason.split(' ').next().unwrap_or_default());
    if ids.is_empty()
        && let Ok(finding) = review.finding(first_word)
        && is_start_of_id(first_word, &finding.id)
    {
        return format!(
            "Nothing was dismissed, since `{first_word}` is only the start of an id. Give the whole \
             id: {}.",
            dismiss_command(finding)
        );
    }
    if ids.is_empty() && identity::looks_like_short_id(first_word) {
        return format!(
            "Nothing was dismissed, since {} looks like the start of an id. Give the finding's whole \
             id before the reason: `brainstorm dismiss ID REASON`.",
            inline(first_word)
        );
    }
    if ids.is_empty() {
        return "Nothing was dismissed. Reply in a finding's thread, or give its whole id: \
                `brainstorm dismiss ID REASON`."
            .into();
    }
    if reason.is_empty() {
        return "Nothing was dismissed, since no reason was given. Write `brainstorm dismiss REASON`."
            .into();
    }
    Vec::from_iter(ids.iter().map(|id| to_one_dismissal(id, review))).join("\n\n")
}

/// Says what the dismissal of `id` did: it dismissed a finding, accepted an unread file, needs
/// `--critical`, or matched nothing.
fn to_one_dismissal(id: &str, review: &ReviewResult) -> String {
    let has_id = |dismissal: &Option<Dismissal>| {
        dismissal.as_ref().is_some_and(|dismissal| dismissal.id == id)
    };
    let undo = format!("To undo this, comment `brainstorm dismiss --undo {id}`.");
    if let Some(finding) = review.findings.iter().find(|finding| has_id(&finding.dismissal)) {
        return format!("Dismissed {}. It does not block the merge. {undo}", quoted_title(finding));
    }
    if let Some(file) = review.coverage.omissions.iter().find(|file| has_id(&file.accepted)) {
        return format!("Accepted {}, though no model has read it. {undo}", inline(&file.path));
    }
    match review.findings.iter().find(|finding| finding.id == id && finding.stands()) {
        Some(finding) => format!(
            "Nothing was dismissed: {} is {}. To dismiss it all the same, write \
             `brainstorm dismiss {id} --critical REASON`.",
            quoted_title(finding),
            finding.severity
        ),
        None => format!("Nothing was dismissed: no open finding or unread file has the id `{id}`."),
    }
}

/// Returns the answer to `brainstorm dismiss --undo`, which says how each finding stands now.
pub fn to_undo(ids: &[String], review: &ReviewResult) -> String {
    if ids.is_empty() {
        return "Nothing was undone. Give the finding's whole id: `brainstorm dismiss --undo ID`."
            .into();
    }
    Vec::from_iter(ids.iter().map(|id| to_one_undo(id, review))).join("\n\n")
}

/// Says how the finding `id` stands in `review`, after its dismissals were undone. Another
/// dismissal may still cover it.
fn to_one_undo(id: &str, review: &ReviewResult) -> String {
    let Some(finding) = identity::find(id, &review.findings) else {
        return format!("The earlier dismissals of `{id}` no longer count.");
    };
    let title = quoted_title(finding);
    match &finding.dismissal {
        Some(Dismissal { by: None, .. }) => {
            format!("{title} stays dismissed, since the repository's `dismissed.json` names it.")
        }
        Some(Dismissal { id, .. }) => format!(
            "{title} stays dismissed. To undo the dismissal that holds, comment `brainstorm dismiss --undo {id}`."
        ),
        None if finding.stands() => format!("{title} is open again."),
        None => format!(
            "{title} is no longer dismissed, but the panel has since ruled that it does not stand."
        ),
    }
}

/// Returns the answer to an author's reply: the panel's decision, one model's reason, and each
/// model's ruling. `review` is the result of the run that ruled on the reply. None if it holds no
/// reply.
pub fn to_reply(review: &ReviewResult) -> Option<String> {
    let reply = review.reply.as_ref()?;
    let finding = review.finding(&reply.finding).ok()?;
    let outcome = match finding.standing {
        _ if reply.rulings.is_empty() => {
            "No model's ruling could be read, so nothing has changed.".into()
        }
        Standing::Refuted => "The panel withdraws this finding.".into(),
        Standing::Preexisting => {
            "This fault is older than your change, so it does not block.".into()
        }
        Standing::Dismissed => "This finding stays dismissed.".into(),
        _ => {
            let grade = if finding.severity == reply.severity_before {
                "The finding stands".to_owned()
            } else {
                format!("The panel lowers this finding to {}", finding.severity)
            };
            let effect = if finding.blocks { "blocks the merge" } else { "does not block" };
            format!("{grade}, and it {effect}.")
        }
    };
    let mut blocks = vec![format!("**{outcome}**")];

    // One model speaks for those that agree with the outcome, and any dissent is named.
    let upholds = |stance| [Stance::Upheld, Stance::Duplicate].contains(&stance);
    let (agreeing, others): (Vec<_>, Vec<_>) = (reply.rulings.iter()).partition(|ruling| {
        ruling.counts
            && ruling.ruling != Stance::Unsure
            && upholds(ruling.ruling) != finding.has_ended()
    });
    let speaker = agreeing.iter().chain(&others).find(|ruling| !ruling.reason.is_empty());
    if let Some(speaker) = speaker {
        blocks.push(inline(&shorten(&speaker.reason, LONGEST_REASON)));
    }
    if !others.is_empty() {
        blocks.push(format!(
            "{} of the {} rulings support this.",
            agreeing.len(),
            reply.rulings.len()
        ));
    }
    if finding.stands() && review.summary.independent_models < 2 {
        blocks.push(
            "It takes two different models to withdraw or lower a finding, and fewer answered."
                .into(),
        );
    }
    if finding.blocks {
        // The id is given, because the reply may have come from outside the finding's thread.
        blocks.push(format!("To accept it as it is, reply {}.", dismiss_command(finding)));
    }

    let rulings =
        reply.rulings.iter().map(|given| shorten(&ruling(given), LONGEST_REASON).into_owned());
    let cost = format!("Cost: {}.", review.summary.cost);
    blocks.push(folded("Each model's answer", &bullets(rulings.chain([cost]))));
    Some(blocks.join("\n\n"))
}

/// Returns the command, in backticks, that dismisses `finding` from anywhere on the pull request.
fn dismiss_command(finding: &ReviewFinding) -> String {
    let flag = if finding.severity == Severity::Critical { " --critical" } else { "" };
    format!("`brainstorm dismiss {}{flag} REASON`", finding.id)
}

/// Returns a finding's title in quotation marks, made safe for a comment.
fn quoted_title(finding: &ReviewFinding) -> String {
    format!("\"{}\"", inline(&finding.title))
}
