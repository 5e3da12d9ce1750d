//! Decides whether the model that answered is the model that was asked for.
//!
//! Gateways, clouds and local servers spell one model's id in many ways, so ids are normalized
//! before they are compared. This module works on names alone, and must not know providers or the
//! table of models.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// The result of comparing the requested model with the one that the provider says it used.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Attribution {
    /// The reply named the requested model.
    Verified,
    /// It named a snapshot or another spelling of that model, or the requested name stands for others.
    Alias,
    /// It named no model.
    #[default]
    SelectedOnly,
    /// It named another model.
    Mismatch,
}

impl Attribution {
    /// Compares the `requested` model with the one that the provider reported as `served`.
    ///
    /// `requested` is `None` if the provider was left to choose, and `served` is `None` if the
    /// reply named no model. `requested_is_alias` says that the requested name is known to stand
    /// for other models, so that any served model is accepted.
    pub fn compare(
        requested: Option<&str>,
        served: Option<&str>,
        requested_is_alias: bool,
    ) -> Self {
        let Some(served) = served else { return Self::SelectedOnly };
        let Some(requested) = requested else { return Self::Alias };

        if requested.eq_ignore_ascii_case(served) {
            Self::Verified
        } else if requested_is_alias
            || ModelName::new(requested).is_served_as(&ModelName::new(served))
        {
            Self::Alias
        } else {
            Self::Mismatch
        }
    }

    /// Returns the name that JSON results use, such as `selected_only`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Returns a normalized name that is equal for all ids of one model, whatever their spelling,
/// reasoning effort or snapshot date.
pub fn family(model: &str) -> String {
    let name = ModelName::new(without_effort(model).unwrap_or(model));
    if name.is_sized { name.stem_without_tuning() } else { name.stem }
}

/// Strips a suffix such as `-high`, with which some gateways set the reasoning effort. Returns
/// `None` if `model` has no such suffix.
///
/// The suffix counts only after a version number, because in `mistral-medium` it is the model's own
/// name. An open model's `-thinking` doesn't count either, as it is another set of weights.
pub fn without_effort(model: &str) -> Option<&str> {
    let (rest, last) = model.rsplit_once(['-', ':'])?;
    let last = last.to_lowercase();
    let is_effort = ["low", "medium", "high", "xhigh"].contains(&&*last)
        || (last == "thinking" && !ModelName::new(rest).is_sized);
    (is_effort && rest.contains(|c: char| c.is_ascii_digit())).then_some(rest)
}

/// Makers whose name a cloud or a gateway puts before a model's.
const MAKERS: &[&str] = &[
    "ai21",
    "amazon",
    "anthropic",
    "cohere",
    "databricks",
    "google",
    "meta",
    "moonshot",
    "moonshotai",
    "nvidia",
    "openai",
    "writer",
    "xai",
    "zai",
];
/// Makers whose models' own names begin with the maker's name, as in `mistral-large`.
const MAKERS_IN_MODEL_NAMES: &[&str] = &["deepseek", "minimax", "mistral", "qwen"];
/// Endings that choose a route, a price or a file format rather than a model.
const TAGS: &[&str] = &[
    ":latest",
    "@latest",
    "@default",
    ":free",
    ":nitro",
    ":floor",
    ":online",
    ":exacto",
    ":fastest",
    ":cheapest",
    ":cloud",
    "-cloud",
    "-maas",
    "[1m]",
    ".gguf",
    "-gguf",
    "-mlx",
];

/// A model's id, without the ways in which gateways, clouds and local servers respell it.
#[derive(Debug)]
pub struct ModelName {
    /// The id's words and then its versions and sizes, joined by hyphens: `claude-sonnet-4.5`.
    pub stem: String,
    /// The digits of the id's date or serial number, such as `20250929`.
    pub snapshot: Option<String>,
    /// The quantization of the weights, such as `q4km`.
    precision: Option<String>,
    /// Whether the id states a number of parameters, such as `70b`, as those of open models do.
    is_sized: bool,
    /// Whether the id has Ollama's form `NAME:SIZE`, which means the instruction-tuned model.
    implies_tuning: bool,
}

impl ModelName {
    /// Parses a model's id. Any path before the last slash, and any routing tags, are ignored.
    pub fn new(id: &str) -> Self {
        let id = id.trim().to_lowercase();
        let mut name = id.rsplit(['/', '\\']).next().unwrap_or_default();
        while let Some(rest) = TAGS.iter().find_map(|tag| name.strip_suffix(tag)) {
            name = rest;
        }

        let name = without_bedrock_marks(name);
        let mut tokens = split_tokens(name);
        // Drop a leading maker, as in `meta-llama-3`, or a doubled name, as in `qwen.qwen3`.
        if let [first, second, _, ..] = tokens.as_slice()
            && (first == second || MAKERS.contains(&first.as_str()) && is_word(second))
        {
            tokens.remove(0);
        }

        let is_sized = tokens.iter().any(|token| is_size(token));
        let precision = take_precision(&mut tokens);
        let snapshot = take_snapshot(&mut tokens);
        let implies_tuning = is_sized && name.contains(':');

        Self { stem: stem(&tokens), snapshot, precision, is_sized, implies_tuning }
    }

