//! How each model has done: speed and errors from the debug log, agreement from saved sessions.

use std::collections::{BTreeMap, BTreeSet};

use brainstorm_core::tally::{Votes, rate};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::debug_log::{self, Event};
use super::fault::Fault;
use super::records::Records;
use crate::app::User;
use crate::config::deliberation::DeliberationConfig;
use crate::limits::MIB;
use crate::providers::Participant;
use crate::roster::deliberation::config_key;
use crate::text::{count, shorten};

const MOST_SESSIONS: usize = 500;
const MOST_LOG_BYTES: u64 = 32 * MIB as u64;
/// Fewer calls than this mark nobody as an outlier.
const FEWEST_CALLS: usize = 2;
const HIGH_ERROR_RATE: f64 = 0.5;
const SLOW_MS: u64 = 120_000;
/// Times the fastest model's median.
const SLOW_FACTOR: u64 = 3;

#[derive(Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    sessions: Option<i64>,
    limit_bytes: Option<i64>,
    /// Like 30m, 24h or 7d
    since: Option<String>,
    configured_only: Option<bool>,
}

/// A provider's name and its model.
type Who = (String, String);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    provider: String,
    model: String,
    calls: usize,
    ok_calls: usize,
    errors: usize,
    error_rate: f64,
    /// Of the calls that succeeded, since a failure may be instant or a whole timeout.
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

