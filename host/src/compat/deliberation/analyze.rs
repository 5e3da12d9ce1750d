//! The `analyze` tool, which reports how each model has done: its speed and errors from the debug
//! log, and its agreement from the saved sessions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brainstorm_core::tally::{VerdictAgreement, rate};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::debug_log::{self, CallEvent, LogTail};
use super::fault::ToolError;
use super::records::SessionFiles;
use crate::app::User;
use crate::config::deliberation::DeliberationConfig;
use crate::limits::MIB;
use crate::providers::Participant;
use crate::roster::deliberation::config_key;
use crate::text::{count, shorten};

const MOST_SESSIONS: usize = 500;
const MOST_LOG_BYTES: u64 = 32 * MIB as u64;
/// A model with fewer calls than this is never marked as an outlier.
const FEWEST_CALLS: usize = 2;
const HIGH_ERROR_RATE: f64 = 0.5;
const SLOW_MS: u64 = 120_000;
/// A model is slow if its median is this many times the fastest model's.
const SLOW_FACTOR: u64 = 3;

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AnalyzeArgs {
    sessions: Option<i64>,
    limit_bytes: Option<i64>,
    /// Like 30m, 24h or 7d
    since: Option<String>,
    configured_only: Option<bool>,
}

/// A provider's name and its model, by which the statistics are grouped.
type ModelKey = (String, String);

/// The statistics of one model's calls.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallStats {
    provider: String,
    model: String,
    calls: usize,
    ok_calls: usize,
    errors: usize,
    error_rate: f64,
    /// The times of the calls that succeeded. A failure may be instant, or take a whole timeout.
    ms: Latency,
    mean_tokens: Option<u64>,
    reasoning_efforts: BTreeSet<String>,
    tools: BTreeSet<String>,
}

#[derive(Serialize)]
struct Latency {
    p50: Option<u64>,
    p95: Option<u64>,
    max: Option<u64>,
    mean: Option<u64>,
}

/// Reads the debug log and the saved sessions, and returns the tool's result. It does blocking I/O.
///
/// `members` holds the models that the config names, or the reason why they are unknown. Other
/// models are listed only as excluded, unless the query asks for all.
pub fn analyze(
    query: &AnalyzeArgs,
    config: &DeliberationConfig,
    user: &User,
    members: Result<Vec<Participant>, String>,
) -> Result<Value, ToolError> {
    let since = query.since.as_deref().map(str::trim).filter(|since| !since.is_empty());
    let start = since.map(window_start).transpose()?;
    let is_recent = |at: &Value| start.is_none_or(|start| epoch_ms(at) >= Some(start));
    let mut warnings = config.warnings.clone();

    let log = read_log(query, since.is_some(), &user.private_path(&config.log_path), &mut warnings);
    let mut calls: BTreeMap<ModelKey, Vec<&CallEvent>> = BTreeMap::new();
    for event in log.events.iter().filter(|event| is_recent(&event.at)) {
        calls.entry(model_key(&event.provider, event.model.as_deref())).or_default().push(event);
    }
    let events_parsed: usize = calls.values().map(Vec::len).sum();

    let SessionVotes { mut votes, sessions_read, has_more_sessions } =
        read_votes(query, config, user, is_recent, &mut warnings);

    let known = members.as_deref().unwrap_or_default();
    let member = |provider: &str| known.iter().find(|member| member.id == provider);
    let shows_all = query.configured_only == Some(false) || members.is_err();
    let is_shown = |(provider, _): &ModelKey| shows_all || member(provider).is_some();
    let excluded: BTreeSet<_> =
        calls.keys().chain(votes.keys()).filter(|key| !is_shown(key)).collect();
    let excluded: Vec<_> = excluded.into_iter().map(excluded_json).collect();
    calls.retain(|key, _| is_shown(key));
    votes.retain(|key, _| is_shown(key));

    let stats: Vec<_> =
        calls.into_iter().map(|(key, events)| CallStats::new(key, &events)).collect();
    let outliers = outliers(&stats);
    if stats.is_empty() && !config.settings.debug.enabled {
        warnings.push("Set `debug.enabled` to true to record speed and errors.".into());
    }
    let advice = outliers.iter().map(|outlier| recommendation(outlier, member(outlier.provider)));
    Ok(json!({
        "stats": stats,
        "agreement": votes.iter().map(|(key, votes)| votes_json(key, votes)).collect::<Vec<_>>(),
        "outliers": outliers,
        "recommendations": advice.collect::<Vec<_>>(),
        "compare": comparison(&stats).as_slice(),
        "meta": {
            "logPath": config.log_path.to_string_lossy(),
            "debugEnabled": config.settings.debug.enabled,
            "sessionsPersist": config.settings.sessions.persist,
            "eventsParsed": events_parsed,
            "sessionsRead": sessions_read,
            "sessionsDir": config.sessions_dir.to_string_lossy(),
            "agreementVotes": votes.values().map(|votes| votes.cast).sum::<usize>(),
            "insufficientData": stats.is_empty(),
            "excluded": excluded,
            "window": {"since": since, "fromMs": start},
            "truncated": {"log": log.truncated, "sessions": has_more_sessions},
            "configError": members.as_ref().err(),
            "modelVariants": variants(&stats),
            "warnings": warnings,
        },
    }))
}

