//! The commands and replies of people with write access. Anyone else's are passed over.

use brainstorm_core::flow::review::Dismissal;

use super::discussion::Discussion;
use super::page::Page;
use crate::comments::command::Command;
use crate::forge::{self, Comment};
use crate::text::digest;

#[derive(Default)]
pub struct Inbox {
    /// Every dismissal that has not been undone. They are read anew by each run, so deleting the
    /// comment ends one too.
    pub dismissals: Vec<Dismissal>,
    /// What has no answer on the page yet, the oldest first.
    pub pending: Vec<Message>,
}

pub struct Message {
    /// An answer names the message by this.
    pub key: String,
    pub command: Command,
    pub comment: Comment,
    /// The id of the finding in whose thread it stands.
    pub subject: Option<String>,
}

/// Every comment that would ask something of us, if its author had write access.
pub fn messages(discussion: &Discussion) -> Vec<Message> {
    let subjects = discussion.subjects();
    let message = |comment: &Comment| {
        let subject = comment.thread.as_ref().and_then(|thread| subjects.get(thread)).cloned();
        let command = Command::read(&comment.body, subject.as_deref())?;
        Some(Message { key: key(comment, &command), command, comment: comment.clone(), subject })
    };
    discussion.by_people().filter_map(message).collect()
}

/// An edit can't make a reply go to the panel twice, and can't dismiss anything without an answer.
fn key(comment: &Comment, command: &Command) -> String {
    let place = if comment.thread.is_some() { 't' } else { 'c' };
    let effect = match command {
        Command::Review | Command::Reply { .. } => String::new(),
        Command::Dismiss { ids, reason, critical } => {
            format!("-{}", digest(&[&format!("{ids:?} {critical} {}", reason.is_empty())]))
        }
        Command::Undo { ids } => format!("-{}", digest(&[&format!("undo {ids:?}")])),
    };
    format!("{place}{}{effect}", comment.id)
}

impl Inbox {
    pub async fn of(discussion: &Discussion, page: &Page<'_>) -> forge::Result<Self> {
        let answered = discussion.answered();
        let mut inbox = Self::default();
        for message in messages(discussion) {
            let is_pending = !answered.contains(&message.key);
            let lasts = matches!(message.command, Command::Dismiss { .. } | Command::Undo { .. });
            if (is_pending || lasts) && page.may_write(&message.comment.author).await? {
                inbox.apply(&message);
                inbox.pending.extend(is_pending.then_some(message));
            }
        }
        Ok(inbox)
    }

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
            Command::Undo { ids } => self.dismissals.retain(|it| !ids.contains(&it.id)),
            Command::Dismiss { .. } | Command::Review | Command::Reply { .. } => {}
        }
    }
}
