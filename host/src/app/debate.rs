//! From a request to the plan of a debate: the mode, the seats and the synthesizer.

use std::sync::Arc;

use anyhow::{Context, ensure};
use brainstorm_core::flow::debate::{self, ANALYST, EDITOR, Mode, Stop};
use brainstorm_core::{Part, Run, Seat, Spec, model_of};
use brainstorm_project::Notes;

use super::panel::{Panel, default_subagents, is_bare};
use super::requests::{self, AnalysisRole, EditorsPart};
use super::{App, Material, Plan, PlanOptions, questions};
use crate::engine::Session;
use crate::roster;
use crate::text::given;

const DEFAULT_ROUNDS: usize = 3;
const NOT_BLIND: &str =
    "The panel has read each other's earlier answers, so its agreement on a follow-up weighs less.";

/// A plan that the rest of the request has yet to be applied to.
struct Draft {
    spec: debate::Spec,
    seats: Vec<Seat>,
    notes: Vec<String>,
}

impl App {
    /// With an `earlier` run, it is a further question for that panel, which keeps its history.
    pub fn plan_debate(
        &self,
        mut request: requests::Debate,
        Material { mut files, workspace }: Material,
        earlier: Option<&Session>,
    ) -> anyhow::Result<Plan> {
        let mut question =
            request.quick.topic.take_question(&mut files, given(&request.system_prompt))?;
        let names_synthesizer = request.synthesizer.is_some();
        let advice = self.fill_debate(&mut request, earlier.is_some())?;
        let Draft { mut spec, mut seats, mut notes } = match earlier {
            Some(earlier) => self.follow_up(&request, earlier)?,
            None => self.first_debate(&request)?,
        };
        question.instructions = question.instructions.or(spec.question.instructions);
        // A follow-up to a deep debate may look too.
        question.view =
            spec.question.view.filter(|_| request.quick.topic.common.deep != Some(false));
        spec.question = question;
        notes.extend(advice);
        let common = &request.quick.topic.common;
        notes.extend(self.allow_lookups(&mut spec.question, common, workspace));
        // A follow-up is another question, with its own choices.
        spec.poll =
            questions::poll(&request.quick.choices, &request.quick.stances, &seats, &mut notes)?;
        spec.stop = request.stop.unwrap_or_default();
        ensure!(
            spec.stop == Stop::Rounds || !spec.poll.choices.is_empty(),
            "`stop: agreed` needs `choices` to vote on."
        );
        spec.rounds = request.rounds.map_or(spec.rounds, Into::into);
        spec.style = request.quick.style.unwrap_or(spec.style);
        spec.form = request.synthesis.unwrap_or(spec.form);
        notes.extend(files.notes);
        for file in spec.question.attachments.iter().filter(|_| spec.mode == Mode::Hosted) {
            notes.push(format!(
                "{} is not in the prompt: hosted prompts are text. No answer counts without it.",
                file.name
            ));
        }
        let has_provider = seats.iter().any(|seat| seat.source.is_some());
        // The config's synthesizer is a provider's model, which no subagent can stand in for.
        let synthesizer = given(&request.synthesizer).filter(|_| has_provider || names_synthesizer);
        if let Some(name) = synthesizer.map(str::trim) {
            spec.synthesizer = name.to_owned();
            seats.retain(|seat| seat.part != Part::Judge);
            let is_seated = |id: &str| seats.iter().any(|it| it.is_panelist() && it.id == id);
            if !is_seated(name) {
                let is_subagent =
                    !has_provider || spec.mode == Mode::Hosted && self.names_subagent(name);
                let judge = match is_subagent {
                    true => Seat::unsourced(name, Part::Judge),
                    false => roster::seat(&self.registry.participant(name)?, Part::Judge),
                };
                spec.synthesizer.clone_from(&judge.id);
                if !is_seated(&judge.id) {
                    seats.push(judge);
                }
            }
        }
        spec.weighs_options = request.is_for_record;
        let editor = request.editor.unwrap_or_default();
        let mut vote = None;
        match given(&editor.analysis) {
            Some(analysis) if editor.votes() => vote = Some(debate::editors_vote(analysis)?),
            Some(analysis) => {
                let mut masked = Notes::default();
                let analysis = masked.words("the analysis", &debate::editors_answer(analysis)?);
                spec.evidence = Some(analysis.into());
                notes.extend(masked.into_lines());
            }
            None => {}
        }
        let options = PlanOptions { earlier, ..PlanOptions::from(&request.quick.topic.common) };
        Ok(self.plan(spec, seats, options).with_notes(notes).with_entries(vote))
    }