/// Each model's votes over the saved sessions that were read.
#[derive(Default)]
struct SessionVotes {
    votes: BTreeMap<ModelKey, VerdictAgreement>,
    sessions_read: usize,
    /// True if the limit on sessions left out one that is within the time window.
    has_more_sessions: bool,
}

/// Counts the votes in the newest saved sessions whose time of creation `is_recent`. There are none
/// if persistence is off. A session that can't be read is skipped with a warning.
fn read_votes(
    query: &AnalyzeArgs,
    config: &DeliberationConfig,
    user: &User,
    is_recent: impl Fn(&Value) -> bool,
    warnings: &mut Vec<String>,
) -> SessionVotes {
    let mut counted = SessionVotes::default();
    let Ok(records) = SessionFiles::open(config, user) else { return counted };
    let asked_for = query.sessions.and_then(|sessions| usize::try_from(sessions).ok());
    let limit = asked_for.map_or(MOST_SESSIONS, |sessions| sessions.min(MOST_SESSIONS));

    for record in records.newest() {
        let record = match record {
            Ok(record) => record,
            Err(why) => {
                warnings.push(format!("{why:#}"));
                continue;
            }
        };
        if !is_recent(&record["createdAt"]) {
            continue;
        }
        if counted.sessions_read == limit {
            counted.has_more_sessions = true;
            break;
        }
        add_votes(&record, &mut counted.votes);
        counted.sessions_read += 1;
    }
    counted
}

/// Returns the result's entry for a model that is left out because the config doesn't name it.
fn excluded_json((provider, model): &ModelKey) -> Value {
    json!({"provider": provider, "model": model, "reason": "not configured"})
}

/// Reads the end of the debug log. By default it reads more if the query has a time window. A log
/// that can't be read counts as empty, with a warning.
fn read_log(
    query: &AnalyzeArgs,
    has_window: bool,
    path: &Path,
    warnings: &mut Vec<String>,
) -> LogTail {
    let limit = match query.limit_bytes {
        Some(bytes) if bytes > 0 => (bytes as u64).min(MOST_LOG_BYTES),
        _ if has_window => MOST_LOG_BYTES,
        _ => MIB as u64,
    };
    let log = debug_log::tail(path, limit).unwrap_or_else(|error| {
        warnings.push(format!("Can't read the debug log: {error}."));
        LogTail::default()
    });
    if log.unreadable_lines > 0 {
        warnings.push(format!("Skipped {} of the log.", count(log.unreadable_lines, "bad line")));
    }
    log
}

fn model_key(provider: &str, model: Option<&str>) -> ModelKey {
    (provider.to_owned(), model.unwrap_or("default").to_owned())
}

/// Parses a duration such as `30m`, and returns the time that long ago, in milliseconds since the
/// epoch. A number without a unit means seconds.
fn window_start(since: &str) -> Result<i64, ToolError> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let lower = since.to_lowercase();
    let with_unit = units.iter().find_map(|(unit, each)| Some((lower.strip_suffix(*unit)?, *each)));
    let (digits, seconds) = with_unit.unwrap_or((&lower, 1));
    let number = digits.trim_end().parse::<u32>().ok().filter(|number| *number > 0);
    let detail = format!("`since` is `{}`. Write it like 90s, 30m, 24h or 7d.", shorten(since, 40));
    let number = number.ok_or_else(|| ToolError::new("invalid-since", detail))?;
    Ok(Timestamp::now().as_millisecond() - i64::from(number) * seconds * 1000)
}

/// Returns a stored time in milliseconds since the epoch. It is stored as such a number, or as a
/// timestamp in text.
fn epoch_ms(at: &Value) -> Option<i64> {
    at.as_i64().or_else(|| Some(at.as_str()?.parse::<Timestamp>().ok()?.as_millisecond()))
}

/// Adds each peer's verdict in one saved session to that peer's votes, compared with the session's
/// final verdict.
fn add_votes(record: &Value, votes: &mut BTreeMap<ModelKey, VerdictAgreement>) {
    for opinion in record["opinions"].as_array().into_iter().flatten() {
        let Some(provider) = opinion["provider"].as_str() else { continue };
        let votes = votes.entry(model_key(provider, opinion["model"].as_str())).or_default();
        votes.add(opinion["verdict"].as_str(), record["verdict"].as_str());
    }
}

fn votes_json((provider, model): &ModelKey, votes: &VerdictAgreement) -> Value {
    json!({
        "provider": provider, "model": model, "votes": votes.cast, "agreed": votes.agreed,
        "agreementRate": votes.agreement_rate(), "abstained": votes.abstained,
    })
}

/// Returns the rounded mean. None if there are no numbers.
fn mean(numbers: &[u64]) -> Option<u64> {
    let sum: f64 = numbers.iter().map(|number| *number as f64).sum();
    (!numbers.is_empty()).then(|| (sum / numbers.len() as f64).round() as u64)
}