/// Blocks. `members` is whom the config names, or why that is unknown.
pub fn analyze(
    query: &Query,
    config: &DeliberationConfig,
    user: &User,
    members: Result<Vec<Participant>, String>,
) -> Result<Value, Fault> {
    let since = query.since.as_deref().map(str::trim).filter(|since| !since.is_empty());
    let start = since.map(window_start).transpose()?;
    let is_recent = |at: &Value| start.is_none_or(|start| millisecond(at) >= Some(start));
    let default_bytes = if since.is_some() { MOST_LOG_BYTES } else { MIB as u64 };
    let limit = query.limit_bytes.filter(|bytes| *bytes > 0).map_or(default_bytes, |it| it as u64);
    let mut warnings = config.warnings.clone();
    let log = debug_log::tail(&user.own(&config.log_path), limit.min(MOST_LOG_BYTES))
        .unwrap_or_else(|error| {
            warnings.push(format!("Can't read the debug log: {error}."));
            Default::default()
        });
    if log.unreadable_lines > 0 {
        warnings.push(format!("Skipped {} of the log.", count(log.unreadable_lines, "bad line")));
    }
    let mut calls: BTreeMap<Who, Vec<&Event>> = BTreeMap::new();
    for event in log.events.iter().filter(|event| is_recent(&event.at)) {
        calls.entry(who(&event.provider, event.model.as_deref())).or_default().push(event);
    }
    let events_parsed: usize = calls.values().map(Vec::len).sum();

    let most = query.sessions.and_then(|it| usize::try_from(it).ok()).unwrap_or(usize::MAX);
    let records = Records::open(config, user).ok();
    let saved = records.iter().flat_map(Records::newest);
    let readable = saved.filter_map(|it| it.map_err(|why| warnings.push(format!("{why:#}"))).ok());
    let mut recent = readable.filter(|record| is_recent(&record["createdAt"]));
    let mut votes = BTreeMap::new();
    let counted = recent.by_ref().take(most.min(MOST_SESSIONS));
    let sessions_read = counted.map(|record| add_votes(&record, &mut votes)).count();
    let has_more_sessions = recent.next().is_some();

    let known = members.as_deref().unwrap_or_default();
    let member = |provider: &str| known.iter().find(|member| member.id == provider);
    let shows_all = query.configured_only == Some(false) || members.is_err();
    let is_shown = |(provider, _): &Who| shows_all || member(provider).is_some();
    let excluded: BTreeSet<_> =
        calls.keys().chain(votes.keys()).filter(|it| !is_shown(it)).collect();
    let excluded: Vec<_> = (excluded.into_iter())
        .map(|it| json!({"provider": it.0, "model": it.1, "reason": "not configured"}))
        .collect();
    calls.retain(|who, _| is_shown(who));
    votes.retain(|who, _| is_shown(who));
    let stats: Vec<_> = calls.into_iter().map(|(who, events)| Stats::of(who, &events)).collect();
    let outliers = outliers(&stats);
    if stats.is_empty() && !config.settings.debug.enabled {
        warnings.push("Set `debug.enabled` to true to record speed and errors.".into());
    }
    let advice = outliers.iter().map(|it| recommendation(it, member(it.provider)));
    Ok(json!({
        "stats": stats,
        "agreement": votes.iter().map(|(who, votes)| votes_json(who, votes)).collect::<Vec<_>>(),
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

fn who(provider: &str, model: Option<&str>) -> Who {
    (provider.to_owned(), model.unwrap_or("default").to_owned())
}

/// The time that lies `since` before now, in milliseconds.
fn window_start(since: &str) -> Result<i64, Fault> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let lower = since.to_lowercase();
    let with_unit = units.iter().find_map(|(unit, each)| Some((lower.strip_suffix(*unit)?, *each)));
    let (digits, seconds) = with_unit.unwrap_or((&lower, 1));
    let number = digits.trim_end().parse::<u32>().ok().filter(|number| *number > 0);
    let detail = format!("`since` is `{}`. Write it like 90s, 30m, 24h or 7d.", shorten(since, 40));
    let number = number.ok_or_else(|| Fault::new("invalid-since", detail))?;
    Ok(Timestamp::now().as_millisecond() - i64::from(number) * seconds * 1000)
}

fn millisecond(at: &Value) -> Option<i64> {
    at.as_i64().or_else(|| Some(at.as_str()?.parse::<Timestamp>().ok()?.as_millisecond()))
}

/// Adds each peer's verdict in one saved session to its votes.
fn add_votes(record: &Value, votes: &mut BTreeMap<Who, Votes>) {
    for opinion in record["opinions"].as_array().into_iter().flatten() {
        let Some(provider) = opinion["provider"].as_str() else { continue };
        let votes = votes.entry(who(provider, opinion["model"].as_str())).or_default();
        votes.add(opinion["verdict"].as_str(), record["verdict"].as_str());
    }
}

fn votes_json((provider, model): &Who, votes: &Votes) -> Value {
    json!({
        "provider": provider, "model": model, "votes": votes.cast, "agreed": votes.agreed,
        "agreementRate": votes.agreement_rate(), "abstained": votes.abstained,
    })
}

fn mean(numbers: &[u64]) -> Option<u64> {
    let sum: f64 = numbers.iter().map(|number| *number as f64).sum();
    (!numbers.is_empty()).then(|| (sum / numbers.len() as f64).round() as u64)
}

impl Stats {
    fn of((provider, model): Who, events: &[&Event]) -> Self {
        let good = || events.iter().filter(|event| !event.is_error);
        let mut times: Vec<_> = good().filter_map(|event| Some(event.ms? as u64)).collect();
        times.sort_unstable();
        let rank = |percent: usize| (times.len() * percent).div_ceil(100).checked_sub(1);
        let percentile = |percent| rank(percent).map(|index| times[index]);
        let tokens: Vec<_> = good().filter_map(|it| it.usage["totalTokens"].as_u64()).collect();
        let (calls, ok_calls) = (events.len(), good().count());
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
            reasoning_efforts: events.iter().filter_map(|it| it.reasoning_effort.clone()).collect(),
            tools: events.iter().filter_map(|event| event.tool.clone()).collect(),
        }
    }
}

#[derive(Serialize)]
struct Outlier<'a> {
    provider: &'a str,
    model: &'a str,
    kind: &'static str,
    detail: String,
}

fn outliers(stats: &[Stats]) -> Vec<Outlier<'_>> {
    let timed = |stats: &&Stats| stats.ok_calls >= FEWEST_CALLS;
    let fastest =
        stats.iter().filter(timed).filter_map(|it| it.ms.p50).min().unwrap_or(0).max(1000);
    let mut found = Vec::new();
    for one in stats {
        let mut add = |kind, detail| {
            found.push(Outlier { provider: &one.provider, model: &one.model, kind, detail });
        };
        if one.calls >= FEWEST_CALLS && one.error_rate >= HIGH_ERROR_RATE {
            add("high-error", format!("{} of {} calls failed.", one.errors, one.calls));
        }
        let Some((p50, p95)) = one.ms.p50.zip(one.ms.p95).filter(|_| timed(&one)) else { continue };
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

fn recommendation(outlier: &Outlier, member: Option<&Participant>) -> Value {
    let section = member.and_then(config_key);
    let switch =
        if section.is_some_and(|it| it.starts_with("models.")) { "askAll" } else { "enabled" };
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

/// OpenRouter's page that sets the prices and speeds of the models in use side by side.
fn comparison(stats: &[Stats]) -> Option<Value> {
    let is_slug = |model: &str| {
        model.matches('/').count() == 1
            && model.chars().all(|c| c.is_ascii_alphanumeric() || "/-._:".contains(c))
    };
    let routed =
        stats.iter().filter(|it| it.provider.starts_with("openrouter:") && is_slug(&it.model));
    let (providers, models): (Vec<_>, Vec<_>) = routed.map(|it| (&it.provider, &*it.model)).unzip();
    let url = format!("https://openrouter.ai/compare/{}", models.join("/"));
    (models.len() >= 2).then(|| json!({"group": "openrouter", "providers": providers, "url": url}))
}

/// The providers that ran more than one model, whose rows are therefore split.
fn variants(stats: &[Stats]) -> Vec<Value> {
    let split = stats.chunk_by(|a, b| a.provider == b.provider).filter(|rows| rows.len() > 1);
    let models = |rows: &[Stats]| rows.iter().map(|row| row.model.clone()).collect::<Vec<_>>();
    split.map(|rows| json!({"provider": rows[0].provider, "models": models(rows)})).collect()
}
