//! Renders results for people and for programs: as Markdown, JSON, HTML, SARIF and so on.
//!
//! Anything that implements [`Report`] has Markdown and JSON, and can be paged for an editor. Each
//! other format is a module of its own, which `cli::present` calls.
//!
//! This module decides nothing: verdicts and votes come to it ready. It must not know the front
//! ends, and it prints nothing itself.

mod adr;
mod answers;
pub mod audition;
mod ballot;
mod brief;
pub mod code_quality;
mod common;
mod consensus;
mod debate;
mod dry_run;
mod editor_turn;
mod history;
pub mod html;
mod json_pages;
mod pages;
mod providers;
mod review;
pub mod sarif;
mod seats;
pub mod subject;
pub mod terminal;

use brainstorm_core::Outcome;
use brainstorm_core::tally::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use common::{date, seconds, table};
pub use consensus::summary as consensus_summary;
pub use history::{HistoryReport, SpendingReport};
pub use pages::pages;
pub use providers::ProviderList;
pub use seats::{AwaitedSeats, SeatReply};

use crate::engine::Session;
use crate::results::ReviewOrigin;
use crate::{results, secret};

/// A format that every [`Report`] can be rendered in. It is the MCP tools' `format` argument, and
/// the `--format` of the commands that only list things. Commands that print a run have more
/// formats, in the CLI's `RunFormat`.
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

/// A result that can be rendered as Markdown and as JSON.
pub trait Report: Send + Sync {
    /// Renders the result as the blocks of a Markdown report.
    fn markdown(&self) -> Document;
    /// Returns the result as a JSON object, with its most important fields first.
    fn json(&self) -> Value;
    /// Returns true if the result is a failure, as of a run in which nobody answered.
    fn is_error(&self) -> bool;

    /// Renders the result in one of the formats that are Markdown, which is any but JSON. By
    /// default they are all the same.
    fn document(&self, _: Format) -> Document {
        self.markdown()
    }

    /// Renders the result in `format` as one text, however long, with secrets masked.
    fn full_text(&self, format: Format) -> String {
        secret::scrubbed(match format {
            Format::Markdown | Format::Brief | Format::Adr => self.document(format).in_order(),
            Format::Json => format!("{:#}", self.json()),
        })
    }
}

impl Report for Session {
    /// Renders a run with the report for its flow, or with instructions if it waits for the editor.
    /// Any vote is put under the title, and a saved run says its id near the end.
    fn markdown(&self) -> Document {
        let mut document = match &self.outcome {
            Outcome::Debate(debate) if self.is_waiting() => editor_turn::markdown(self, debate),
            Outcome::Debate(debate) => debate::markdown(self, debate),
            Outcome::Consensus(run) => consensus::markdown(self, run),
            _ if self.is_waiting() => seats::markdown(self),
            Outcome::Review(review) => {
                let mut document = review::markdown(&results::review(self, review));
                // An editor needs the id to go on from a review, even one that is not saved.
                if let ReviewOrigin::Editor { .. } = ReviewOrigin::from_run(&self.run) {
                    document.head.insert(1, format!("**Session:** {}", self.run.id));
                }
                document
            }
            Outcome::Ask(_) | Outcome::Critiques(_) | Outcome::Judging(_) | Outcome::Listing(_) => {
                answers::markdown(self)
            }
        };

        if !self.is_waiting()
            && let Some(ballot) = self.outcome.flow().ballot()
        {
            document.head.splice(1..1, ballot::markdown(&ballot));
        }
        if self.is_done && self.is_saved() {
            // A review must end with its next command, so there the line goes before the
            // conclusion.
            let is_review = matches!(self.outcome, Outcome::Review(_));
            let end = if is_review { &mut document.body } else { &mut document.foot };
            end.push(common::saved_line(&self.run.id));
        }
        document
    }

    /// Renders a review in brief, or a debate as a decision record, if `format` asks for that. Any
    /// other run, and one that waits for the editor, gets its usual Markdown.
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

    /// Returns true if the run has finished and failed, which means that nobody answered.
    fn is_error(&self) -> bool {
        self.is_done && self.status() == Status::Failed
    }
}

/// A Markdown report as lists of blocks, so that its sections can be put in another order. A block
/// is a paragraph, heading, list or table, and an empty one is dropped.
#[derive(Debug, Default)]
pub struct Document {
    /// The title and the main facts.
    pub head: Vec<String>,
    pub body: Vec<String>,
    /// Raw answers whose content is in the body already. The pages for an editor leave them out.
    pub raw: Vec<String>,
    /// The synthesis or the next step. It follows the body, but leads a report of several pages.
    pub conclusion: Vec<String>,
    /// Closing remarks, such as the id that the run was saved under.
    pub foot: Vec<String>,
}

impl Document {
    /// Joins the blocks into one text, in the usual order.
    fn in_order(&self) -> String {
        join_blocks([&self.head, &self.body, &self.raw, &self.conclusion, &self.foot])
    }

    /// Joins the blocks with the conclusion right after the head, so that it is on the first page.
    fn conclusion_first(&self) -> String {
        join_blocks([&self.head, &self.conclusion, &self.body, &self.raw, &self.foot])
    }
}

/// Joins the blocks of all `sections` with blank lines, and drops the empty ones.
fn join_blocks(sections: [&[String]; 5]) -> String {
    let blocks = sections.into_iter().flatten().map(String::as_str);
    blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}
