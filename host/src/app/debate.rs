//! Plans a debate, or a follow-up to an earlier run: chooses its mode, its seats and its
//! synthesizer.

use std::sync::Arc;

use anyhow::{Context, ensure};
use brainstorm_core::flow::debate::{self, ANALYST, EDITOR, Mode, Stop};
use brainstorm_core::{LogEntry, Run, Seat, SeatRole, Spec, model_of};
use brainstorm_project::Notes;

use super::panel::{Panel, default_subagents, is_bare};
use super::requests::{self, AnalysisRole, EditorOptions};
use super::{App, Plan, PlanOptions, QuestionInputs, questions};
use crate::engine::Session;
use crate::roster;
use crate::text::given;

const DEFAULT_ROUNDS: usize = 3;
const NOT_BLIND: &str = "The models have read each other's earlier answers, so their agreement on a follow-up weighs \
     less.";

/// A debate's spec and seats, before the question and the request's options have been applied.
struct DebateDraft {
    spec: debate::Spec,
    seats: Vec<Seat>,
    notes: Vec<String>,
}

impl App {
    /// Plans the debate that `request` asks for. With an `earlier` run, the debate is a follow-up:
    /// a further question for that run's panel, which keeps its history.
    pub fn plan_debate(
        &self,
        mut request: requests::DebateRequest,
        QuestionInputs { mut files, workspace }: QuestionInputs,
        earlier: Option<&Session>,
    ) -> anyhow::Result<Plan> {
        let mut question =
            request.quick.topic.take_question(&mut files, given(&request.system_prompt))?;
        let names_synthesizer = request.synthesizer.is_some();
        let advice = self.fill_debate(&mut request, earlier.is_some())?;
        let DebateDraft { mut spec, mut seats, mut notes } = match earlier {
            Some(earlier) => self.follow_up(&request, earlier)?,
            None => self.first_debate(&request)?,
        };

        question.instructions = question.instructions.or(spec.question.instructions);
        // A follow-up to a deep debate keeps its lookups, unless the request turns them off.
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
        spec.weighs_options = request.is_for_record;

        notes.extend(files.notes);
        if spec.mode == Mode::Hosted {
            for file in &spec.question.attachments {
                notes.push(format!(
                    "{} is not in the prompt: hosted prompts are text. No answer counts without it.",
                    file.name
                ));
            }
        }

        // The config's synthesizer is a provider's model, which no subagent can stand in for.
        if let Some(name) = given(&request.synthesizer)
            && (names_synthesizer || has_provider(&seats))
        {
            self.seat_synthesizer(name.trim(), &mut spec, &mut seats)?;
        }

        let editor = request.editor.unwrap_or_default();
        let vote = add_analysis(&editor, &mut spec, &mut notes)?;

        let options = PlanOptions { earlier, ..PlanOptions::from(&request.quick.topic.common) };
        Ok(self.plan(spec, seats, options).with_notes(notes).with_entries(vote))
    }

    /// Makes the model `name` the debate's synthesizer, in place of any earlier judge. If it is not
    /// a panelist, it gets a judge's seat. That seat is a subagent's if the debate has no
    /// provider's model, or is hosted and `name` is a subagent's.
    fn seat_synthesizer(
        &self,
        name: &str,
        spec: &mut debate::Spec,
        seats: &mut Vec<Seat>,
    ) -> anyhow::Result<()> {
        let had_provider = has_provider(seats);
        seats.retain(|seat| seat.part != SeatRole::Judge);
        let is_panelist = |id: &str| seats.iter().any(|seat| seat.is_panelist() && seat.id == id);
        if is_panelist(name) {
            spec.synthesizer = name.to_owned();
            return Ok(());
        }

        let is_subagent = !had_provider || (spec.mode == Mode::Hosted && self.names_subagent(name));
        let judge = if is_subagent {
            Seat::without_provider(name, SeatRole::Judge)
        } else {
            roster::seat(&self.registry.participant(name)?, SeatRole::Judge)
        };
        spec.synthesizer.clone_from(&judge.id);
        // The name may be another spelling of a panelist's id.
        if !is_panelist(&judge.id) {
            seats.push(judge);
        }
        Ok(())
    }

