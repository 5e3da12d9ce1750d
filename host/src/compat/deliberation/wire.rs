//! Converts replies and opinions to the JSON shapes that deliberation-mcp's callers read.

use std::sync::Arc;

use brainstorm_core::Reply;
use brainstorm_core::attribution::Attribution;
use brainstorm_core::flow::consensus::Opinion;
use brainstorm_core::parse::issues::PlanIssue;
use brainstorm_core::parse::verdict::PlanVerdict;
use serde::Serialize;

use crate::failure::FailureKind;

/// The facts about one call that results and the debug log share. They hold no text of a prompt or
/// an answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallMetrics {
    /// None within a [`Vote`], which names the provider as `source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    model: String,
    is_error: bool,
    ms: u64,
    reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Tokens>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
}

/// One member's answer or failure.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberAnswer {
    #[serde(flatten)]
    pub measures: CallMetrics,
    #[serde(flatten)]
    body: AnswerBody,
    harness: String,
    cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    display_label: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    access: Option<String>,
    /// A peer's second answer. It is absent if the peer was not asked again, and null if that call
    /// failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    follow_up_text: Option<Option<String>>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum AnswerBody {
    Text {
        text: Arc<str>,
        served_model: Option<String>,
        attribution: Attribution,
        counts: bool,
    },
    Failure {
        retryable: bool,
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        retry_after_ms: Option<u64>,
    },
}

/// A peer's verdict and issues, with the keys of `rest` beside them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VoteRecord<T> {
    source: String,
    verdict: Option<PlanVerdict>,
    critical_issues: Vec<PlanIssue>,
    #[serde(flatten)]
    rest: T,
}

/// Says who arbitrated: the editor (`host`) or a provider's model (`server`).
#[derive(Clone, Serialize)]
pub struct ArbiterRecord {
    mode: &'static str,
    provider: Option<String>,
}

impl From<&Reply> for CallMetrics {
    fn from(reply: &Reply) -> Self {
        Self {
            provider: Some(reply.id.clone()),
            model: reply.requested().into(),
            is_error: reply.answer.is_err(),
            ms: reply.elapsed.as_millis() as u64,
            reasoning_effort: reply.effort.clone(),
            error_kind: error_kind(reply),
            usage: reply.usage.map(|usage| Tokens {
                prompt_tokens: usage.input,
                completion_tokens: usage.output,
                total_tokens: usage.total(),
            }),
        }
    }
}

impl From<&Reply> for MemberAnswer {
    fn from(reply: &Reply) -> Self {
        let Reply { served_model, attribution, harness, display_label, notes, access, .. } =
            reply.clone();
        let body = match &reply.answer {
            Ok(text) => AnswerBody::Text {
                text: text.clone(),
                served_model,
                attribution,
                counts: reply.counts(),
            },
            Err(failure) => AnswerBody::Failure {
                retryable: failure.kind.is_transient()
                    || matches!(failure.kind, FailureKind::Timeout | FailureKind::Empty),
                message: failure.message.clone(),
                retry_after_ms: failure.retry_after.map(|wait| wait.as_millis() as u64),
            },
        };
        Self {
            measures: reply.into(),
            body,
            harness,
            cost_usd: reply.cost.usd(),
            display_label,
            notes,
            access,
            follow_up_text: None,
        }
    }
}

impl<T> VoteRecord<T> {
    pub fn new(opinion: &Opinion, rest: T) -> Self {
        Self {
            source: opinion.reply.id.clone(),
            verdict: opinion.verdict,
            critical_issues: opinion.issues.clone(),
            rest,
        }
    }
}

/// Converts each peer's opinion to a vote with its whole answer.
pub fn opinions(opinions: &[Opinion]) -> Vec<VoteRecord<MemberAnswer>> {
    let whole = |opinion: &Opinion| {
        let mut answer = MemberAnswer::from(&opinion.reply);
        answer.measures.provider = None;
        answer.follow_up_text = opinion.second.as_ref().map(|reply| reply.text().map(String::from));
        VoteRecord::new(opinion, answer)
    };
    opinions.iter().map(whole).collect()
}

impl ArbiterRecord {
    /// Describes the arbiter `provider`. None means the editor.
    pub fn named(provider: Option<&str>) -> Self {
        Self {
            mode: if provider.is_some() { "server" } else { "host" },
            provider: provider.map(Into::into),
        }
    }
}

/// Returns deliberation-mcp's name for the way in which `reply` failed. None if it did not fail.
fn error_kind(reply: &Reply) -> Option<&'static str> {
    use FailureKind::*;
    Some(match reply.error()?.kind {
        Auth if !reply.was_sent => "missing-auth",
        Auth => "auth",
        Quota | RateLimit => "rate-limit",
        Unavailable => "upstream",
        Timeout => "timeout",
        Network => "network",
        NotInstalled if reply.id == "codex" => "not-found",
        NotInstalled => "missing-cli",
        Empty => "empty",
        BadReply => "parse",
        UnknownModel | BadRequest | Denied | Budget => "config",
        TooLong | Refused | Stopped | Other => "unknown",
    })
}
