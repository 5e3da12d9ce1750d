//! Guesses a model's traits from its name, for models that the host's table lacks.
//!
//! A wrong guess costs one retry, and what the retry shows is remembered.

/// Families of models that reason before they answer, each with its first such major and minor
/// version.
const REASONING_SINCE: &[(&str, (u32, u32))] = &[
    ("gpt-", (5, 0)),
    ("gemini-", (2, 5)),
    ("grok-", (4, 0)),
    ("glm-", (4, 5)),
    ("kimi-k", (2, 5)),
    ("minimax-m", (1, 0)),
    ("qwen", (3, 0)),
    ("deepseek-r", (1, 0)),
    ("deepseek-v", (4, 0)),
];

/// Parts of a name that mark a reasoning model, whatever its version.
const REASONING_WORDS: &[&str] = &[
    "think",
    "reason",
    "gpt-oss",
    "codex",
    "qwq",
    "magistral",
    "grok-3-mini",
    "deepseek-flash",
    "deepseek-pro",
    "gemini-flash",
    "gemini-pro-latest",
    "claude-",
];

/// Parts of a name that mark a model as not reasoning. They win over every other rule.
const NON_REASONING_WORDS: &[&str] = &["non-reasoning", "instruct", "claude-3", "gpt-35"];

/// Returns true if the name suggests that the model reasons before it answers.
pub fn reasons(model: &str) -> bool {
    let name = bare_name(model);
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_recent = |&(family, since)| version(&name, family).is_some_and(|found| found >= since);
    !has_any(NON_REASONING_WORDS)
        && (has_any(REASONING_WORDS) || is_o_series(&name) || REASONING_SINCE.iter().any(is_recent))
}

/// Returns true for OpenAI's reasoning models, which refuse `max_tokens` whichever gateway serves
/// them.
pub fn refuses_max_tokens(model: &str) -> bool {
    let name = bare_name(model);
    reasons(model) && (is_o_series(&name) || version(&name, "gpt-").is_some())
}

/// Returns true for Claude Opus and Sonnet 4.6 to 4.8, whose adaptive thinking is off unless the
/// request asks for it. Later versions think unasked.
pub fn thinks_on_request(model: &str) -> bool {
    let name = bare_name(model).replace('.', "-");
    let minor = |family: &str| {
        let (_, rest) = name.split_once(family)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    // A larger number is the date of a snapshot of Claude 4.
    matches!(minor("claude-opus-4-").or_else(|| minor("claude-sonnet-4-")), Some(6..=8))
}

/// Returns true for Kimi K3 and later, which are trained to see their own earlier reasoning,
/// whoever serves them.
pub fn needs_reasoning_back(model: &str) -> bool {
    version(&bare_name(model), "kimi-k").is_some_and(|found| found >= (3, 0))
}

/// Returns the model's name in lowercase, without a router's `vendor/` prefix.
fn bare_name(model: &str) -> String {
    model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase()
}

/// Returns true for names such as `o1` and `o3-mini`.
fn is_o_series(name: &str) -> bool {
    name.starts_with('o') && name.as_bytes().get(1).is_some_and(u8::is_ascii_digit)
}

/// Returns the major and minor version that follow `family` in `name`, such as (2, 5) for `gemini-`
/// in `gemini-2.5-pro`. Returns `None` if the name lacks the family, or no number follows it.
fn version(name: &str, family: &str) -> Option<(u32, u32)> {
    let (_, rest) = name.split_once(family)?;
    let number = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some((major.parse().ok()?, minor.parse().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_reasoning_models_from_plain_ones() {
        let reasoning = "o3-mini openai/gpt-5 gpt-6.1-sol gemini-2.5-pro gemini-3.8-flash grok-4.7 \
            glm-5.3 kimi-k3 MiniMax-M3 qwen3.8-max deepseek-flash deepseek-r1:8b claude-opus-4-5";
        let plain = "gpt-4o gpt-35-turbo olmo2 gemini-2.0-flash glm-4-plus qwen2.5:7b llama3.1:8b \
            deepseek-chat grok-4-fast-non-reasoning claude-3-5-haiku-latest kimi-k2-0905";
        for model in reasoning.split(' ') {
            assert!(reasons(model), "{model}");
        }
        for model in plain.split(' ') {
            assert!(!reasons(model), "{model}");
        }
        assert!(refuses_max_tokens("gpt-6.1-sol") && !refuses_max_tokens("gpt-oss:20b"));
    }

    #[test]
    fn only_claude_4_6_to_4_8_must_be_asked_to_think() {
        for (model, must_ask) in [
            ("claude-opus-4-8", true),
            ("claude-opus-4-7-20260416", true),
            ("claude-sonnet-4-6@default", true),
            ("us.anthropic.claude-opus-4-6-v1", true),
            ("anthropic/claude-opus-4.7", true),
            ("claude-opus-4-5", false),
            ("claude-opus-4-9", false),
            ("claude-opus-4-20250514", false),
            ("claude-opus-5-6", false),
            ("glm-4.7", false),
        ] {
            assert_eq!(thinks_on_request(model), must_ask, "{model}");
        }
    }
}
