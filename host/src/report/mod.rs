//! Results, rendered for people and for programs. Nothing here decides anything.

mod adr;
mod answers;
pub mod audition;
mod ballot;
mod brief;
pub mod code_quality;
mod common;
mod consensus;
mod debate;
mod history;
pub mod html;
mod json_pages;
mod pages;
mod providers;
mod rehearsal;
mod review;
pub mod sarif;
mod seats;
pub mod subject;
pub mod terminal;
mod turn;

use brainstorm_core::Outcome;
use brainstorm_core::tally::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use common::{date, seconds, table};
pub use consensus::summary as consensus_summary;
pub use history::{History, Spent};
pub use pages::pages;
pub use providers::ProviderList;
pub use seats::{Awaited, SeatReply};

use crate::engine::Session;
use crate::results::ReviewOrigin;
use crate::{results, secret};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Markdown,
    Json,
    /// For an agent: a review's verdict and leading findings. Any other report is whole.
    #[value(skip)]
    Brief,
    /// A finished debate as a decision record.
    #[value(skip)]
    Adr,
}

pub trait Report: Send + Sync {
    fn markdown(&self) -> Document;
    /// An object whose most important fields come first.
    fn json(&self) -> Value;
    /// Nobody answered.
    fn is_error(&self) -> bool;

    /// Its text in a format other than JSON.
    fn document(&self, _: Format) -> Document {
        self.markdown()
    }

    /// All of it, however long.
    fn whole(&self, format: Format) -> String {
        secret::scrubbed(match format {
            Format::Markdown | Format::Brief | Format::Adr => self.document(format).in_order(),
            Format::Json => format!("{:#}", self.json()),
        })
    }
}

impl Report for Session {
    fn markdown(&self) -> Document {
        let mut document = match &self.outcome {
            Outcome::Debate(debate) if self.is_waiting() => turn::markdown(self, debate),
            Outcome::Debate(debate) => debate::markdown(self, debate),
            Outcome::Consensus(run) => consensus::markdown(self, run),
            _ if self.is_waiting() => seats::markdown(self),
            Outcome::Review(review) => {
                let mut document = review::markdown(&results::review(self, review));
                // An editor can go on from a review that is not saved.
                if let ReviewOrigin::Editor { .. } = ReviewOrigin::of(&self.run) {
                    document.head.insert(1, format!("**Session:** {}", self.run.id));
                }
                document
            }
            Outcome::Ask(_) | Outcome::Critiques(_) | Outcome::Judging(_) | Outcome::Listing(_) => {
                answers::markdown(self)
            }
        };
        if !self.is_waiting() {
            document
                .head
                .splice(1..1, self.outcome.flow().ballot().iter().flat_map(ballot::markdown));
        }
        if self.is_done && self.is_saved() {
            // A review ends with its next command.
            let is_review = matches!(self.outcome, Outcome::Review(_));
            let end = if is_review { &mut document.body } else { &mut document.foot };
            end.push(common::saved_line(&self.run.id));
        }
        document
    }

    fn document(&self, format: Format) -> Document {
        match (&self.outcome, format) {
            _ if self.is_waiting() => self.markdown(),
            (Outcome::Review(review), Format::Brief) => {
                brief::markdown(&results::review(self, review))
            }
            (Outcome::Debate(debate), Format::Adr) => adr::record(self, debate),
            (_, Format::Adr) => {
                let mut document = self.markdown();
                document.head.push("**Note:** Only a debate has a decision record.".into());
                document
            }
            _ => self.markdown(),
        }
    }

    fn json(&self) -> Value {
        results::json(self)
    }

    fn is_error(&self) -> bool {
        self.is_done && self.status() == Status::Failed
    }
}

/// A Markdown report as its blocks, so that a long one can be put in another order.
#[derive(Debug, Default)]
pub struct Document {
    pub head: Vec<String>,
    pub body: Vec<String>,
    /// Answers that the body has already given the content of. A page for a model leaves them out.
    pub raw: Vec<String>,
    /// The synthesis or the next step. It follows the body, but leads a report of several pages.
    pub conclusion: Vec<String>,
    pub foot: Vec<String>,
}

impl Document {
    fn in_order(&self) -> String {
        join([&self.head, &self.body, &self.raw, &self.conclusion, &self.foot])
    }

    fn conclusion_first(&self) -> String {
        join([&self.head, &self.conclusion, &self.body, &self.raw, &self.foot])
    }
}

fn join(parts: [&[String]; 5]) -> String {
    let blocks = parts.into_iter().flatten().map(String::as_str);
    blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}
