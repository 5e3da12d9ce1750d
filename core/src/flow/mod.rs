//! The flows: one module for each kind of work, such as a debate or a review.
//!
//! A flow reads a run's log, and says which turns are due and what the answers amount to. It must
//! not know how a turn reaches a model, or how its result is shown.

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

/// A callback that returns true once the run is cancelled. Long loops poll it, and their result is
/// then discarded.
pub type IsStopped<'a> = &'a dyn Fn() -> bool;

/// The state of one kind of run, which is built up from the run's log.
pub trait Flow: Any {
    /// Updates the state from `log`. Returns `Ok` once the work is done, or fails with the turns
    /// and lookups that the log lacks.
    ///
    /// This is called again after each addition to the log, and once for a whole log when a run is
    /// loaded. The state must come out the same either way.
    fn advance(&mut self, log: &Log, is_stopped: IsStopped) -> Result<(), Due>;

    /// Returns the replies so far, in the panel's order.
    fn replies(&self) -> Vec<&Reply>;

    /// Returns whether all, some or none of the replies count.
    fn status(&self) -> Status {
        Status::from_replies(self.replies())
    }

    /// Counts the distinct models that gave an answer that counts.
    fn independent_models(&self) -> usize {
        distinct_models(self.replies())
    }

    /// Returns a sentence that says how many models' answers count.
    fn turnout(&self) -> String {
        let is_hosted = self.replies().into_iter().any(Reply::is_from_editor);
        tally::turnout(self.status(), self.independent_models(), is_hosted)
    }

    /// Returns the counted votes, or `None` if there was nothing to vote on.
    fn ballot(&self) -> Option<Ballot> {
        None
    }

    /// Returns the flow's own warnings for a reader of the result, in addition to the log's notes.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Defines the enums [`Spec`] and [`Outcome`], with one variant for each `module::State` listed.
///
/// Each module must have a `Spec` with `texts()`, and a state with `new(spec, seats)` that
/// implements [`Flow`].
macro_rules! flows {
    ($($module:ident::$flow:ident),*) => {
        /// What a run is to do.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Spec {
            $($flow(Arc<$module::Spec>)),*
        }

        /// The state of a run's flow, which is the run's result once the flow is done.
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
            /// Returns the texts that the caller supplied, such as the question and its files.
            pub fn texts(&self) -> Vec<&str> {
                match self {
                    $(Self::$flow(spec) => spec.texts()),*
                }
            }
        }

        impl Outcome {
            /// Creates the state of a run in which nothing has been asked yet.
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

            /// Calls [`Flow::advance`], which gives up long work once `is_stopped` returns true.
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
    /// Returns what the run is about, for a title.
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

    /// Returns the name of this kind of run, as the history stores and lists it.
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

    /// Returns the caller's question, or `None` for a flow that has none.
    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Ask(spec) => Some(&spec.question),
            Self::Consensus(spec) => Some(&spec.question),
            Self::Critiques(_) | Self::Judging(_) | Self::Listing(_) => None,
            Self::Debate(spec) => Some(&spec.question),
            Self::Review(spec) => Some(&spec.question),
        }
    }

    /// Returns the branch that a review's change is on. `None` for other flows, or if it is
    /// unknown.
    pub fn branch(&self) -> Option<&str> {
        let Self::Review(spec) = self else { return None };
        spec.request.as_ref()?.branch.as_deref()
    }

    /// Returns the run that this one follows up. Only a debate can have one.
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
    /// Calls [`Flow::advance`], with no way to cancel it.
    pub fn advance(&mut self, log: &Log) -> Result<(), Due> {
        self.advance_unless(log, &|| false)
    }

    /// Returns the turns that the editor owes, with their prompts. The state is left unchanged.
    pub fn editors_turns(&self, log: &Log) -> Vec<Turn> {
        self.clone().advance(log).err().map(|due| due.editor_turns).unwrap_or_default()
    }

    /// Sums up a finished run in one line for the history: a review's verdict, the end of a
    /// consensus, or the start of a debate's recommendation. `None` if the run has no such line.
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

    /// Returns the state as the flow `F`, or `None` if the run is of another flow.
    pub fn as_flow<F: Flow>(&self) -> Option<&F> {
        (self.flow() as &dyn Any).downcast_ref()
    }
}