    /// A follow-up keeps its debate's panel and manner, whatever the defaults are by now.
    fn fill_debate(
        &self,
        request: &mut requests::Debate,
        is_follow_up: bool,
    ) -> anyhow::Result<Option<String>> {
        let defaults = &self.registry.choices.defaults;
        if !is_follow_up {
            request.fill(defaults);
        }
        let common = &mut request.quick.topic.common;
        if is_follow_up && common.panel.is_none() {
            common.fill_deep(defaults);
            return Ok(None);
        }
        let named_models = !common.models.is_empty();
        let advice = self.fill(common)?;
        // A panel's bare names are providers, and not the editor's subagents.
        if !named_models && !common.models.is_empty() {
            common.mode = common.mode.or(Some(Mode::Api));
        }
        Ok(advice)
    }

    fn first_debate(&self, request: &requests::Debate) -> anyhow::Result<Draft> {
        let (common, editor) = (&request.quick.topic.common, request.editor.as_ref());
        let models = &common.models;
        let mut notes = Vec::new();
        let panel = self.debate_panel(common, &mut notes)?;
        let mut seats = panel.seats(roster::panelist);
        let participates =
            |it: &EditorsPart| it.participate.unwrap_or(given(&it.analysis).is_none());
        let mode = if !panel.hosted_ids().is_empty() {
            Mode::Hosted
        } else if editor.is_some_and(participates) {
            Mode::Interactive
        } else {
            Mode::Api
        };
        ensure!(
            seats.iter().all(|seat| ![EDITOR, ANALYST].contains(&seat.id.as_str())),
            "{EDITOR} and {ANALYST} are the editor's own seats. Leave them out of `models`."
        );
        if mode == Mode::Interactive {
            seats.push(Seat::unsourced(EDITOR, Part::Editor));
        }
        if editor.is_some_and(EditorsPart::votes) {
            seats.push(Seat::unsourced(ANALYST, Part::Analyst));
        }
        ensure!(
            seats.len() >= 2,
            "A debate needs at least 2 models, and has only {0}. Name a second, or name {0} twice. {1}",
            seats[0].id,
            if models.is_empty() { self.registry.how_to_add_one() } else { String::new() }
        );
        let spec = debate::Spec {
            mode,
            editor_is_claude: common.client.as_ref().is_some_and(|it| it.contains("claude")),
            rounds: DEFAULT_ROUNDS,
            synthesizer: seats[0].id.clone(),
            ..debate::Spec::default()
        };
        Ok(Draft { spec, seats, notes })
    }

