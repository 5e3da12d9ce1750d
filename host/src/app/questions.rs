//! Builds the question that a request asks, and plans the flows that only need one: a quick answer,
//! an ask and a consensus.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use brainstorm_core::ballot::Poll;
use brainstorm_core::flow::ask::{self, experts};
use brainstorm_core::flow::consensus;
use brainstorm_core::{Question, Seat, SeatRole, TimeLimit};

use super::{App, Plan, PlanOptions, requests};
use crate::config::deliberation::DeliberationConfig;
use crate::text::given;
use crate::{limits, roster};
use brainstorm_project::{GatheredFiles, Notes, Workspace};

/// What a front end passes along with a request that asks a question.
pub struct QuestionInputs {
    /// The files to send with the question.
    pub files: GatheredFiles,
    /// The folders that lookups may read. It is an error if the caller may read no project.
    pub workspace: anyhow::Result<Workspace>,
}

/// Builds the poll from the choices to vote on and the panelists' stances. Secrets in them are
/// masked, and `notes` says so.
pub(super) fn poll(
    choices: &[String],
    stances: &[String],
    seats: &[Seat],
    notes: &mut Vec<String>,
) -> anyhow::Result<Poll> {
    let panelists: Vec<_> =
        seats.iter().filter(|seat| seat.is_panelist()).map(|seat| &*seat.id).collect();
    let mut masked = Notes::default();
    let mut mask_all = |name: &str, texts: &[String]| -> Vec<String> {
        texts.iter().map(|text| masked.admit_text(name, text).to_string()).collect()
    };
    let choices = mask_all("the choices", choices);
    let stances = mask_all("the stances", stances);
    notes.extend(masked.into_lines());
    Poll::new(&choices, &stances, &panelists)
}

impl requests::TopicOptions {
    /// Builds the question from the topic, the context, `files` and `instructions`, with secrets
    /// masked. Fails if the topic is blank, or if all of them together are too large.
    ///
    /// The topic and the context are moved out of the request, so that a large context is not held
    /// twice.
    pub(super) fn take_question(
        &mut self,
        files: &mut GatheredFiles,
        instructions: Option<&str>,
    ) -> anyhow::Result<Question> {
        let topic = std::mem::take(&mut self.topic);
        let context = self.context.take();
        ensure!(!topic.trim().is_empty(), "`topic` is empty. Say what the panel should discuss.");
        let texts = [Some(&*topic), given(&context), instructions].into_iter().flatten();
        limits::check_input(texts.map(str::len).sum::<usize>() + files.bytes())?;

        let mut masked = Notes::default();
        let background = match given(&context) {
            Some(context) => files.question_with(&masked.admit_text("the context", context)),
            None => files.question(),
        };
        let question = Question {
            topic: masked.admit_text("the topic", topic.trim()),
            instructions: instructions.map(|text| masked.admit_text("the system prompt", text)),
            ..background
        };
        files.notes.extend(masked.into_lines());
        Ok(question)
    }
}

impl requests::AskRequest {
    /// Builds the question, with the expert's instructions or the caller's own, and the reasoning
    /// effort.
    fn take_question(&mut self, files: &mut GatheredFiles) -> anyhow::Result<Question> {
        let instructions = experts::instructions(given(&self.system_prompt), given(&self.expert));
        let question = self.topic.take_question(files, instructions.as_deref())?;
        Ok(Question { effort: self.reasoning_effort.take(), ..question })
    }
}

impl App {
    /// Plans one round of short answers, with a vote if the request has choices.
    pub fn plan_quick(
        &self,
        mut request: requests::QuickRequest,
        mut inputs: QuestionInputs,
    ) -> anyhow::Result<Plan> {
        let question = request.topic.take_question(&mut inputs.files, None)?;
        let brief =
            Some(request.style.or(self.registry.choices.defaults.style).unwrap_or_default());
        let spec = ask::Spec { question, brief, ..ask::Spec::default() };
        self.plan_answers(spec, request.topic.common, &request.choices, &request.stances, inputs)
    }

    /// Plans one round of full answers, with no vote.
    pub fn plan_ask(
        &self,
        mut request: requests::AskRequest,
        mut inputs: QuestionInputs,
    ) -> anyhow::Result<Plan> {
        let question = request.take_question(&mut inputs.files)?;
        let spec = ask::Spec { question, ..ask::Spec::default() };
        self.plan_answers(spec, request.topic.common, &[], &[], inputs)
    }

    /// Seats the panel for an `ask` flow, and adds the poll and the lookups to `spec`.
    fn plan_answers(
        &self,
        mut spec: ask::Spec,
        mut common: requests::CommonOptions,
        choices: &[String],
        stances: &[String],
        QuestionInputs { mut files, workspace }: QuestionInputs,
    ) -> anyhow::Result<Plan> {
        let advice = self.fill_common(&mut common)?;
        let seats = self.panel(&common)?.seats(roster::panelist);
        spec.poll = poll(choices, stances, &seats, &mut files.notes)?;
        let why_no_lookups = self.allow_lookups(&mut spec.question, &common, workspace);
        let notes = files.notes.into_iter().chain(why_no_lookups).chain(advice);
        Ok(self.plan(spec, seats, PlanOptions::from(&common)).with_notes(notes))
    }

    /// Plans a consensus. The arbiter is the named model or else the panel's first, and the rest of
    /// the panel are its peers.
    pub fn plan_consensus(
        &self,
        mut request: requests::ConsensusRequest,
        QuestionInputs { mut files, .. }: QuestionInputs,
    ) -> anyhow::Result<Plan> {
        let question = request.ask.take_question(&mut files)?;
        let common = &mut request.ask.topic.common;
        ensure!(
            common.deep != Some(true),
            "A consensus has no lookups. Send the files that it needs with --files."
        );

        self.fill_common(common)?;
        let panel = self.registry.panel(&common.models)?;
        let arbiter = match given(&request.arbiter) {
            Some(name) => self.registry.seated_or_named(&panel, name)?,
            None => panel[0].clone(),
        };
        let peers = roster::peers_of(&arbiter, panel)
            .map_err(|error| anyhow!("{error} Name one in --models."))?;
        let seats =
            [roster::panelists(&peers), vec![roster::seat(&arbiter, SeatRole::Judge)]].concat();

        let time = TimeLimit {
            left: Duration::from_secs(60 * u64::from(request.max_minutes)),
            set_by: "--max-minutes".into(),
        };
        let spec = consensus::Spec { question, max_rounds: request.max_rounds as usize, time };
        Ok(self.plan(spec, seats, PlanOptions::from(&*common)).with_notes(files.notes))
    }
}

/// Returns the spec of a consensus for deliberation-mcp's tools. The time limit comes from that
/// server's config, as does the number of rounds if the caller gives none.
pub fn consensus_spec(
    question: Question,
    max_rounds: Option<u32>,
    config: &DeliberationConfig,
) -> consensus::Spec {
    let settings = &config.settings.consensus;
    let max_rounds = max_rounds.unwrap_or(settings.max_rounds.get()).min(consensus::MOST_ROUNDS);
    consensus::Spec {
        question,
        max_rounds: max_rounds as usize,
        time: TimeLimit {
            left: Duration::from_millis(settings.max_wall_ms.get().into()),
            set_by: format!("`consensus.maxWallMs` in {}", config.path.display()).into(),
        },
    }
}
