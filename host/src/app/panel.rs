//! Turns the names in a request into its panel, and decides which of them are providers' models and
//! which are the editor's subagents.

use anyhow::{anyhow, ensure};
use brainstorm_core::flow::debate::Mode;
use brainstorm_core::name::{Name, check_size, is_routed, seat_names};
use brainstorm_core::tally::distinct_models;
use brainstorm_core::vendor::{identify, vendor_of};
use brainstorm_core::{EDITORS_MODEL, Reply, Seat, SeatRole, model_of};

use super::{App, requests};
use crate::providers::{NoProvider, Participant};

const CLAUDE_MODELS: [&str; 3] = ["opus", "sonnet", "haiku"];

/// The models that answer a call. They are in the order in which they were named, and have distinct
/// ids.
#[derive(Default)]
pub(super) struct Panel(Vec<Member>);

enum Member {
    Provider(Participant),
    /// One of the editor's subagents, with the id of its hosted seat.
    Subagent(String),
}

impl Member {
    /// Returns why this member can't be asked, such as a missing key. None if it is ready.
    fn problem(&self) -> Option<String> {
        let Self::Provider(Participant { id, provider, .. }) = self else { return None };
        provider.problem.as_ref().map(|problem| format!("{id}: {}", problem.message))
    }
}

impl App {
    /// Returns the panel for a request whose defaults have been filled in. It is never empty. Only
    /// a call from an editor can have subagents, and `mode: api` rules them out.
    pub(super) fn panel(&self, common: &requests::CommonOptions) -> anyhow::Result<Panel> {
        let requests::CommonOptions { models, mode, client, .. } = common;
        let Some(client) = client.as_ref().filter(|_| *mode != Some(Mode::Api)) else {
            return self.panel_of(models, |_| false);
        };
        let is_hosted = *mode == Some(Mode::Hosted);
        if models.is_empty() && (is_hosted || self.registry.is_left_to_editor(client)) {
            return self.panel_of(&default_subagents(client), |_| true);
        }
        if is_hosted {
            // `provider:model` goes to the provider only if a bare name stands beside it. Otherwise
            // `mode: hosted` would have no effect.
            let is_mixed = models.iter().any(|name| is_bare(name));
            return self.panel_of(models, |name| is_bare(name) || !is_mixed);
        }
        self.panel_of(models, |name| self.names_subagent(name))
    }

    /// Returns true if `name` is a bare model name that is no provider's, such as `opus`. Any other
    /// unknown name is more likely a mistyped provider, which gets an error.
    pub(super) fn names_subagent(&self, name: &str) -> bool {
        let is_model = vendor_of(name).is_some() || name == EDITORS_MODEL;
        is_bare(name) && is_model && !self.registry.knows(name)
    }

    /// Builds the panel of `names`, in their order. Those for which `is_subagent` is true get
    /// hosted seats. With no `names`, it returns the default panel of providers.
    pub(super) fn panel_of(
        &self,
        names: &[String],
        is_subagent: impl Fn(&str) -> bool,
    ) -> anyhow::Result<Panel> {
        let (hosted, asked): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|name| is_subagent(name.trim()));
        if hosted.is_empty() {
            return Ok(Panel(
                self.registry.panel(names)?.into_iter().map(Member::Provider).collect(),
            ));
        }

        check_size(names.len())?;
        for name in &hosted {
            Name::parse(name).map_err(|message| anyhow!(message))?;
            ensure!(
                !is_routed(name),
                "`{name}` names a harness, and the editor can't stand in for one. Leave out `mode`."
            );
        }

        let hosted_ids = seat_names(hosted.iter().map(|name| name.trim()))?;
        let mut subagents = hosted_ids.into_iter().map(Member::Subagent);
        let participants =
            if asked.is_empty() { Vec::new() } else { self.registry.panel(&asked)? };
        let mut providers = participants.into_iter().map(Member::Provider);
        let member = |name: &String| {
            if is_subagent(name.trim()) { subagents.next() } else { providers.next() }
        };
        Ok(Panel(names.iter().filter_map(member).collect()))
    }
}

