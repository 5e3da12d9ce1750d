//! From the names in a request to its panel: who is a provider's model, and who is one of the
//! editor's subagents.

use anyhow::{anyhow, ensure};
use brainstorm_core::flow::debate::Mode;
use brainstorm_core::name::{Name, check_size, is_routed, seat_names};
use brainstorm_core::tally::distinct_models;
use brainstorm_core::vendor::{identify, vendor_of};
use brainstorm_core::{EDITORS_MODEL, Part, Reply, Seat, model_of};

use super::{App, requests};
use crate::providers::{NoProvider, Participant};

const CLAUDE_MODELS: [&str; 3] = ["opus", "sonnet", "haiku"];

/// Its members are in the order in which they were named, and have distinct ids.
#[derive(Default)]
pub(super) struct Panel(Vec<Member>);

enum Member {
    Provider(Participant),
    /// The id of a hosted seat.
    Subagent(String),
}

impl Member {
    /// Why it can't be asked, such as a missing key.
    fn problem(&self) -> Option<String> {
        let Self::Provider(Participant { id, provider, .. }) = self else { return None };
        provider.problem.as_ref().map(|problem| format!("{id}: {}", problem.message))
    }
}

impl App {
    /// The panel of a request whose defaults have been filled in. It is never empty.
    pub(super) fn panel(&self, common: &requests::Common) -> anyhow::Result<Panel> {
        let requests::Common { models, mode, client, .. } = common;
        let Some(client) = client.as_ref().filter(|_| *mode != Some(Mode::Api)) else {
            return self.panel_of(models, |_| false);
        };
        let is_hosted = *mode == Some(Mode::Hosted);
        if models.is_empty() && (is_hosted || self.registry.is_left_to_editor(client)) {
            return self.panel_of(&default_subagents(client), |_| true);
        }
        if is_hosted {
            // A full name is a provider's only beside a bare one, or else `mode` would mean nothing.
            let is_mixed = models.iter().any(|name| is_bare(name));
            return self.panel_of(models, |name| is_bare(name) || !is_mixed);
        }
        self.panel_of(models, |name| self.names_subagent(name))
    }

    /// Whether it names a model and no provider. Any other unknown name is more likely a mistyped
    /// provider, which gets an error.
    pub(super) fn names_subagent(&self, name: &str) -> bool {
        let is_model = vendor_of(name).is_some() || name == EDITORS_MODEL;
        is_bare(name) && is_model && !self.registry.knows(name)
    }

    /// With no `names`, it is the default panel of providers.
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
        let member = |name: &String| match is_subagent(name.trim()) {
            true => subagents.next(),
            false => providers.next(),
        };
        Ok(Panel(names.iter().filter_map(member).collect()))
    }
}

/// Whether it is a single word, as a provider's or a subagent's name is, and not `provider:model`.
pub(super) fn is_bare(name: &str) -> bool {
    !name.contains([':', '@'])
}

/// The seats that an editor fills when it names none. Another vendor's editor can't run Claude's
/// models, and we don't know its own, so its seats count as one model.
pub(super) fn default_subagents(client: &str) -> Vec<String> {
    let runs_others = vendor_of(client).is_some_and(|it| Some(it) != vendor_of(CLAUDE_MODELS[0]));
    let models = if runs_others { [EDITORS_MODEL; 3] } else { CLAUDE_MODELS };
    models.map(String::from).into()
}

impl Panel {
    /// `notes` gets a sentence for each seat that is left out. The panel may be empty afterwards.
    pub fn less_those_not_ready(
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
        notes.extend(
            panel
                .0
                .iter()
                .filter_map(Member::problem)
                .map(|it| format!("Left out of the panel: {it}")),
        );
        panel.0.retain(|member| member.problem().is_none());
        Ok(panel)
    }

    pub fn if_any_is_ready(self) -> anyhow::Result<Self> {
        match self.0.iter().map(Member::problem).collect::<Option<Vec<_>>>() {
            Some(problems) => Err(NoProvider(problems.join(" ")).into()),
            None => Ok(self),
        }
    }

    pub fn ids(&self) -> Vec<String> {
        let id = |member: &Member| match member {
            Member::Provider(Participant { id, .. }) | Member::Subagent(id) => id.clone(),
        };
        self.0.iter().map(id).collect()
    }

    pub fn hosted_ids(&self) -> Vec<String> {
        let id = |member: &Member| match member {
            Member::Provider(_) => None,
            Member::Subagent(id) => Some(id.clone()),
        };
        self.0.iter().filter_map(id).collect()
    }

    pub fn participants(&self) -> Vec<Participant> {
        let participant = |member: &Member| match member {
            Member::Provider(participant) => Some(participant.clone()),
            Member::Subagent(_) => None,
        };
        self.0.iter().filter_map(participant).collect()
    }

    /// `seat` seats a provider's model.
    pub fn seats(&self, seat: fn(&Participant) -> Seat) -> Vec<Seat> {
        let seated = |member: &Member| match member {
            Member::Provider(participant) => seat(participant),
            Member::Subagent(id) => Seat::unsourced(id, Part::Panelist),
        };
        self.0.iter().map(seated).collect()
    }

    /// How many different models it has, as far as their names show.
    pub fn models(&self) -> usize {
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
