//! The parts that the JSON results of all flows share.
//!
//! These types are a public format, and their doc comments appear in its JSON Schema. This module
//! must not know any particular flow, or how reports are laid out.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attribution::Attribution;
use crate::chat::{Finish, Usage};
use crate::cost::{CostBasis, CostRow, Spending};
use crate::failure::FailureKind;
use crate::lookup::{Lookup, LookupAnswer};
use crate::reply::EDITOR_HARNESS;
use crate::tally::Status;
use crate::{Log, Reply};

/// The fields that every result starts with.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub status: Status,
    pub session_id: String,
    /// In RFC 3339.
    pub created_at: String,
    /// Whether the run is in the history.
    pub saved: bool,
    /// How many different models gave an answer that counts.
    pub independent_models: usize,
    pub usage: Option<Usage>,
    /// Null if a part of the cost is unknown.
    pub cost_usd: Option<f64>,
    /// The cost in words.
    pub cost: String,
    /// What the providers' caches saved, less their fees. Null if a part of it is unknown.
    #[serde(default)]
    pub cache_saved_usd: Option<f64>,
    /// The cost by model and stage. Its rows sum to the total.
    #[serde(default)]
    pub cost_breakdown: Vec<CostRow>,
    pub elapsed_ms: u64,
    pub notes: Vec<String>,
}

/// One participant's answer, or why it gave none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Answer")]
pub struct AnswerRecord {
    pub id: String,
    pub provider: String,
    pub harness: String,
    pub requested_model: String,
    pub served_model: Option<String>,
    pub attribution: Attribution,
    /// An answer that does not count may have both a text and an error.
    pub text: Option<String>,
    pub error: Option<String>,
    pub error_kind: Option<FailureKind>,
    pub finish: Option<Finish>,
    /// The provider read only a part of the prompt.
    pub input_cut: bool,
    pub lacked_attachment: bool,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub cost_basis: CostBasis,
    pub elapsed_ms: u64,
    pub notes: Vec<String>,
    /// A name that the harness displayed, which proves nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_label: Option<String>,
    /// The first answer, where `text` answers a follow-up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_text: Option<String>,
}

/// One thing that a model looked up.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Lookup")]
pub struct LookupRecord {
    #[serde(flatten)]
    pub request: LookupRequest,
    /// The files of which the answer showed a part.
    pub files: Vec<String>,
}

// A lookup in the form in which a model writes it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum LookupRequest {
    Read {
        read: String,
        from: Option<u32>,
        to: Option<u32>,
    },
    Search {
        search: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        regex: bool,
    },
    List {
        list: String,
    },
}

impl Summary {
    pub fn elapsed(&self) -> Duration {
        Duration::from_millis(self.elapsed_ms)
    }
}

impl From<&Reply> for AnswerRecord {
    fn from(reply: &Reply) -> Self {
        Self {
            id: reply.id.clone(),
            provider: reply.provider.clone(),
            harness: reply.harness.clone(),
            requested_model: reply.requested().to_owned(),
            served_model: reply.served_model.clone(),
            attribution: reply.attribution,
            text: reply.text().map(String::from),
            error: reply.error().map(|failure| failure.message.clone()),
            error_kind: reply.error().map(|failure| failure.kind),
            finish: reply.text().map(|_| reply.finish),
            input_cut: reply.input_cut,
            lacked_attachment: reply.lacked_attachment,
            usage: reply.usage,
            cost_usd: reply.cost.usd(),
            cost_basis: reply.cost.into(),
            elapsed_ms: reply.elapsed.as_millis() as u64,
            notes: reply.notes.clone(),
            display_label: reply.display_label.clone(),
            first_text: None,
        }
    }
}

impl AnswerRecord {
    /// Returns whether this is a whole answer from the model that was asked, by the same rule as
    /// [`Reply::counts`].
    pub fn counts(&self) -> bool {
        self.error.is_none()
            && self.finish == Some(Finish::Complete)
            && !self.input_cut
            && !self.lacked_attachment
            && self.attribution != Attribution::Mismatch
    }

    pub fn is_from_editor(&self) -> bool {
        self.harness == EDITOR_HARNESS
    }

    /// Sums the usage and the cost of `answers`.
    pub fn spending<'a>(answers: impl IntoIterator<Item = &'a Self>) -> Spending {
        let mut sum = Spending::default();
        for answer in answers {
            sum.add(&answer.id, answer.usage, answer.cost_basis.with_amount(answer.cost_usd));
        }
        sum
    }
}

impl LookupRecord {
    /// Lists the lookups that models made in `log`. Those of our own code, such as checks of
    /// quotes, are left out, since no model saw them.
    pub fn all(log: &Log) -> Vec<Self> {
        let record = |(lookup, answer): (&Lookup, &LookupAnswer)| {
            let request = match lookup.clone() {
                Lookup::Read { path, from, to } => LookupRequest::Read { read: path, from, to },
                Lookup::Search(search) => LookupRequest::Search { search, regex: false },
                Lookup::Pattern(search) => LookupRequest::Search { search, regex: true },
                Lookup::List(list) => LookupRequest::List { list },
                Lookup::Find { .. } | Lookup::Whole { .. } => return None,
            };
            Some(Self { request, files: answer.files.clone() })
        };
        log.lookups().filter_map(record).collect()
    }
}
