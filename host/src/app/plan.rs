//! Defines [`Plan`], a run that has not begun. [`App::plan`] makes every plan, so no tool can skip
//! the config's defaults.

use std::path::PathBuf;

use brainstorm_core::{Log, LogEntry, Run, Seat, Spec, labels};
use serde_json::Value;

use super::{App, records, requests};
use crate::engine::{Saving, Session};
use crate::store;

/// A run that has not begun: its spec, its seats, its cost cap and whether to save it.
#[derive(Clone)]
pub struct Plan {
    spec: Spec,
    seats: Vec<Seat>,
    max_cost_usd: Option<f64>,
    /// Data that the calling front end stores with the run, to answer later calls on it.
    origin: Value,
    /// The entries with which the run's log starts.
    entries: Vec<LogEntry>,
    save: bool,
    is_dry_run: bool,
    shows_prompts: bool,
    /// The caller's folder, under whose project the run is saved. None for the server's own folder.
    folder: Option<PathBuf>,
    /// The id of the run that this one continues, and whose id it takes over.
    continues: Option<String>,
    /// Set if the run is one of a batch under one cap. It is how much of the cap the others have
    /// spent or reserved.
    taken_by_batch_usd: Option<f64>,
}

/// The options that a caller can give for any flow. The config's `defaults` fill in the rest.
#[derive(Default)]
pub struct PlanOptions<'a> {
    pub max_cost_usd: Option<f64>,
    /// Keep the run, though history has not been turned on.
    pub save: bool,
    /// Only say what the run would send and cost.
    pub is_dry_run: bool,
    /// A dry run also shows its first prompts.
    pub shows_prompts: bool,
    /// The run that this one follows up. Its cost cap and its wish to save carry over.
    pub earlier: Option<&'a Session>,
}

impl PlanOptions<'_> {
    /// Returns options with only a cost cap, for a tool that has no `save` or `dry_run` argument.
    pub fn with_cap(max_cost_usd: Option<f64>) -> Self {
        Self { max_cost_usd, ..Self::default() }
    }
}

impl From<&requests::CommonOptions> for PlanOptions<'_> {
    fn from(common: &requests::CommonOptions) -> Self {
        Self {
            max_cost_usd: common.max_cost_usd,
            save: common.save,
            is_dry_run: common.dry_run || common.show_prompts,
            shows_prompts: common.show_prompts,
            earlier: None,
        }
    }
}

impl App {
    /// Makes a plan. Its cost cap is the caller's, or else the config's, or else that of the run
    /// which it follows up. It asks to be saved if any of the three does.
    pub fn plan(&self, spec: impl Into<Spec>, seats: Vec<Seat>, options: PlanOptions) -> Plan {
        let defaults = &self.registry.choices.defaults;
        let earlier_cap = options.earlier.and_then(|earlier| earlier.run.max_cost_usd);
        let earlier_is_saved = options.earlier.is_some_and(|earlier| earlier.saving.is_some());
        Plan {
            spec: spec.into(),
            seats,
            max_cost_usd: options.max_cost_usd.or(defaults.max_cost_usd).or(earlier_cap),
            origin: Value::Null,
            entries: Vec::new(),
            save: options.save || defaults.save == Some(true) || earlier_is_saved,
            is_dry_run: options.is_dry_run,
            shows_prompts: options.shows_prompts,
            folder: None,
            continues: None,
            taken_by_batch_usd: None,
        }
    }

    /// Creates the session for `plan`, with anonymous labels on its seats and the plan's entries in
    /// its log. The `history` setting, where it is set, overrules the plan's wish to be saved.
    pub(super) fn session_for(&self, id: &str, plan: Plan) -> Session {
        let Plan { spec, mut seats, max_cost_usd, origin, entries, save, folder, .. } = plan;
        labels::assign(&mut seats, &spec.texts());
        let mut session = Session::load(Run {
            id: id.to_owned(),
            created_at: store::stamp(jiff::Timestamp::now()),
            spec,
            seats,
            max_cost_usd,
            origin,
            log: Log::default(),
        });

        let history = self.recording.history;
        if let Some(taken) = plan.taken_by_batch_usd {
            session.taken_by_others_usd = taken;
        } else if history.unwrap_or(save) {
            session.saving = Some(Saving::default());
        } else if save {
            session.warnings.push(records::TURNED_OFF.into());
        }
        if self.recording.records_spending(save) {
            session.save_target = Some(self.recording.save_target(folder));
        }
        session.record_editor_entries(entries);
        session
    }
}

impl Plan {
    /// Adds entries for the run's log that are known before any model is asked.
    pub fn with_entries(mut self, entries: impl IntoIterator<Item = LogEntry>) -> Self {
        self.entries.extend(entries);
        self
    }

    /// Adds notes for the user to the run's log.
    pub fn with_notes(self, notes: impl IntoIterator<Item = String>) -> Self {
        self.with_entries(notes.into_iter().map(LogEntry::Note))
    }

    /// Stores the data that the calling front end needs to answer later calls on the run.
    pub fn with_origin(self, origin: Value) -> Self {
        Self { origin, ..self }
    }

    /// Has the run saved under the project of the caller's folder. With None, the server's own
    /// folder is used.
    pub fn in_folder(self, folder: Option<PathBuf>) -> Self {
        Self { folder, ..self }
    }

    /// Gives the run the id of the one that it continues, so that the id always means the latest
    /// state.
    pub(super) fn continuing(self, id: Option<String>) -> Self {
        Self { continues: id, ..self }
    }

    /// Returns a copy of this plan with only the seat at `index`.
    pub(super) fn for_seat(&self, index: usize) -> Self {
        Self { seats: vec![self.seats[index].clone()], ..self.clone() }
    }

    /// Makes the run one of a batch, whose other runs have spent or reserved `taken_usd` of its
    /// cap. The run is then not saved in the history, where it would pass for the user's latest
    /// run. Its spending is still recorded.
    pub(super) fn in_batch(self, taken_usd: f64) -> Self {
        Self { taken_by_batch_usd: Some(taken_usd), ..self }
    }

    /// Returns the id that the run must take over from an earlier one. None if it gets a new id.
    pub fn continued_id(&self) -> Option<&str> {
        self.continues.as_deref()
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn seats(&self) -> &[Seat] {
        &self.seats
    }

    pub fn entries(&self) -> &[LogEntry] {
        &self.entries
    }

    pub fn max_cost_usd(&self) -> Option<f64> {
        self.max_cost_usd
    }

    pub fn asks_to_save(&self) -> bool {
        self.save
    }

    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    pub fn shows_prompts(&self) -> bool {
        self.shows_prompts
    }
}
