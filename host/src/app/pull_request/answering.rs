//! Works out the answer to each command and reply on a pull request. Only a reply costs a call to
//! the panel. The answers are posted later, by `threads.rs`.

use anyhow::{Context, ensure};
use brainstorm_core::flow::review::{ReviewResult, identity};
use indexmap::IndexMap;

use super::discussion::Discussion;
use super::inbox::InboxMessage;
use super::{FinishedReview, FrontEnd, Workflow};
use crate::app::PlanOptions;
use crate::app::review::{ChangeClaims, ReplyRequest, StoredReview};
use crate::comments::answer::{self, CommandAnswer};
use crate::comments::command::{CommentCommand, is_start_of_id};
use crate::comments::short_commit;
use crate::results::{self, ReviewOrigin};

impl<F: FrontEnd> Workflow<'_, F> {
    /// Adds an answer to `reviewed.record.unsent` for each `pending` comment that has none there,
    /// and drops the answers whose comments are no longer pending.
    ///
    /// If the panel can't be asked about a reply, that reply and the later ones get no answer, so
    /// the next job tries again.
    pub(super) async fn prepare_answers(
        &self,
        discussion: &Discussion,
        pending: &[InboxMessage],
        reviewed: &mut FinishedReview,
    ) {
        let is_pending = |key: &String| pending.iter().any(|message| message.key == *key);
        reviewed.record.unsent.retain(|answer| answer.keys.iter().any(is_pending));
        let is_new = |message: &&InboxMessage| {
            reviewed.record.unsent.iter().all(|answer| !answer.keys.contains(&message.key))
        };
        let messages = Vec::from_iter(pending.iter().filter(is_new));

        // Several replies in one thread go to the panel as one message.
        let mut replies: IndexMap<_, (Vec<_>, Vec<_>)> = IndexMap::new();
        for InboxMessage { key, command, comment, finding_id } in &messages {
            if let CommentCommand::Reply { finding, message } = command {
                let id = if finding_id.as_ref() == Some(finding) {
                    Some(id_of_threads_finding(finding, discussion, &reviewed.result))
                } else {
                    whole_id(finding, reviewed).map(str::to_owned)
                };
                let (keys, texts) = replies.entry((id, &comment.thread)).or_default();
                keys.push(key.clone());
                texts.push(message.as_str());
            }
        }

        for ((id, _), (keys, texts)) in replies {
            let Some(id) = id else {
                let text = "No single finding has that id, so the panel was not asked. Write \
                            `brainstorm reply ID TEXT` with the id from the finding's comment, or \
                            reply in its thread.";
                reviewed.record.unsent.push(CommandAnswer { keys, text: text.into() });
                continue;
            };
            match self.ask_panel(&id, &texts.join("\n\n"), keys, reviewed).await {
                Ok(answer) => reviewed.record.unsent.push(answer),
                Err(error) => {
                    self.page.note(format!(
                        "A reply could not be answered, and the next run will try again. {error:#}."
                    ));
                    break;
                }
            }
        }

        // The commands come last, since a reply may have changed the result.
        let result = &reviewed.result;
        for InboxMessage { key, command, .. } in messages {
            let text = match command {
                CommentCommand::Review => answer::to_review(result),
                CommentCommand::Dismiss { ids, reason, .. } => {
                    answer::to_dismissal(ids, reason, result)
                }
                CommentCommand::Undo { ids } => answer::to_undo(ids, result),
                CommentCommand::Reply { .. } => continue,
            };
            reviewed.record.unsent.push(CommandAnswer { keys: vec![key.clone()], text });
        }
    }

    /// Has the panel rule on a reply to the finding `id`, and makes that run's result the one in
    /// `reviewed`. `keys` identify the comments that make up `message`.
    ///
    /// If the finding is gone or the reply is refused, the answer says so and no model is asked.
    async fn ask_panel(
        &self,
        id: &str,
        message: &str,
        keys: Vec<String>,
        reviewed: &mut FinishedReview,
    ) -> anyhow::Result<CommandAnswer> {
        let Some(result) = with_finding(reviewed.result.clone(), id) else {
            let why = match reviewed.record.fixed.iter().find(|fixed| fixed.id == id) {
                Some(fixed) => format!("This was fixed in {}", short_commit(&fixed.commit)),
                None => "This finding is no longer open".to_owned(),
            };
            return Ok(CommandAnswer { keys, text: format!("{why}, so the panel was not asked.") });
        };

        let save = self.options.request.common.save;
        let reply = ReplyRequest {
            finding: id,
            message,
            models: Vec::new(),
            options: PlanOptions { max_cost_usd: self.cap_left()?, save, ..PlanOptions::default() },
            origin: ReviewOrigin::PullRequest,
            workspace: Ok(self.options.workspace.clone()),
        };
        let kept = StoredReview {
            result,
            session: None,
            claims: ChangeClaims::from_review(reviewed.session.flow()?),
        };
        if let Err(refusal) = reply.check(&kept) {
            return Ok(CommandAnswer { keys, text: answer::refusal(&refusal.to_string()) });
        }

        let session = self.run_plan(self.app.plan_reply(kept, reply).await?).await?;
        let session = session.filter(|session| session.is_done).context("The job was stopped")?;
        let result = results::review(&session, session.flow()?);
        ensure!(result.answers().any(|answer| answer.text.is_some()), "No model answered");
        let answer = CommandAnswer {
            keys,
            text: answer::to_reply(&result).context("The result lacks the reply")?,
        };

        reviewed.session = session;
        reviewed.result = result;
        reviewed.rulings.push((answer.clone(), id.to_owned()));
        Ok(answer)
    }
}