    /// Fills in what `request` leaves out from the config's defaults, and returns any advice about
    /// the panel. A follow-up keeps its debate's panel and style, whatever the defaults are by now.
    fn fill_debate(
        &self,
        request: &mut requests::DebateRequest,
        is_follow_up: bool,
    ) -> anyhow::Result<Option<String>> {
        let defaults = &self.registry.choices.defaults;
        if !is_follow_up {
            request.fill_defaults(defaults);
        }
        let common = &mut request.quick.topic.common;
        if is_follow_up && common.panel.is_none() {
            common.fill_deep(defaults);
            return Ok(None);
        }
        let named_models = !common.models.is_empty();
        let advice = self.fill_common(common)?;
        // A panel's bare names are providers, and not the editor's subagents.
        if !named_models && !common.models.is_empty() {
            common.mode = common.mode.or(Some(Mode::Api));
        }
        Ok(advice)
    }

    /// Seats a debate that follows no other. It is hosted if a subagent has a seat, and interactive
    /// if the editor speaks itself. Fails with fewer than two seats.
    fn first_debate(&self, request: &requests::DebateRequest) -> anyhow::Result<DebateDraft> {
        let common = &request.quick.topic.common;
        let editor = request.editor.as_ref();
        let models = &common.models;
        let mut notes = Vec::new();
        let panel = self.debate_panel(common, &mut notes)?;
        let mut seats = panel.seats(roster::panelist);

        // By default, an editor that gave its analysis takes no turns.
        let participates = |editor: &EditorOptions| {
            editor.participate.unwrap_or(given(&editor.analysis).is_none())
        };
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
            seats.push(Seat::without_provider(EDITOR, SeatRole::Editor));
        }
        if editor.is_some_and(EditorOptions::votes) {
            seats.push(Seat::without_provider(ANALYST, SeatRole::Analyst));
        }
        ensure!(
            seats.len() >= 2,
            "A debate needs at least 2 models, and has only {0}. Name a second, or name {0} twice. {1}",
            seats[0].id,
            if models.is_empty() { self.registry.how_to_add_one() } else { String::new() }
        );

