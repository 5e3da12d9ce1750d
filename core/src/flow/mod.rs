//! The kinds of work. A flow says which turns are due and what the answers amount to, and never
//! knows who supplies them.

pub mod ask;
pub mod consensus;
pub mod critique;
pub mod debate;
pub mod judging;
pub mod listing;
pub mod review;

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ballot::Ballot;
use crate::tally::{self, Status, distinct_models};
use crate::text::shorten;
use crate::{Due, Log, Question, Reply, Run, Seat, Turn};

const CONCLUSION_BYTES: usize = 300;

/// Is asked now and then during long work. What that work gives once it is true is to be dropped.
pub type IsStopped<'a> = &'a dyn Fn() -> bool;

pub trait Flow: Any {
    /// Takes in what `log` has gained, until the work is done or something is due. The result must
    /// not depend on how often this was called on the way.
    fn advance(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due>;

    /// The turns so far, in the panel's order.
    fn replies(&self) -> Vec<&Reply>;

    fn status(&self) -> Status {
        Status::of(self.replies())
    }

    /// How many different models gave an answer that counts.
    fn independent_models(&self) -> usize {
        distinct_models(self.replies())
    }

    /// Whose answers count, as a sentence.
    fn turnout(&self) -> String {
        let is_hosted = self.replies().into_iter().any(Reply::is_from_editor);
        tally::turnout(self.status(), self.independent_models(), is_hosted)
    }

    /// The votes, where there was something to vote on.
    fn ballot(&self) -> Option<Ballot> {
        None
    }

    /// What a reader must know beside the log's own notes.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Each flow's module has a `Spec` with `texts()`, and a state with `new(spec, seats)`.
macro_rules! flows {
    ($($module:ident::$flow:ident),*) => {
        /// What a run is to do.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Spec {
            $($flow(Arc<$module::Spec>)),*
        }

        /// What a run has come to so far.
        #[derive(Clone, Debug)]
        pub enum Outcome {
            $($flow(Box<$module::$flow>)),*
        }

        $(impl From<$module::Spec> for Spec {
            fn from(spec: $module::Spec) -> Self {
                Self::$flow(spec.into())
            }
        })*

        impl Spec {
            /// The caller's words, in which no anonymous label may stand.
            pub fn texts(&self) -> Vec<&str> {
                match self {
                    $(Self::$flow(spec) => spec.texts()),*
                }
            }
        }

        impl Outcome {
            pub fn start(spec: &Spec, seats: &[Seat]) -> Self {
                match spec {
                    $(Spec::$flow(spec) => Self::$flow($module::$flow::new(spec.clone(), seats).into())),*
                }
            }

            pub fn flow(&self) -> &dyn Flow {
                match self {
                    $(Self::$flow(flow) => &**flow),*
                }
            }

            pub fn advance_unless(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due> {
                match self {
                    $(Self::$flow(flow) => flow.advance(log, is_stopped)),*
                }
            }
        }
    };
}

flows!(
    ask::Ask,
    consensus::Consensus,
    critique::Critiques,
    debate::Debate,
    judging::Judging,
    listing::Listing,
    review::Review
);

impl Spec {
    /// What the run is about, for a title.
    pub fn subject(&self) -> &str {
        match self {
            Self::Ask(spec) => &spec.question.topic,
            Self::Consensus(spec) => &spec.question.topic,
            Self::Critiques(_) => "Critiques of findings",
            Self::Debate(spec) => &spec.question.topic,
            Self::Judging(_) => "Findings against a fix",
            Self::Listing(spec) => &spec.issue,
            Self::Review(spec) => spec.subject(),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Ask(spec) if spec.brief.is_some() => "quick",
            Self::Ask(_) => "ask",
            Self::Consensus(_) => "consensus",
            Self::Critiques(_) => "critique",
            Self::Debate(_) => "debate",
            Self::Judging(_) => "judging",
            Self::Listing(_) => "listing",
            Self::Review(_) => "review",
        }
    }

    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Ask(spec) => Some(&spec.question),
            Self::Consensus(spec) => Some(&spec.question),
            Self::Critiques(_) | Self::Judging(_) | Self::Listing(_) => None,
            Self::Debate(spec) => Some(&spec.question),
            Self::Review(spec) => Some(&spec.question),
        }
    }

    /// For a review, the branch that its change is on.
    pub fn branch(&self) -> Option<&str> {
        let Self::Review(spec) = self else { return None };
        spec.request.as_ref()?.branch.as_deref()
    }

    /// The run that this one follows up.
    pub fn earlier(&self) -> Option<&Run> {
        match self {
            Self::Debate(spec) => spec.earlier.as_deref(),
            Self::Ask(_)
            | Self::Consensus(_)
            | Self::Critiques(_)
            | Self::Judging(_)
            | Self::Listing(_)
            | Self::Review(_) => None,
        }
    }
}

impl Outcome {
    pub fn advance(&mut self, log: &Log) -> Result<(), Due> {
        self.advance_unless(log, &|| false)
    }

    /// The turns that the editor owes, with their prompts.
    pub fn editors_turns(&self, log: &Log) -> Vec<Turn> {
        self.clone().advance(log).err().map(|due| due.editors).unwrap_or_default()
    }

    /// What a finished run came to, in a line.
    pub fn conclusion(&self) -> Option<String> {
        let text = match self {
            Self::Review(review) => review.decision.verdict.label(),
            Self::Consensus(run) => run.stage().name(),
            Self::Debate(debate) => {
                let synthesis = debate.synthesis.as_ref()?;
                synthesis.recommendation.as_ref().unwrap_or(&synthesis.preamble)
            }
            Self::Ask(_) | Self::Critiques(_) | Self::Judging(_) | Self::Listing(_) => return None,
        };
        let line = text.lines().find(|line| !line.trim().is_empty())?;
        Some(shorten(line, CONCLUSION_BYTES).into_owned())
    }

    /// None if it is another flow's.
    pub fn of<F: Flow>(&self) -> Option<&F> {
        (self.flow() as &dyn Any).downcast_ref()
    }
}
