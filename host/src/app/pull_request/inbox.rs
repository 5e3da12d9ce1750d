//! Collects the commands and replies that people with write access have left on a pull request.
//! Anyone else's are ignored.

use brainstorm_core::flow::review::Dismissal;

use super::discussion::Discussion;
use super::page::Page;
use crate::comments::command::Command;
use crate::forge::{self, Comment};
use crate::text::digest;

/// What people with write access have asked for on the pull request.
#[derive(Default)]
pub struct Inbox {
    /// Every dismissal that has not been undone. Each job reads them again from the comments, so
    /// deleting the comment also ends a dismissal.
    pub dismissals: Vec<Dismissal>,
    /// The commands and replies that have no answer on the page yet, the oldest first.
    pub pending: Vec<Message>,
}

/// A comment that holds a command or a reply.
// RENAME Message InboxMessage
pub struct Message {
    /// The key by which our answer refers to this comment.
    pub key: String,
    pub command: Command,
    pub comment: Comment,
    /// The id of the finding in whose thread the comment is.
    // RENAME subject finding_id
    pub subject: Option<String>,
}

/// Returns every comment that holds a command or a reply, whether or not its author has write
/// access.
// RENAME messages command_comments
pub fn messages(discussion: &Discussion) -> Vec<Message> {
    let subjects = discussion.subjects();
    let message = |comment: &Comment| {
        let subject = comment.thread.as_ref().and_then(|thread| subjects.get(thread)).cloned();
        let command = Command::read(&comment.body, subject.as_deref())?;
        Some(Message { key: key(comment, &command), command, comment: comment.clone(), subject })
    };
    discussion.by_people().filter_map(message).collect()
}

/// Returns the key that marks a comment as answered: `t` in a thread or else `c`, and then its id.
///
/// A reply keeps its key when it is edited, so it never goes to the panel twice. The key of a
/// dismissal or an undo includes a hash of its effect, so an edit can't dismiss something else
/// without a new answer.
fn key(comment: &Comment, command: &Command) -> String {
    let prefix = if comment.thread.is_some() { 't' } else { 'c' };
    let effect = match command {
        Command::Review | Command::Reply { .. } => String::new(),
        Command::Dismiss { ids, reason, critical } => {
            format!("-{}", digest(&[&format!("{ids:?} {critical} {}", reason.is_empty())]))
        }
        Command::Undo { ids } => format!("-{}", digest(&[&format!("undo {ids:?}")])),
    };
    format!("{prefix}{}{effect}", comment.id)
}

impl Inbox {
    /// Collects the dismissals and the pending commands in `discussion`. It asks the forge whether
    /// each author has write access.
    // RENAME of collect
    pub async fn of(discussion: &Discussion, page: &Page<'_>) -> forge::Result<Self> {
        let answered = discussion.answered();
        let mut inbox = Self::default();
        for message in messages(discussion) {
            let is_pending = !answered.contains(&message.key);
            // A dismissal and its undo still have an effect after they are answered.
            let has_lasting_effect =
                matches!(message.command, Command::Dismiss { .. } | Command::Undo { .. });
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
    fn apply(&mut self, Message { command, comment, .. }: &Message) {
        match command {
            Command::Dismiss { ids, reason, critical } if !reason.is_empty() => {
                let dismissals = ids.iter().map(|id| Dismissal {
                    id: id.clone(),
                    reason: reason.clone(),
                    critical: *critical,
                    by: Some(comment.author.name.clone()),
                    ..Dismissal::default()
                });
                self.dismissals.extend(dismissals);
            }
            Command::Undo { ids } => {
                self.dismissals.retain(|dismissal| !ids.contains(&dismissal.id))
            }
            Command::Dismiss { .. } | Command::Review | Command::Reply { .. } => {}
        }
    }
}