    /// Returns whether `served` names the same model as `self`, the requested name.
    ///
    /// `served` may add a snapshot date that the request left open, but may not change or omit one
    /// that it gave. Quantizations must agree if both ids state one.
    fn is_served_as(&self, served: &Self) -> bool {
        let is_same = self.stem == served.stem
            || ((self.implies_tuning || served.implies_tuning)
                && self.stem_without_tuning() == served.stem_without_tuning());
        let precisions = self.precision.as_ref().zip(served.precision.as_ref());
        is_same
            && !self.stem.is_empty()
            && (self.snapshot.is_none() || self.snapshot == served.snapshot)
            && precisions.is_none_or(|(asked, served)| asked == served)
    }

    /// Returns the stem without the words that mark an instruction-tuned model.
    fn stem_without_tuning(&self) -> String {
        let kept = self.stem.split('-').filter(|word| !["instruct", "it"].contains(word));
        kept.collect::<Vec<_>>().join("-")
    }
}

/// Strips the region, the maker and the first revision from an Amazon Bedrock id, so that
/// `us.anthropic.NAME-v1:0` becomes `NAME`. An id of any other form is returned unchanged.
fn without_bedrock_marks(id: &str) -> &str {
    let mut rest = id;
    let name = loop {
        let Some((first, after)) = rest.split_once('.') else { return id };
        let is_maker =
            MAKERS.contains(&first) || MAKERS_IN_MODEL_NAMES.contains(&first) || first == "ai";
        if is_maker && after.starts_with(char::is_alphabetic) {
            // In `deepseek.r1`, the maker is part of the model's name.
            break if first == "deepseek" { rest } else { after };
        }
        if first.contains(|c: char| c.is_ascii_digit()) {
            return id;
        }
        rest = after;
    };

    // A provisioned model's id ends in its context window, as in `:200k`.
    let name = match name.rsplit_once(':') {
        Some((before, window)) if window.ends_with('k') => before,
        _ => name,
    };

    let without_revision =
        ["-v1:0", "-1:0", "-v1"].iter().find_map(|revision| name.strip_suffix(revision));
    match without_revision {
        Some(rest) if rest.contains(['-', '.']) => rest,
        // A later revision stays, and so does the `-v1` of `claude-v1`, which is its only version.
        _ => name.strip_suffix(":0").unwrap_or(name),
    }
}

/// Splits a model's name into words and numbers, at punctuation and where a word runs into its
/// version: `llama3.1-8b` gives `llama`, `3`, `1` and `8b`.
///
/// A size such as `1.7b` stays whole, since `qwen3-1.7b` is not `qwen3.1-7b`.
fn split_tokens(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut previous = ' ';
    let mut letters_in_a_row = 0;
    for (at, c) in name.char_indices() {
        let rest = &name[at + c.len_utf8()..];
        // Some hosts write the decimal point as `p`, as in `v3p1`.
        let is_point = matches!(c, '.' | 'p')
            && previous.is_ascii_digit()
            && rest.starts_with(|next: char| next.is_ascii_digit());
        if is_point {
            let next = rest.split(|c: char| !c.is_ascii_alphanumeric() || c == 'p').next();
            spaced.push(if next.is_some_and(is_size) { '.' } else { ' ' });
        } else if c == '+' {
            spaced.push_str(" plus ");
        } else if c.is_alphanumeric() {
            // A digit after a word starts a new token, but not in `o3`, `a22b`, `fp8` or `int4`.
            if c.is_ascii_digit() && letters_in_a_row >= 3 && !spaced.ends_with(" int") {
                spaced.push(' ');
            }
            spaced.push(c);
        } else {
            spaced.push(' ');
        }
        previous = c;
        letters_in_a_row = if c.is_alphabetic() { letters_in_a_row + 1 } else { 0 };
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn is_digits(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(token: &str) -> bool {
    !token.contains(|c: char| c.is_ascii_digit())
}

/// Returns whether `token` is a number of parameters, such as `70b` or `350m`.
fn is_size(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit()) && token.ends_with(['b', 'm'])
}

/// Removes a quantization such as `q4_k_m`, `fp8`, `4bit` or `awq` from the end of `tokens`, and
/// returns it as one word. Returns `None`, and changes nothing, if they don't end in one.
fn take_precision(tokens: &mut Vec<String>) -> Option<String> {
    let is_precision = |token: &String| {
        let marks = ["q", "iq", "fp", "bf", "int"];
        marks.iter().filter_map(|mark| token.strip_prefix(mark)).any(is_digits)
            || token.strip_suffix("bit").is_some_and(is_digits)
            || ["f16", "awq", "gptq"].contains(&token.as_str())
    };
    let start = tokens.iter().rposition(is_precision).filter(|start| *start > 1)?;

    // Only grades, such as the `k` and `m` of `q4_k_m`, may follow.
    let is_grade =
        |token: &String| "0 1 k s m l xs xl xxs nl".split(' ').any(|grade| grade == token);
    if !tokens[start + 1..].iter().all(is_grade) {
        return None;
    }
    Some(tokens.split_off(start).concat())
}

/// Removes the first date or serial number from `tokens`, and returns its digits. Returns `None` if
/// there is none. The first token is never taken.
fn take_snapshot(tokens: &mut Vec<String>) -> Option<String> {
    let (start, length) =
        (1..tokens.len()).find_map(|start| Some((start, snapshot_length(&tokens[start..])?)))?;
    let snapshot: String = tokens.drain(start..start + length).collect();

    // Clouds also number the releases of a Claude model, as in `-v2@20241022`. The date already
    // tells those apart, so a release number on either side of it is dropped.
    let is_release = |index: &usize| {
        let number = tokens.get(*index).and_then(|token| token.strip_prefix('v'));
        *index > 2 && number.is_some_and(is_digits)
    };
    if snapshot.len() == 8
        && tokens[0] == "claude"
        && let Some(index) = [start, start - 1].into_iter().find(is_release)
    {
        tokens.remove(index);
    }
    Some(snapshot)
}

/// Returns how many tokens at the start of `tokens` form a date or a serial number, or `None` if
/// they form neither. A shorter number is a version, and so names another model.
fn snapshot_length(tokens: &[String]) -> Option<usize> {
    // The digits in each token of `2024-08-06`, `20240806`, `240806`, `08-2024`, `08-06`, `0806`
    // and `001`.
    const SHAPES: &[&[usize]] = &[&[4, 2, 2], &[8], &[6], &[2, 4], &[2, 2], &[4], &[3]];

    let fits = |shape: &[usize]| {
        let Some(numbers) = tokens.get(..shape.len()) else { return false };
        let has_lengths = numbers
            .iter()
            .zip(shape)
            .all(|(number, digits)| number.len() == *digits && is_digits(number));
        let starts_with_month = ("01"..="12").contains(&numbers[0].as_str());
        has_lengths
            && match shape {
                [2, 4] => starts_with_month && numbers[1].starts_with("20"),
                [2, 2] => starts_with_month,
                [3] => numbers[0].starts_with('0'),
                _ => true,
            }
    };
    SHAPES.iter().find(|shape| fits(shape)).map(|shape| shape.len())
}

/// Joins `tokens` into a canonical name with the words first and the numbers last, because vendors
/// don't agree on the order: `claude-4.6-sonnet` and `claude-sonnet-4-6` both give
/// `claude-sonnet-4.6`. Adjacent numbers become one dotted version, and a final `.0` is dropped.
fn stem(tokens: &[String]) -> String {
    let mut words = Vec::new();
    let mut numbers = Vec::<String>::new();
    let mut is_in_version = false;
    for token in tokens {
        let version =
            token.strip_prefix('v').filter(|digits| numbers.is_empty() && is_digits(digits));
        let token = version.unwrap_or(token);
        match numbers.last_mut() {
            Some(version) if is_in_version && is_digits(token) => *version += &format!(".{token}"),
            _ if is_word(token) => words.push(token),
            _ => numbers.push(token.to_owned()),
        }
        is_in_version = is_digits(token);
    }

    let numbers = numbers.iter().map(|number| match number.as_str() {
        // Azure allowed no dot in a name.
        "35" if words.first() == Some(&"gpt") => "3.5",
        number => number.strip_suffix(".0").unwrap_or(number),
    });
    words.iter().copied().chain(numbers).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::Attribution::{self, *};

    #[test]
    fn a_snapshot_is_an_alias_and_a_sibling_is_not() {
        for (requested, served, expected) in [
            ("gpt-4o", "GPT-4o", Verified),
            ("gpt-4o", "gpt-4o-2024-08-06", Alias),
            ("claude-opus-4-5", "claude-opus-4-5-20251101", Alias),
            ("vendor/model:free", "vendor/model", Alias),
            ("gpt-4o", "gpt-4o-mini", Mismatch),
            ("gpt-4o", "gpt-4o-mini-2024-07-18", Mismatch),
            ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", Mismatch),
            ("claude-opus-4", "claude-opus-4-5-20251101", Mismatch),
            ("llama3:8b", "llama3:70b", Mismatch),
        ] {
            assert_eq!(
                Attribution::compare(Some(requested), Some(served), false),
                expected,
                "{served}"
            );
        }
    }

    #[test]
    fn gateways_clouds_and_local_servers_respell_one_model() {
        for (requested, served) in [
            ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.6-sonnet-20260217"),
            ("claude-sonnet-4.5", "claude-sonnet-4-5-20250929"),
            ("claude-opus-4-0", "claude-opus-4-20250514"),
            ("claude-opus-4-6[1m]", "global.anthropic.claude-opus-4-6-v1"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5-20250929"),
            ("anthropic.claude-3-5-sonnet-20241022-v2:0", "claude-3-5-sonnet-v2@20241022"),
            (
                "arn:aws:bedrock:us-east-1:1:inference-profile/us-gov.amazon.nova-pro-v1:0",
                "nova-pro",
            ),
            ("us.meta.llama3-1-70b-instruct-v1:0", "meta-llama/Meta-Llama-3.1-70B-Instruct"),
            ("us.deepseek.r1-v1:0", "deepseek-ai/DeepSeek-R1"),
            ("qwen.qwen3-32b-v1:0", "Qwen/Qwen3-32B-FP8"),
            ("openai.gpt-oss-120b-1:0", "openai/gpt-oss-120b-maas"),
            ("claude-opus-5@default", "databricks-claude-opus-5"),
            ("publishers/google/models/gemini-2.0-flash", "gemini-2.0-flash-001"),
            ("gemini-2.5-flash-preview", "models/gemini-2.5-flash-preview-09-2025"),
            ("gpt-35-turbo", "gpt-3.5-turbo-0125"),
            ("grok-4.20-reasoning", "grok-4.20-0309-reasoning"),
            ("accounts/fireworks/models/llama-v3p1-8b-instruct", "Llama-3.1-8B-Instruct"),
            ("gpt-oss:120b-cloud", "gpt-oss:120b"),
            ("glm-5.3:cloud", "glm-5.3"),
            ("llama3.1:8b", "/models/Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf"),
            ("qwen3:1.7b", "qwen/qwen3-1.7b@q8_0"),
        ] {
            assert_eq!(
                Attribution::compare(Some(requested), Some(served), false),
                Alias,
                "{served}"
            );
            assert_eq!(super::family(requested), super::family(served));
        }
    }

    #[test]
    fn two_models_are_never_taken_for_one() {
        let models = "claude-sonnet-4 claude-sonnet-4.5 claude-sonnet-5.4 claude-sonnet-45 \
            claude-opus-4.5 anthropic.claude-v1 anthropic.claude-v2 anthropic.claude-v2:1 \
            amazon.nova-pro-v1:0 amazon.nova-pro-v2:0 gpt-4 gpt-4o gpt-4.1 gpt-41 gpt-4.10 \
            gpt-oss:20b gpt-oss:120b-cloud gpt-3.5-turbo gpt-3.5-turbo-instruct o3 o3-mini o4-mini \
            grok-4.2 grok-4.20 grok-4.1-fast grok-4-fast-1 qwen3-1.7b qwen3.1-7b qwen3-7b qwen3-17b \
            qwen3-30b-instruct qwen3-30b-thinking deepseek.r1-v1:0 deepseek.v3-v1:0 deepseek.v3.2 \
            mistral mistral-medium mistral-7b-v0.1 mistral-7b-v0.2 command-r command-r+ glm-4.5 \
            glm-4.5v gemini-2.5-flash gemini-2.5-flash-lite model-128 model-256 模型一 模型二";
        let models: Vec<_> = models.split(' ').collect();
        for (one, other) in models.iter().flat_map(|a| models.iter().map(move |b| (*a, *b))) {
            if one != other {
                assert_eq!(
                    Attribution::compare(Some(one), Some(other), false),
                    Mismatch,
                    "{one} {other}"
                );
                assert_ne!(super::family(one), super::family(other), "{one} {other}");
            }
        }
    }

    #[test]
    fn one_model_under_two_spellings_is_one_family() {
        assert_eq!(
            super::family("anthropic/claude-opus-4.5:thinking"),
            super::family("claude-opus-4-5-20251101")
        );
        assert_eq!(super::family("gpt-5.2-high"), super::family("gpt-5.2"));
        assert_eq!(super::family("gpt-oss:120b"), super::family("openai/gpt-oss-120b"));
    }
}