/// Returns today's id of the open or ended finding whose thread was posted under `posted_id`. The
/// two differ if the finding has been reworded, or if an older release posted the thread. Returns
/// `posted_id` if the thread has no such finding.
fn id_of_threads_finding(
    posted_id: &str,
    discussion: &Discussion,
    review: &ReviewResult,
) -> String {
    let findings = review.findings.iter().chain(&review.basis.ended);
    let finding = discussion.finding_for(posted_id, findings);
    finding.map_or(posted_id, |finding| finding.id.as_str()).to_owned()
}

/// Returns the one finding's id that is `typed` or starts with it. Ended and fixed findings count
/// only if the review lists no match. None if several match.
///
/// If none matches and `typed` has the form of an id, it may be from the comment of a finding that
/// has since been reworded. That finding's id is then returned, or else `typed` itself.
fn whole_id<'a>(typed: &'a str, reviewed: &'a FinishedReview) -> Option<&'a str> {
    let is_match = |id: &&str| is_start_of_id(typed, id);
    let listed = reviewed.result.findings.iter().map(|finding| finding.id.as_str());
    let mut matching = Vec::from_iter(listed.filter(is_match));
    if matching.is_empty() {
        let ended = reviewed.result.basis.ended.iter().map(|finding| finding.id.as_str());
        let fixed = reviewed.record.fixed.iter().map(|fixed| fixed.id.as_str());
        matching.extend(ended.chain(fixed).filter(is_match));
    }

    if matching.contains(&typed) {
        return Some(typed);
    }
    if matching.is_empty() {
        identity::kind_of(typed)?;
        let reworded = identity::find(typed, &reviewed.result.findings);
        return Some(reworded.map_or(typed, |finding| finding.id.as_str()));
    }
    let first = matching[0];
    matching.iter().all(|id| *id == first).then_some(first)
}

/// Returns `review` with the finding that has exactly this `id` in its list. A finding that an
/// earlier run ended is listed again, since a reply can bring it back. None if there is no such
/// finding.
fn with_finding(mut review: ReviewResult, id: &str) -> Option<ReviewResult> {
    let ended = &mut review.basis.ended;
    review.findings.extend(ended.extract_if(.., |finding| finding.id == id));
    let is_listed = review.findings.iter().any(|finding| finding.id == id);
    is_listed.then_some(review)
}
