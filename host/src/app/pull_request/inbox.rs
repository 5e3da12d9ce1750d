//! Collects the commands and replies that people with write access have left on a pull request.
//! Anyone else's are ignored.

use brainstorm_core::flow::review::Dismissal;

use super::discussion::Discussion;
use super::page::Page;
use crate::comments::command::CommentCommand;
use crate::forge::{self, Comment};
use crate::text::digest;

/// What people with write access have asked for on the pull request.
#[derive(Default)]
pub struct Inbox {
    /// Every dismissal that has not been undone. Each job reads them again from the comments, so
    /// deleting the comment also ends a dismissal.
    pub dismissals: Vec<Dismissal>,
    /// The commands and replies that have no answer on the page yet, the oldest first.
    pub pending: Vec<InboxMessage>,
}

/// A comment that holds a command or a reply.
pub struct InboxMessage {
    /// The key by which our answer refers to this comment.
    pub key: String,
    pub command: CommentCommand,
    pub comment: Comment,
    /// The id of the finding in whose thread the comment is.
    pub finding_id: Option<String>,
}

/// Returns every comment that holds a command or a reply, whether or not its author has write
/// access.
pub fn command_comments(discussion: &Discussion) -> Vec<InboxMessage> {
    let finding_ids = discussion.finding_ids_by_thread();
    let message = |comment: &Comment| {
        let finding_id =
            comment.thread.as_ref().and_then(|thread| finding_ids.get(thread)).cloned();
        let command = CommentCommand::parse(&comment.body, finding_id.as_deref())?;
        Some(InboxMessage {
            key: key(comment, &command),
            command,
            comment: comment.clone(),
            finding_id,
        })
    };
    discussion.by_people().filter_map(message).collect()
}

/// Returns the key that marks a comment as answered: `t` in a thread or else `c`, and then its id.
///
/// A reply keeps its key when it is edited, so it never goes to the panel twice. The key of a
/// dismissal or an undo includes a hash of its effect, so an edit can't dismiss something else
/// without a new answer.
fn key(comment: &Comment, command: &CommentCommand) -> String {
    let prefix = if comment.thread.is_some() { 't' } else { 'c' };
    let effect = match command {
        CommentCommand::Review | CommentCommand::Reply { .. } => String::new(),
        CommentCommand::Dismiss { ids, reason, critical } => {
            format!("-{}", digest(&[&format!("{ids:?} {critical} {}", reason.is_empty())]))
        }
        CommentCommand::Undo { ids } => format!("-{}", digest(&[&format!("undo {ids:?}")])),
    };
    format!("{prefix}{}{effect}", comment.id)
}

impl Inbox {
    /// Collects the dismissals and the pending commands in `discussion`. It asks the forge whether
    /// each author has write access.
    pub async fn collect(discussion: &Discussion, page: &Page<'_>) -> forge::Result<Self> {
        let answered = discussion.answered();
        let mut inbox = Self::default();
        for message in command_comments(discussion) {
            let is_pending = !answered.contains(&message.key);
            // A dismissal and its undo still have an effect after they are answered.
            let has_lasting_effect = matches!(
                message.command,
                CommentCommand::Dismiss { .. } | CommentCommand::Undo { .. }
            );
            if (is_pending || has_lasting_effect) && page.may_write(&message.comment.author).await?
            {
                inbox.apply(&message);
                if is_pending {
                    inbox.pending.push(message);
                }
            }
        }
        Ok(inbox)
    }

    /// Adds or removes the dismissals that a comment names. A dismissal without a reason has no
    /// effect.
    fn apply(&mut self, InboxMessage { command, comment, .. }: &InboxMessage) {
        match command {
            CommentCommand::Dismiss { ids, reason, critical } if !reason.is_empty() => {
                let dismissals = ids.iter().map(|id| Dismissal {
                    id: id.clone(),
                    reason: reason.clone(),
                    critical: *critical,
                    by: Some(comment.author.name.clone()),
                    ..Dismissal::default()
                });
                self.dismissals.extend(dismissals);
            }
            CommentCommand::Undo { ids } => {
                self.dismissals.retain(|dismissal| !ids.contains(&dismissal.id))
            }
            CommentCommand::Dismiss { .. }
            | CommentCommand::Review
            | CommentCommand::Reply { .. } => {}
        }
    }
}
