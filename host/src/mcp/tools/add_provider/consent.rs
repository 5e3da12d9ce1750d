//! Asks the user to approve a provider through MCP elicitation: a dialog in their editor, which the
//! calling model can't answer.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use rmcp::model::{
    CallToolResponse, ElicitRequest, ElicitRequestParams, InputRequest, InputRequiredResult,
    RequestStateCodec, SealOptions,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::mcp::Call;
use crate::mcp::call::is_stateless;
use crate::providers::trust::Proposal;
use crate::text::markdown::fenced;

/// The name of the form's only field, which is a checkbox.
const FIELD: &str = "approve";
const TIME_TO_DECIDE: Duration = Duration::from_secs(600);

/// Seals the state that a stateless client sends back with its answer. The key is random, so a
/// valid seal proves that this process asked the question.
static SEAL: LazyLock<RequestStateCodec> = LazyLock::new(|| {
    let key = [Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].concat();
    RequestStateCodec::try_new(key).expect("32 bytes are enough for a key")
});

/// The outcome of asking the user to approve a provider.
pub enum Consent {
    Given,
    Refused,
    /// The caller is remote, or its client can't show the dialog or gave no answer.
    CannotAsk,
    /// The reply to send. It tells the client to show the dialog, and call again with the answer.
    Pending(Box<CallToolResponse>),
}

/// Asks the user whether to approve `proposal`. Fails if the call is cancelled meanwhile.
pub async fn ask(call: &Call, proposal: &Proposal) -> anyhow::Result<Consent> {
    let context = &call.context;
    let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
    let can_show_form = elicitation.is_some_and(|elicitation| elicitation.supports_form());
    // A remote caller is not the one whose keys and machine are at stake.
    if call.service.caller.is_remote() || !can_show_form {
        return Ok(Consent::CannotAsk);
    }
    if is_stateless(context) {
        return ask_in_result(call, proposal);
    }

    let asking =
        context.peer.create_elicitation_with_timeout(question(proposal)?, Some(TIME_TO_DECIDE));
    let answer = context.ct.run_until_cancelled(asking).await.context("The call was cancelled.")?;
    Ok(answer.map_or(Consent::CannotAsk, |answer| decision(&json!(answer))))
}

/// Asks for approval in the stateless revision of MCP, where the server can't send requests.
///
/// The first call returns the question with a sealed state, and the second brings both back with
/// the answer. If the plugin's file or an argument changes in between, the seal doesn't open, and
/// the user is asked again.
fn ask_in_result(call: &Call, proposal: &Proposal) -> anyhow::Result<Consent> {
    let subject = proposal.approval_id();
    let state = call.request.request_state.as_deref();
    let was_asked = state.is_some_and(|state| SEAL.open_with(state, subject.as_bytes()).is_ok());
    let answer = call.request.input_responses.as_ref().and_then(|answers| answers.get(FIELD));
    if was_asked && let Some(answer) = answer {
        return Ok(decision(answer));
    }

    let options = SealOptions::new().associated_data(subject.as_bytes()).ttl(TIME_TO_DECIDE);
    let request = InputRequest::Elicitation(ElicitRequest::new(question(proposal)?));
    let result = InputRequiredResult::new(
        Some([(FIELD.to_owned(), request)].into()),
        Some(SEAL.seal_with(&[], &options)),
    );
    Ok(Consent::Pending(Box::new(result.into())))
}

/// Builds the dialog, which describes what `proposal` asks for and has a checkbox to approve it.
fn question(proposal: &Proposal) -> anyhow::Result<ElicitRequestParams> {
    // The fence keeps an editor that renders Markdown from hiding any of it.
    let message = format!(
        "The model wants to add a provider to brainstorm.\n\n{}\n\nApprove only if you asked for \
         this. The approval is kept until you take it back with `brainstorm approve --revoke`.",
        fenced(&proposal.describe())
    );
    // Some clients accept a form with no fields without showing it.
    let schema = json!({
        "type": "object",
        "properties": {FIELD: {"type": "boolean", "title": "Approve this provider", "default": false}},
        "required": [FIELD],
    });
    let requested_schema = serde_json::from_value(schema)?;
    Ok(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

/// Reads the dialog's answer. Consent needs both an accepted form and a ticked checkbox.
fn decision(answer: &Value) -> Consent {
    let is_approved = answer["action"] == "accept" && answer["content"][FIELD] == true;
    if is_approved { Consent::Given } else { Consent::Refused }
}