    fn debate_panel(
        &self,
        common: &requests::Common,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Panel> {
        let models = &common.models;
        let of_providers = |names: &[String]| self.panel_of(names, |_| false);
        match &common.client {
            Some(client) if self.is_hosted(common, notes)? => {
                let names = if models.is_empty() { &default_subagents(client) } else { models };
                self.panel_of(names, |_| true)
            }
            Some(_) if !models.is_empty() => self.panel(common),
            None if models.is_empty() => match self.registry.default_panel().as_slice() {
                // The report says that two seats of one model are one opinion.
                [only] => of_providers(&[only.source.name.clone(), only.source.name.clone()]),
                _ => of_providers(models),
            },
            _ => of_providers(models),
        }
    }

    fn follow_up(&self, request: &requests::Debate, earlier: &Session) -> anyhow::Result<Draft> {
        let id = &earlier.run.id;
        ensure!(earlier.is_done, "Run {id} is not finished. `brainstorm resume {id}` finishes it.");
        let in_terminal = EditorsPart { participate: Some(false), ..EditorsPart::default() };
        let (models, editor) =
            (&request.quick.topic.common.models, request.editor.as_ref().unwrap_or(&in_terminal));
        ensure!(
            request.system_prompt.is_none() && !editor.votes(),
            "A follow-up keeps its debate's system prompt and seats. Leave out `systemPrompt`, and give an `analysis` as evidence."
        );
        let (mut spec, mut seats) = match &earlier.run.spec {
            Spec::Debate(spec) => ((**spec).clone(), earlier.run.seats.clone()),
            Spec::Ask(_)
            | Spec::Consensus(_)
            | Spec::Critiques(_)
            | Spec::Judging(_)
            | Spec::Listing(_)
            | Spec::Review(_) => as_debate(&earlier.run)?,
        };
        (spec.rounds, spec.evidence, spec.earlier) = (1, None, Some(Arc::new(earlier.run.clone())));
        ensure!(
            spec.mode != Mode::Hosted || request.editor.is_some(),
            "The editor's subagents held seats in that run, so only an editor can ask them a follow-up."
        );
        if !models.is_empty() {
            let is_hosted =
                |name: &str| earlier.run.hosted_seats().any(|it| model_of(&it.id) == name);
            let seated = seats.iter().filter(|seat| seat.is_panelist()).map(|seat| &seat.id);
            ensure!(
                self.panel_of(models, is_hosted)?.ids().iter().eq(seated),
                "A follow-up goes to the same panel. Leave out `models`, or leave out `session_id` to start a new debate."
            );
        }
        let leaves = editor.participate == Some(false);
        // These seats stay, so that their labels in the history keep their names.
        for seat in seats
            .iter_mut()
            .filter(|it| it.part == Part::Analyst || (it.part == Part::Editor && leaves))
        {
            seat.part = Part::Absent;
        }
        if spec.mode == Mode::Interactive && leaves {
            spec.mode = Mode::Api;
        }
        let mut notes = vec![NOT_BLIND.to_owned()];
        let mode = request.quick.topic.common.mode;
        if mode.is_some_and(|mode| (mode == Mode::Hosted) != (spec.mode == Mode::Hosted))
            || (editor.participate == Some(true) && spec.mode == Mode::Api)
        {
            notes.push("A follow-up keeps its debate's mode.".into());
        }
        Ok(Draft { spec, seats, notes })
    }

    /// Whether the editor's subagents take every seat.
    fn is_hosted(
        &self,
        requests::Common { models, mode, .. }: &requests::Common,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<bool> {
        let registry = &self.registry;
        let are_bare = models.iter().all(|name| is_bare(name));
        let why = match mode {
            Some(Mode::Hosted) => return Ok(true),
            _ if !are_bare => return Ok(false),
            None if !models.is_empty() => {
                let is_ready = |name: &String| {
                    registry.participant(name).is_ok_and(|it| it.problem().is_none())
                };
                return Ok(!models.iter().any(is_ready));
            }
            None => {
                registry.check()?;
                registry.default_panel().is_empty().then(|| {
                    let advice = registry.how_to_add_one();
                    format!("No provider is ready, so this debate is hosted. {advice}")
                })
            }
            Some(_) => {
                registry.check()?;
                let unknown = models.iter().find(|name| !registry.knows(name.trim()));
                unknown.map(|name| format!("`{name}` is not a provider, so this debate is hosted. Write provider:model to have the server call it."))
            }
        };
        notes.extend(why.clone());
        Ok(why.is_some())
    }
}

impl EditorsPart {
    fn votes(&self) -> bool {
        given(&self.analysis).is_some() && self.analysis_role == Some(AnalysisRole::Vote)
    }
}

/// The models of another kind of run, as a debate's panel.
fn as_debate(run: &Run) -> anyhow::Result<(debate::Spec, Vec<Seat>)> {
    let seated = |seat: &Seat| {
        let part = if seat.is_asked_by_server() { Part::Panelist } else { Part::Absent };
        Seat { part, access: Default::default(), ..seat.clone() }
    };
    let seats: Vec<_> = run.seats.iter().map(seated).collect();
    let first = seats.iter().find(|seat| seat.is_panelist()).context("That run asked no model.")?;
    let mode = if run.has_hosted_seat() { Mode::Hosted } else { Mode::Api };
    Ok((debate::Spec { synthesizer: first.id.clone(), mode, ..debate::Spec::default() }, seats))
}
