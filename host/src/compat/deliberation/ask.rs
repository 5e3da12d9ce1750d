//! deliberation-mcp's tools that ask one question, of one member or of the whole panel.

use std::path::PathBuf;

use brainstorm_core::chat::Access;
use brainstorm_core::flow::ask::{self, experts};
use brainstorm_core::tally::Status;
use brainstorm_core::{Flow, Seat, SeatRole};
use brainstorm_project::{Project, ProjectCopy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::context::{SaveReceipt, ToolContext};
use super::fault::{FAILED, ToolError};
use super::implement::{self, Implementation};
use super::json_tool;
use super::question::{AskArgs, PreparedQuestion};
use super::records::{SavedOpinion, SessionRecord};
use super::wire::MemberAnswer;
use crate::app::PlanOptions;
use crate::engine::Event;
use crate::failure::Failure;
use crate::mcp::{Call, Effects, Pace, Tool};
use crate::providers::{Participant, learn_keys};
use crate::roster;
use crate::roster::deliberation::{Purpose, Vendor};

const ONLY_AGENTS: &str = "Only ask-gpt and ask-gemini can implement a change.";

/// Each expert's tool, and its description.
const EXPERT_TOOLS: [(&str, &str); 7] = [
    ("architect", "Ask the panel to choose a design, with an action plan."),
    ("plan-reviewer", "Ask the panel whether a plan can be executed."),
    ("scope-analyst", "Ask the panel what a vague request leaves open."),
    ("code-reviewer", "Ask the panel about pasted code. For a change, use brainstorm_review."),
    ("security-analyst", "Ask the panel for threats, vulnerabilities and remedies."),
    ("researcher", "Ask the panel how a third-party library or API behaves."),
    ("debugger", "Ask the panel why something fails, with ranked causes."),
];

/// Defines the asking tools. `may_implement` says whether an agent CLI may edit the project. It is
/// fixed at start-up, because the client keeps the tools' annotations from then on.
pub fn tools(may_implement: bool) -> Vec<Tool> {
    let mut tools = vec![
        json_tool(
            "ask-all",
            "Get the whole panel's answers to one question, unmerged. In all ask \
             and expert tools the server reads `files`, and `developerInstructions` replaces the persona.",
            Pace::WaitToEnd,
            |call, ask| async { ask_panel(&ToolContext::new(call)?, ask, true).await },
        ),
        json_tool("ask-one", "Ask one member of the panel.", Pace::WaitToEnd, ask_one),
        json_tool("panel", "List whom ask-all would ask. Calls no model.", Pace::Instant, panel),
    ];
    for (name, vendor, description) in [
        ("ask-gpt", Vendor::Codex, "Ask GPT alone, through Codex, which can read the project."),
        (
            "ask-gemini",
            Vendor::Gemini,
            "Ask Gemini alone, through a CLI that can read the project.",
        ),
        ("ask-grok", Vendor::Grok, "Ask Grok alone. It sees only the prompt and files."),
        ("ask-openrouter", Vendor::OpenRouter, "Ask OpenRouter's default model alone."),
    ] {
        let writes = vendor.is_agent() && may_implement;
        let effects = Effects { read_only: !writes, destructive: writes, open_world: true };
        let handler = move |call, ask| ask_vendor(call, ask, vendor, writes);
        let mut tool = json_tool(name, description, Pace::WaitToEnd, handler).with_effects(effects);
        if vendor.is_agent() {
            let hint = if writes { "Have it edit the project" } else { "Off in the user's config" };
            tool = tool.with_argument("implement", json!({"type": "boolean", "description": hint}));
        }
        tools.push(tool);
    }
    for (name, description) in EXPERT_TOOLS {
        let handler = move |call, ask| async move {
            ask_panel(&ToolContext::new(call)?, AskArgs { expert: Some(name.into()), ..ask }, false)
                .await
        };
        let tool = json_tool(name, description, Pace::WaitToEnd, handler);
        tools.push(
            tool.with_argument("expert", json!({"type": "string", "description": "Ignored"})),
        );
    }
    tools
}

#[derive(Deserialize, JsonSchema)]
struct AskOneArgs {
    #[serde(flatten)]
    ask: AskArgs,
    /// A name from `panel`
    provider: String,
}

#[derive(Deserialize, JsonSchema)]
struct PanelArgs {
    #[schemars(extend("enum" = experts::NAMES))]
    expert: Option<String>,
    #[serde(rename = "cwd")]
    _cwd: Option<String>,
}

/// The result of `panel`.
#[derive(Serialize)]
struct PanelMembers {
    providers: Vec<String>,
    omitted: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The result of `ask-all` and of the experts' tools.
#[derive(Serialize)]
pub struct PanelAnswers {
    results: Vec<MemberAnswer>,
    omitted: Vec<OmittedAlias>,
    status: Status,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(flatten)]
    saved: Option<SaveReceipt>,
}

/// A model from the config that was left off the panel.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OmittedAlias {
    alias: String,
    model: String,
    experts: Option<Vec<String>>,
    ask_all: bool,
    consensus: bool,
}