/// Returns true if `name` is a single word, as a provider's or a subagent's name is, and not
/// `provider:model` or a name with an `@`.
pub(super) fn is_bare(name: &str) -> bool {
    !name.contains([':', '@'])
}

/// Returns the three subagents that the editor `client` seats when it names none. Another vendor's
/// editor can't run Claude's models, and we don't know its own, so its seats count as one model.
pub(super) fn default_subagents(client: &str) -> Vec<String> {
    let runs_others =
        vendor_of(client).is_some_and(|vendor| Some(vendor) != vendor_of(CLAUDE_MODELS[0]));
    let models = if runs_others { [EDITORS_MODEL; 3] } else { CLAUDE_MODELS };
    models.map(String::from).into()
}

impl Panel {
    /// Removes the members that can't be asked, and adds a sentence to `notes` for each. A "no
    /// provider" error also becomes a note. The panel may be empty afterwards.
    pub fn without_unready(
        panel: anyhow::Result<Self>,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let mut panel = match panel {
            Err(error) if error.is::<NoProvider>() => {
                notes.push(error.to_string());
                Self::default()
            }
            panel => panel?,
        };
        for problem in panel.0.iter().filter_map(Member::problem) {
            notes.push(format!("Left out of the panel: {problem}"));
        }
        panel.0.retain(|member| member.problem().is_none());
        Ok(panel)
    }

    /// Returns the panel if at least one member can be asked. Otherwise it fails with
    /// [`NoProvider`], which lists each member's problem.
    pub fn require_one_ready(self) -> anyhow::Result<Self> {
        let problems: Vec<_> = self.0.iter().filter_map(Member::problem).collect();
        if problems.len() == self.0.len() {
            return Err(NoProvider(problems.join(" ")).into());
        }
        Ok(self)
    }

    pub fn ids(&self) -> Vec<String> {
        let id = |member: &Member| match member {
            Member::Provider(Participant { id, .. }) | Member::Subagent(id) => id.clone(),
        };
        self.0.iter().map(id).collect()
    }

    /// Returns the ids of the subagents.
    pub fn hosted_ids(&self) -> Vec<String> {
        let id = |member: &Member| match member {
            Member::Provider(_) => None,
            Member::Subagent(id) => Some(id.clone()),
        };
        self.0.iter().filter_map(id).collect()
    }

    /// Returns the providers' models, without the subagents.
    pub fn participants(&self) -> Vec<Participant> {
        let participant = |member: &Member| match member {
            Member::Provider(participant) => Some(participant.clone()),
            Member::Subagent(_) => None,
        };
        self.0.iter().filter_map(participant).collect()
    }

    /// Returns a seat for each member. `seat` makes the seat of a provider's model, and a subagent
    /// gets a panelist's seat with no provider.
    pub fn seats(&self, seat: fn(&Participant) -> Seat) -> Vec<Seat> {
        let seated = |member: &Member| match member {
            Member::Provider(participant) => seat(participant),
            Member::Subagent(id) => Seat::without_provider(id, SeatRole::Panelist),
        };
        self.0.iter().map(seated).collect()
    }

    /// Counts the distinct models on the panel, as far as their names show.
    pub fn distinct_model_count(&self) -> usize {
        // Models are counted from replies, so each member gets an empty one.
        let reply = |member: &Member| match member {
            Member::Provider(participant) => participant.reply(Ok("".into())),
            Member::Subagent(id) => Reply::from_editor(id, model_of(id), Ok("".into())),
        };
        let named = Vec::from_iter(self.0.iter().map(reply));
        let mut counted = named.clone();
        for reply in counted.iter_mut().filter(|reply| reply.is_from_editor()) {
            identify(reply, &named);
        }
        distinct_models(&counted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_editor_that_may_run_claude_gets_its_models_as_seats() {
        for (client, first) in [
            ("claude-code", "opus"),
            ("cursor-vscode", "opus"),
            ("codex-mcp-client", EDITORS_MODEL),
            ("gemini-cli-mcp-client", EDITORS_MODEL),
        ] {
            assert_eq!(default_subagents(client)[0], first, "{client}");
        }
    }
}