impl CallStats {
    /// Computes one model's statistics from its events in the debug log.
    fn new((provider, model): ModelKey, events: &[&CallEvent]) -> Self {
        let successful = || events.iter().filter(|event| !event.is_error);
        let mut times: Vec<_> = successful().filter_map(|event| Some(event.ms? as u64)).collect();
        times.sort_unstable();
        // Percentiles use the nearest rank.
        let rank = |percent: usize| (times.len() * percent).div_ceil(100).checked_sub(1);
        let percentile = |percent| rank(percent).map(|index| times[index]);
        let tokens: Vec<_> =
            successful().filter_map(|event| event.usage["totalTokens"].as_u64()).collect();
        let calls = events.len();
        let ok_calls = successful().count();
        Self {
            provider,
            model,
            calls,
            ok_calls,
            errors: calls - ok_calls,
            error_rate: rate(calls - ok_calls, calls),
            ms: Latency {
                p50: percentile(50),
                p95: percentile(95),
                max: percentile(100),
                mean: mean(&times),
            },
            mean_tokens: mean(&tokens),
            reasoning_efforts: events
                .iter()
                .filter_map(|event| event.reasoning_effort.clone())
                .collect(),
            tools: events.iter().filter_map(|event| event.tool.clone()).collect(),
        }
    }
}

/// A model that fails often, or is slow.
#[derive(Serialize)]
struct Outlier<'a> {
    provider: &'a str,
    model: &'a str,
    kind: &'static str,
    detail: String,
}

/// Finds the models that fail often, are slow, or are much slower than the fastest one.
fn outliers(stats: &[CallStats]) -> Vec<Outlier<'_>> {
    let has_enough_calls = |stats: &&CallStats| stats.ok_calls >= FEWEST_CALLS;
    // The baseline is at least a second, so that one very fast model doesn't make the rest look
    // slow.
    let fastest = stats
        .iter()
        .filter(has_enough_calls)
        .filter_map(|model| model.ms.p50)
        .min()
        .unwrap_or(0)
        .max(1000);
    let mut found = Vec::new();
    for one in stats {
        let mut add = |kind, detail| {
            found.push(Outlier { provider: &one.provider, model: &one.model, kind, detail });
        };
        if one.calls >= FEWEST_CALLS && one.error_rate >= HIGH_ERROR_RATE {
            add("high-error", format!("{} of {} calls failed.", one.errors, one.calls));
        }
        let Some((p50, p95)) = one.ms.p50.zip(one.ms.p95).filter(|_| has_enough_calls(&one)) else {
            continue;
        };
        if p95 >= SLOW_MS {
            add("slow-absolute", format!("Its p95 is {p95} ms."));
        } else if p50 / SLOW_FACTOR >= fastest {
            let detail =
                format!("Its median, {p50} ms, is {SLOW_FACTOR} or more times the fastest.");
            add("slow-relative", detail);
        }
    }
    found
}

/// Returns the advice for one outlier, with the config key to change if the config has a section
/// for that `member`.
fn recommendation(outlier: &Outlier, member: Option<&Participant>) -> Value {
    let section = member.and_then(config_key);
    let switch = if section.is_some_and(|section| section.starts_with("models.")) {
        "askAll"
    } else {
        "enabled"
    };
    let (setting, action) = match outlier.kind {
        "high-error" => (switch, "Check its login and model id, or take it off the panel."),
        _ => ("reasoningEffort", "Lower its reasoning effort, or choose a faster model."),
    };
    json!({
        "target": if section.is_some() { "deliberation" } else { "external" },
        "subject": outlier.provider,
        "configKey": section.map(|section| format!("{section}.{setting}")),
        "action": action,
        "rationale": outlier.detail,
    })
}

/// Returns a link to OpenRouter's page that compares the prices and speeds of the models in use.
/// None unless at least two were asked through OpenRouter.
fn comparison(stats: &[CallStats]) -> Option<Value> {
    let is_slug = |model: &str| {
        model.matches('/').count() == 1
            && model.chars().all(|c| c.is_ascii_alphanumeric() || "/-._:".contains(c))
    };
    let routed =
        stats.iter().filter(|row| row.provider.starts_with("openrouter:") && is_slug(&row.model));
    let (providers, models): (Vec<_>, Vec<_>) =
        routed.map(|row| (&row.provider, &*row.model)).unzip();
    let url = format!("https://openrouter.ai/compare/{}", models.join("/"));
    (models.len() >= 2).then(|| json!({"group": "openrouter", "providers": providers, "url": url}))
}

/// Lists the providers that ran more than one model, and so have several rows. `stats` must be
/// sorted by provider.
fn variants(stats: &[CallStats]) -> Vec<Value> {
    let split = stats.chunk_by(|a, b| a.provider == b.provider).filter(|rows| rows.len() > 1);
    let models = |rows: &[CallStats]| rows.iter().map(|row| row.model.clone()).collect::<Vec<_>>();
    split.map(|rows| json!({"provider": rows[0].provider, "models": models(rows)})).collect()
}