/// The result of the tools that ask one member.
#[derive(Serialize)]
struct OneAnswer {
    result: MemberAnswer,
    #[serde(flatten)]
    implementation: Option<Implementation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Handles `panel`: lists the members that `ask-all` would ask for this expert.
async fn panel(call: Call, args: PanelArgs) -> Result<PanelMembers, ToolError> {
    let context = ToolContext::new(call)?;
    let panel = context.roster.panel(context.registry(), Purpose::Ask, args.expert.as_deref());
    Ok(PanelMembers {
        omitted: panel.omitted.iter().map(|(alias, _)| (*alias).to_owned()).collect(),
        warnings: context
            .warnings(context.check_size(&panel.members).err().map(|fault| fault.detail)),
        providers: names(&panel.members),
    })
}

/// Asks every member of the panel. With `saves`, the answers are also saved as a session, if the
/// config has persistence on.
pub async fn ask_panel(
    context: &ToolContext,
    ask: AskArgs,
    saves: bool,
) -> Result<PanelAnswers, ToolError> {
    let panel = context.roster.panel(context.registry(), Purpose::Ask, ask.expert.as_deref());
    context.check_size(&panel.members)?;
    let MemberReplies { replies, results, warnings } =
        ask_members(context, &panel.members, &ask).await?;
    let omitted = panel.omitted.iter().map(|(name, alias)| OmittedAlias {
        alias: (*name).to_owned(),
        model: alias.model.clone(),
        experts: alias.experts.clone(),
        ask_all: true,
        consensus: alias.consensus,
    });
    let opinions = replies.iter().map(SavedOpinion::from).collect();
    let record = SessionRecord {
        tool: "ask-all",
        ask: &ask,
        opinions,
        outcome: json!({"warnings": warnings}),
    };
    let saved = if saves { context.save(record).await } else { None };
    Ok(PanelAnswers {
        results,
        omitted: omitted.collect(),
        status: Status::from_replies(&replies),
        warnings,
        saved,
    })
}

/// Handles `ask-one`. If `provider` is not on the panel, the error lists who is.
async fn ask_one(
    call: Call,
    AskOneArgs { ask, provider }: AskOneArgs,
) -> Result<OneAnswer, ToolError> {
    let context = ToolContext::new(call)?;
    let roster = &context.roster;
    let registry = context.registry();
    let panel = roster.panel(registry, Purpose::Ask, ask.expert.as_deref()).members;
    let absent =
        |error| ToolError { panel: Some(names(&panel)), ..ToolError::new("not-on-panel", error) };
    ask_member(&context, roster.find(registry, &panel, &provider).map_err(absent)?, &ask).await
}

/// Handles `ask-gpt` and the like: asks one vendor's model, or has its agent CLI implement a
/// change. Implementing must have been allowed at start-up, which `writes` says, and must still be
/// allowed by the config.
async fn ask_vendor(
    call: Call,
    ask: AskArgs,
    vendor: Vendor,
    writes: bool,
) -> Result<OneAnswer, ToolError> {
    let context = ToolContext::new(call)?;
    let member = context.roster.vendor(context.registry(), vendor);
    if !ask.implement || !vendor.is_agent() {
        return ask_member(&context, member, &ask).await;
    }

    let config = &context.roster.config;
    if !(writes && config.settings.access.implement) {
        let off = format!(
            "Implementing is off. The user can allow it by setting `access.implement` to true in {}, \
             and restarting the server.",
            config.path.display()
        );
        return Err(ToolError::new("implement-disabled", off));
    }
    let (reply, changes, notes) = implement::run(&context, &member, &ask).await?;
    Ok(OneAnswer {
        result: (&reply).into(),
        implementation: Some(changes),
        warnings: context.warnings(notes),
    })
}

/// Asks a single member.
async fn ask_member(
    context: &ToolContext,
    member: Participant,
    ask: &AskArgs,
) -> Result<OneAnswer, ToolError> {
    let MemberReplies { mut results, warnings, .. } = ask_members(context, &[member], ask).await?;
    Ok(OneAnswer { result: results.remove(0), implementation: None, warnings })
}

/// The members' replies, both as they are and in the shape of a tool's result.
struct MemberReplies {
    replies: Vec<brainstorm_core::Reply>,
    results: Vec<MemberAnswer>,
    warnings: Vec<String>,
}

/// Asks `members` one question. A CLI that may read the project gets a masked copy of it.
///
/// If a file can't be sent, nobody is asked, and each member gets a failed reply with that reason.
async fn ask_members(
    context: &ToolContext,
    members: &[Participant],
    ask: &AskArgs,
) -> Result<MemberReplies, ToolError> {
    if ask.implement {
        return Err(ToolError::new(FAILED, ONLY_AGENTS));
    }
    let PreparedQuestion { question, mut notes, readable } = match context.prepare(ask).await {
        // Only the errors about files have a code of their own.
        Err(fault) if fault.error != FAILED => {
            let replies: Vec<_> = members
                .iter()
                .map(|member| member.reply(Err(Failure::denied(&fault.detail))))
                .collect();
            let mut results: Vec<_> = replies.iter().map(MemberAnswer::from).collect();
            for result in &mut results {
                result.measures.error_kind = Some(fault.error);
            }
            return Ok(MemberReplies { replies, results, warnings: context.warnings([]) });
        }
        prepared => prepared?,
    };

    let readers: Vec<_> = match readable {
        Some(_) => members.iter().filter(|member| can_read_a_project(member, &mut notes)).collect(),
        None => Vec::new(),
    };
    // The keys and the copy last until the answers are in.
    let (_keys, copy) = match readable {
        Some(project) if !readers.is_empty() => {
            // A key can be masked in the copy only once it is known.
            let keys = learn_keys(members.iter().collect()).await;
            (keys, copy_for_reading(context, project, &mut notes).await?)
        }
        _ => (Vec::new(), None),
    };

    let seat = |member: &Participant| {
        let copy = copy.as_ref().filter(|_| readers.iter().any(|reader| reader.id == member.id));
        let access = copy.map(|copy| Access::Read(copy.path().into())).unwrap_or_default();
        Seat { access, ..roster::seat(member, SeatRole::Panelist) }
    };
    let spec = ask::Spec { question, ..ask::Spec::default() };
    let seats = members.iter().map(seat).collect();
    let plan = context.call.app().plan(spec, seats, PlanOptions::with_cap(ask.max_cost_usd));
    let session = context.call.start(plan.with_notes(notes)).await?;
    // Deleting the copy's many files takes a while.
    spawn_blocking(move || drop(copy)).await?;
    let replies: Vec<_> = session.flow::<ask::Ask>()?.replies().into_iter().cloned().collect();
    let results = replies.iter().map(MemberAnswer::from).collect();
    Ok(MemberReplies { replies, results, warnings: context.warnings(session.notes()) })
}

/// Returns true if `member` is a ready CLI that supports read-only access. If that access is
/// refused on this machine, `notes` gets the reason.
fn can_read_a_project(member: &Participant, notes: &mut Vec<String>) -> bool {
    let cli = member.provider.grant.process.as_ref().filter(|_| member.problem().is_none());
    let Some(cli) = cli else { return false };
    cli.supports(&Access::Read(PathBuf::new())).unwrap_or_else(|refusal| {
        notes.push(format!("{} was asked without the project. {refusal}", member.id));
        false
    })
}

/// Makes a masked copy of `project` for CLIs to read. None if it can't be copied: the CLIs then
/// answer from the prompt, and `notes` says so.
async fn copy_for_reading(
    context: &ToolContext,
    project: Project,
    notes: &mut Vec<String>,
) -> Result<Option<ProjectCopy>, ToolError> {
    (context.call.listener)(Event::Stage("Copying the project"));
    let copy = spawn_blocking(move || project.copy()).await?;
    match &copy {
        Ok(copy) => notes.extend(copy.note.clone()),
        Err(error) => notes.push(format!("No CLI could read the project. {error:#}")),
    }
    Ok(copy.ok())
}

fn names(members: &[Participant]) -> Vec<String> {
    members.iter().map(|member| member.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_expert_has_a_tool() {
        assert_eq!(EXPERT_TOOLS.map(|(name, _)| name), experts::NAMES);
    }
}
