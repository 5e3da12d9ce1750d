//! Our answers to people's commands and replies.

use brainstorm_core::flow::review::{
    Dismissal, ReviewFinding, ReviewResult, Stance, Standing, identity,
};
use serde::{Deserialize, Serialize};

use super::inert::inline;
use super::marker::Marker;
use super::{bullets, folded, short_commit, summary};
use crate::text::shorten;
use crate::wording::finding::ruling;

const LONGEST_REASON: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    /// The keys of the comments that it answers.
    pub keys: Vec<String>,
    pub text: String,
}

impl Answer {
    /// `finding` is the one in whose thread it goes.
    pub fn body(&self, finding: Option<&str>) -> String {
        let marker = Marker::Answer { keys: self.keys.clone(), finding: finding.map(String::from) };
        format!("{}\n{}", marker.line(), self.text)
    }
}

pub fn to_review(review: &ReviewResult) -> String {
    let commit = short_commit(review.subject.head.as_deref().unwrap_or_default());
    format!(
        "The verdict on {commit}: **{}**. The summary has the details.",
        summary::label(review.verdict)
    )
}

/// Says why a command or a reply could not be carried out.
pub fn refusal(why: &str) -> String {
    inline(why)
}

/// What became of each id that `brainstorm dismiss` named.
pub fn to_dismissal(ids: &[String], reason: &str, review: &ReviewResult) -> String {
    if ids.is_empty() {
        return "Nothing was dismissed. Reply in a finding's thread, or name its id: \
                `brainstorm dismiss ID REASON`."
            .into();
    }
    if reason.is_empty() {
        return "Nothing was dismissed, since no reason was given. Write `brainstorm dismiss REASON`."
            .into();
    }
    Vec::from_iter(ids.iter().map(|id| to_one_dismissal(id, review))).join("\n\n")
}

fn to_one_dismissal(id: &str, review: &ReviewResult) -> String {
    let is_it = |dismissal: &Option<Dismissal>| dismissal.as_ref().is_some_and(|it| it.id == id);
    let undo = format!("To undo this, comment `brainstorm dismiss --undo {id}`.");
    if let Some(finding) = review.findings.iter().find(|it| is_it(&it.dismissal)) {
        return format!("Dismissed {}. It does not block the merge. {undo}", titled(finding));
    }
    if let Some(file) = review.coverage.omissions.iter().find(|it| is_it(&it.accepted)) {
        return format!("Accepted {}, though no model has read it. {undo}", inline(&file.path));
    }
    match review.findings.iter().find(|it| it.id == id && it.stands()) {
        Some(finding) => format!(
            "Nothing was dismissed: {} is {}. To dismiss it all the same, write \
             `brainstorm dismiss {id} --critical REASON`.",
            titled(finding),
            finding.severity
        ),
        None => format!("Nothing was dismissed: no open finding or unread file has the id `{id}`."),
    }
}

pub fn to_undo(ids: &[String], review: &ReviewResult) -> String {
    let one = |id: &String| {
        let Some(finding) = identity::find(id, &review.findings) else {
            return format!("The earlier dismissals of `{id}` no longer count.");
        };
        let title = titled(finding);
        match &finding.dismissal {
            Some(Dismissal { by: None, .. }) => {
                format!(
                    "{title} stays dismissed, since the repository's `dismissed.json` names it."
                )
            }
            Some(Dismissal { id, .. }) => format!(
                "{title} stays dismissed. To undo the dismissal that holds, comment `brainstorm dismiss --undo {id}`."
            ),
            None if finding.stands() => format!("{title} is open again."),
            None => format!("{title} is no longer dismissed, and the panel has ended it."),
        }
    };
    if ids.is_empty() {
        return "Nothing was undone. Name the finding: `brainstorm dismiss --undo ID`.".into();
    }
    Vec::from_iter(ids.iter().map(one)).join("\n\n")
}

/// What the panel made of a reply. `review` is that reply's result.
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
    let is_for = |stance| [Stance::Upheld, Stance::Duplicate].contains(&stance);
    let (agreeing, others): (Vec<_>, Vec<_>) = (reply.rulings.iter()).partition(|it| {
        it.counts && it.ruling != Stance::Unsure && is_for(it.ruling) != finding.has_ended()
    });
    let speaker = agreeing.iter().chain(&others).find(|it| !it.reason.is_empty());
    blocks.extend(speaker.map(|it| inline(&shorten(&it.reason, LONGEST_REASON))));
    if !others.is_empty() {
        blocks.push(format!(
            "{} of the {} rulings support this.",
            agreeing.len(),
            reply.rulings.len()
        ));
    }
    if finding.stands() && review.summary.independent_models < 2 {
        blocks.push(
            "Only two different models can end a finding or lower it, and fewer answered.".into(),
        );
    }
    if finding.blocks {
        blocks.push("To accept it as it is, reply `brainstorm dismiss REASON`.".into());
    }
    let rulings = reply.rulings.iter().map(|it| shorten(&ruling(it), LONGEST_REASON).into_owned());
    let cost = format!("Cost: {}.", review.summary.cost);
    blocks.push(folded("Each model's answer", &bullets(rulings.chain([cost]))));
    Some(blocks.join("\n\n"))
}

fn titled(finding: &ReviewFinding) -> String {
    format!("\"{}\"", inline(&finding.title))
}
