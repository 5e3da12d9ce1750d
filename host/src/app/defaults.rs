//! Fills in what a request leaves out, from the config's named panels and `defaults`.

use anyhow::ensure;
use brainstorm_core::Question;
use brainstorm_core::flow::debate::Mode;
use brainstorm_core::lookup::Revision;
use tokio_util::sync::CancellationToken;

use super::{App, requests};
use crate::config::Defaults;
use crate::text::given;
use brainstorm_project::Workspace;

impl App {
    /// Fills in `common.deep` and `common.models`. The models come from the named panel, or else
    /// from the config's `defaults`, which a call for the editor's subagents ignores. If they stay
    /// empty, the panel is later made of the providers that are ready. Fails if the call names both
    /// a panel and models.
    ///
    /// Returns advice for the user if that automatic panel would have only one model, although its
    /// provider also serves other makers' models.
    pub(super) fn fill_common(
        &self,
        common: &mut requests::CommonOptions,
    ) -> anyhow::Result<Option<String>> {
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
            [only] if only.provider.serves_many_makers() => Some(format!(
                "The panel has only one model, though {} serves others. `brainstorm setup --yes` \
                 makes a panel of different ones.",
                only.provider.name
            )),
            _ => None,
        })
    }

    /// Lets the models read and search the working tree, if `common.deep` is set. Returns a note
    /// for the user if that was asked for and no repository can be opened.
    pub(super) fn allow_lookups(
        &self,
        question: &mut Question,
        common: &requests::CommonOptions,
        workspace: anyhow::Result<Workspace>,
    ) -> Option<String> {
        if common.deep != Some(true) {
            return None;
        }
        let find = || workspace?.at(None)?.repository(&CancellationToken::new());
        match tokio::task::block_in_place(find) {
            Ok(repository) => {
                question.view = Some(repository.view(Revision::Working));
                None
            }
            Err(error) => Some(format!("The models could not look anything up. {error:#}")),
        }
    }

    /// Returns true if the request or the config turns lookups on, so that the project is needed
    /// even if no file is named.
    pub fn is_deep(&self, common: &requests::CommonOptions) -> bool {
        common.deep.or(self.registry.choices.defaults.deep) == Some(true)
    }
}

impl requests::CommonOptions {
    /// Takes `deep`, which allows lookups, from the config if the request leaves it out.
    pub(super) fn fill_deep(&mut self, defaults: &Defaults) {
        self.deep = self.deep.or(defaults.deep);
    }
}

impl requests::DebateRequest {
    /// Fills in the debate's options that the request leaves out.
    pub(super) fn fill_defaults(&mut self, defaults: &Defaults) {
        self.rounds = self.rounds.or(defaults.rounds.map(Into::into));
        self.synthesis = self.synthesis.or(defaults.synthesis);
        self.synthesizer = self.synthesizer.take().or_else(|| defaults.synthesizer.clone());
        self.quick.style = self.quick.style.or(defaults.style);
        self.stop = self.stop.or(defaults.stop.filter(|_| !self.quick.choices.is_empty()));
        if let Some(editor) = &mut self.editor {
            editor.participate = editor.participate.or(defaults.participate);
        }
    }
}

impl requests::ReviewRequest {
    /// Fills in the review's options that the request leaves out. The default `base` is used only
    /// with `takes_base`, which is for a request that names no change.
    pub(super) fn fill_defaults(&mut self, defaults: &Defaults, takes_base: bool) {
        if self.focus.is_empty() {
            self.focus.clone_from(&defaults.focus);
        }
        if self.paths.is_empty() {
            self.paths.clone_from(&defaults.paths);
        }
        // A request can add to the config's exclusions, but can't lift them.
        self.exclude.extend(defaults.exclude.iter().cloned());
        self.instructions = self.instructions.take().or_else(|| defaults.instructions.clone());
        self.base = self.base.take().or_else(|| defaults.base.clone().filter(|_| takes_base));
        self.max_diff_kb = self.max_diff_kb.or(defaults.max_diff_kb);
        self.fail_on = self.fail_on.or(defaults.fail_on);
        self.min_agreement = self.min_agreement.or(defaults.min_agreement.map(Into::into));
    }
}
