//! Named panels and the config's `defaults`, for what a request leaves out.

use anyhow::ensure;
use brainstorm_core::Question;
use brainstorm_core::flow::debate::Mode;
use brainstorm_core::look::Revision;
use tokio_util::sync::CancellationToken;

use super::{App, requests};
use crate::config::Defaults;
use crate::text::given;
use brainstorm_project::Workspace;

impl App {
    /// Turns a panel's name into its models. Returns advice for a user who has no real panel yet.
    pub(super) fn fill(&self, common: &mut requests::Common) -> anyhow::Result<Option<String>> {
        let choices = &self.registry.choices;
        common.fill_deep(&choices.defaults);
        let is_hosted = common.mode == Some(Mode::Hosted);
        if let Some(name) = given(&common.panel) {
            ensure!(common.models.is_empty(), "Give `panel` or `models`, not both.");
            common.models = choices.panel(name)?.into();
        } else if common.models.is_empty() && !is_hosted {
            common.models = self.registry.chosen_models()?;
        }
        if !common.models.is_empty() || is_hosted {
            return Ok(None);
        }
        Ok(match &self.registry.default_panel()[..] {
            [only] if only.provider.serves_many() => Some(format!(
                "The panel has one model, and {} serves others. `brainstorm setup --yes` makes a panel of different ones.",
                only.provider.name
            )),
            _ => None,
        })
    }

    /// Lets the models look into the project, where `deep` asks for that. Returns why they can't.
    pub(super) fn allow_lookups(
        &self,
        question: &mut Question,
        common: &requests::Common,
        workspace: anyhow::Result<Workspace>,
    ) -> Option<String> {
        common.deep.filter(|deep| *deep)?;
        let find = || workspace?.at(None)?.repository(&CancellationToken::new());
        match tokio::task::block_in_place(find) {
            Ok(repository) => {
                question.view = Some(repository.view(Revision::Working));
                None
            }
            Err(error) => Some(format!("Nothing could be looked up. {error:#}")),
        }
    }

    /// Whether a request may need the project though it names no file.
    pub fn is_deep(&self, common: &requests::Common) -> bool {
        common.deep.or(self.registry.choices.defaults.deep) == Some(true)
    }
}

impl requests::Common {
    pub(super) fn fill_deep(&mut self, defaults: &Defaults) {
        self.deep = self.deep.or(defaults.deep);
    }
}

impl requests::Debate {
    pub(super) fn fill(&mut self, defaults: &Defaults) {
        self.rounds = self.rounds.or(defaults.rounds.map(Into::into));
        self.synthesis = self.synthesis.or(defaults.synthesis);
        self.synthesizer = self.synthesizer.take().or_else(|| defaults.synthesizer.clone());
        self.quick.style = self.quick.style.or(defaults.style);
        self.stop = self.stop.or(defaults.stop.filter(|_| !self.quick.choices.is_empty()));
        self.editor
            .iter_mut()
            .for_each(|editor| editor.participate = editor.participate.or(defaults.participate));
    }
}

impl requests::Review {
    /// `base` is for a request that names no other change.
    pub(super) fn fill(&mut self, defaults: &Defaults, takes_base: bool) {
        for (own, default) in
            [(&mut self.focus, &defaults.focus), (&mut self.paths, &defaults.paths)]
        {
            if own.is_empty() {
                own.clone_from(default);
            }
        }
        // What the config keeps from models stays kept from them.
        self.exclude.extend(defaults.exclude.iter().cloned());
        self.instructions = self.instructions.take().or_else(|| defaults.instructions.clone());
        self.base = self.base.take().or_else(|| defaults.base.clone().filter(|_| takes_base));
        self.max_diff_kb = self.max_diff_kb.or(defaults.max_diff_kb);
        self.fail_on = self.fail_on.or(defaults.fail_on);
        self.min_agreement = self.min_agreement.or(defaults.min_agreement.map(Into::into));
    }
}