        let spec = debate::Spec {
            mode,
            editor_is_claude: common
                .client
                .as_ref()
                .is_some_and(|client| client.contains("claude")),
            rounds: DEFAULT_ROUNDS,
            synthesizer: seats[0].id.clone(),
            ..debate::Spec::default()
        };
        Ok(DebateDraft { spec, seats, notes })
    }

    /// Returns the panel of a new debate: subagents, providers' models, or both. In a terminal, a
    /// default panel of one model gets two seats, since a debate needs two.
    fn debate_panel(
        &self,
        common: &requests::CommonOptions,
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

    /// Returns the spec and the seats for a follow-up to the finished run `earlier`. It has one
    /// round by default. Fails if the request tries to change the panel, the system prompt or the
    /// seats.
    fn follow_up(
        &self,
        request: &requests::DebateRequest,
        earlier: &Session,
    ) -> anyhow::Result<DebateDraft> {
        let id = &earlier.run.id;
        ensure!(earlier.is_done, "Run {id} is not finished. `brainstorm resume {id}` finishes it.");
        let in_terminal = EditorOptions { participate: Some(false), ..EditorOptions::default() };
        let models = &request.quick.topic.common.models;
        let editor = request.editor.as_ref().unwrap_or(&in_terminal);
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
        spec.rounds = 1;
        spec.evidence = None;
        spec.earlier = Some(Arc::new(earlier.run.clone()));

        ensure!(
            spec.mode != Mode::Hosted || request.editor.is_some(),
            "The editor's subagents held seats in that run, so only an editor can ask them a follow-up."
        );
        if !models.is_empty() {
            let is_hosted =
                |name: &str| earlier.run.hosted_seats().any(|seat| model_of(&seat.id) == name);
            let seated = seats.iter().filter(|seat| seat.is_panelist()).map(|seat| &seat.id);
            ensure!(
                self.panel_of(models, is_hosted)?.ids().iter().eq(seated),
                "A follow-up goes to the same panel. Leave out `models`, or leave out `session_id` to start a new debate."
            );
        }

        let editor_leaves = editor.participate == Some(false);
        // These seats are marked absent and not removed, so that their labels in the history keep
        // their names.
        for seat in &mut seats {
            if seat.part == SeatRole::Analyst || (seat.part == SeatRole::Editor && editor_leaves) {
                seat.part = SeatRole::Absent;
            }
        }
        if spec.mode == Mode::Interactive && editor_leaves {
            spec.mode = Mode::Api;
        }

        let mut notes = vec![NOT_BLIND.to_owned()];
        let asked_mode = request.quick.topic.common.mode;
        let changes_hosting =
            asked_mode.is_some_and(|mode| (mode == Mode::Hosted) != (spec.mode == Mode::Hosted));
        let editor_joins = editor.participate == Some(true) && spec.mode == Mode::Api;
        if changes_hosting || editor_joins {
            notes.push("A follow-up keeps its debate's mode.".into());
        }
        Ok(DebateDraft { spec, seats, notes })
    }

    /// Returns true if the editor's subagents take every seat. That is so if the request asks for
    /// it, or if it names only bare models that the server can't call. Where the caller may not
    /// expect it, `notes` gets the reason.
    fn is_hosted(
        &self,
        requests::CommonOptions { models, mode, .. }: &requests::CommonOptions,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<bool> {
        let registry = &self.registry;
        let are_bare = models.iter().all(|name| is_bare(name));
        match mode {
            Some(Mode::Hosted) => Ok(true),
            _ if !are_bare => Ok(false),
            None if !models.is_empty() => {
                let is_ready = |name: &String| {
                    registry.participant(name).is_ok_and(|model| model.problem().is_none())
                };
                Ok(!models.iter().any(is_ready))
            }
            None => {
                registry.check_settings()?;
                if !registry.default_panel().is_empty() {
                    return Ok(false);
                }
                let advice = registry.how_to_add_one();
                notes.push(format!("No provider is ready, so this debate is hosted. {advice}"));
                Ok(true)
            }
            Some(_) => {
                registry.check_settings()?;
                let unknown = models.iter().find(|name| !registry.knows(name.trim()));
                let Some(name) = unknown else { return Ok(false) };
                notes.push(format!(
                    "`{name}` is not a provider, so this debate is hosted. Write provider:model to \
                     have the server call it."
                ));
                Ok(true)
            }
        }
    }
}

/// Brings the editor's own analysis into the debate, if it gave one. An analysis that votes is
/// returned as an entry for the run's log. Any other is masked, and becomes evidence in `spec`.
fn add_analysis(
    editor: &EditorOptions,
    spec: &mut debate::Spec,
    notes: &mut Vec<String>,
) -> anyhow::Result<Option<LogEntry>> {
    let Some(analysis) = given(&editor.analysis) else { return Ok(None) };
    if editor.votes() {
        return Ok(Some(debate::editors_vote(analysis)?));
    }

    let mut masked = Notes::default();
    let analysis = masked.admit_text("the analysis", &debate::editors_answer(analysis)?);
    spec.evidence = Some(analysis.into());
    notes.extend(masked.into_lines());
    Ok(None)
}

/// Returns true if a provider's model fills any of `seats`.
fn has_provider(seats: &[Seat]) -> bool {
    seats.iter().any(|seat| seat.source.is_some())
}

impl EditorOptions {
    /// Returns true if the editor gave an analysis that is to count as a vote.
    fn votes(&self) -> bool {
        given(&self.analysis).is_some() && self.analysis_role == Some(AnalysisRole::Vote)
    }
}

/// Turns the seats of a run that was no debate into a debate's panel, for a follow-up. The first
/// panelist becomes the synthesizer.
fn as_debate(run: &Run) -> anyhow::Result<(debate::Spec, Vec<Seat>)> {
    let seated = |seat: &Seat| {
        let part = if seat.is_asked_by_server() { SeatRole::Panelist } else { SeatRole::Absent };
        Seat { part, access: Default::default(), ..seat.clone() }
    };
    let seats: Vec<_> = run.seats.iter().map(seated).collect();
    let first = seats.iter().find(|seat| seat.is_panelist()).context("That run asked no model.")?;
    let mode = if run.has_hosted_seat() { Mode::Hosted } else { Mode::Api };
    Ok((debate::Spec { synthesizer: first.id.clone(), mode, ..debate::Spec::default() }, seats))
}
