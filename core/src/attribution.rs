//! How sure we are that the model asked for is the model that answered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    pub fn of(requested: Option<&str>, served: Option<&str>, requested_is_alias: bool) -> Self {
        match (requested, served) {
            (_, None) => Self::SelectedOnly,
            (Some(requested), Some(served)) if requested.eq_ignore_ascii_case(served) => {
                Self::Verified
            }
            (None, _) => Self::Alias,
            _ if requested_is_alias => Self::Alias,
            (Some(requested), Some(served)) => {
                let is_same = ModelName::new(requested).is_served_as(&ModelName::new(served));
                if is_same { Self::Alias } else { Self::Mismatch }
            }
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Alias => "alias",
            Self::SelectedOnly => "selected_only",
            Self::Mismatch => "mismatch",
        }
    }
}

/// What two ids share when they name one model, at whatever effort and date.
pub fn family(model: &str) -> String {
    let name = ModelName::new(without_effort(model).unwrap_or(model));
    if name.is_sized { name.untuned() } else { name.stem }
}

/// Some gateways set the effort by a suffix. In `mistral-medium` it is the model's own name, and an
/// open model's `-thinking` is another set of weights.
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
/// These also begin their models' own names.
const NAMESAKES: &[&str] = &["deepseek", "minimax", "mistral", "qwen"];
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
    /// Its words, and then its versions and sizes, each in their order.
    pub stem: String,
    /// The digits of its date or serial.
    pub snapshot: Option<String>,
    /// How its weights were shrunk, such as `q4km`.
    precision: Option<String>,
    /// It states its number of parameters, as open models do.
    is_sized: bool,
    /// It is written as Ollama's are, `NAME:SIZE`, which stands for the model tuned to chat.
    implies_tuning: bool,
}

impl ModelName {
    pub fn new(id: &str) -> Self {
        let id = id.trim().to_lowercase();
        let mut name = id.rsplit(['/', '\\']).next().unwrap_or_default();
        while let Some(rest) = TAGS.iter().find_map(|tag| name.strip_suffix(tag)) {
            name = rest;
        }
        let name = without_bedrock_marks(name);
        let mut parts = parts(name);
        // `meta-llama-3`, and `qwen.qwen3`.
        if let [first, second, _, ..] = parts.as_slice()
            && (first == second || MAKERS.contains(&first.as_str()) && is_word(second))
        {
            parts.remove(0);
        }
        let is_sized = parts.iter().any(|part| is_size(part));
        let precision = take_precision(&mut parts);
        let snapshot = take_snapshot(&mut parts);
        let implies_tuning = is_sized && name.contains(':');
        Self { stem: stem(&parts), snapshot, precision, is_sized, implies_tuning }
    }

    /// A reply may say more than the request did, but nothing else.
    fn is_served_as(&self, served: &Self) -> bool {
        let is_same = self.stem == served.stem
            || ((self.implies_tuning || served.implies_tuning)
                && self.untuned() == served.untuned());
        let precisions = self.precision.as_ref().zip(served.precision.as_ref());
        is_same
            && !self.stem.is_empty()
            && (self.snapshot.is_none() || self.snapshot == served.snapshot)
            && precisions.is_none_or(|(asked, served)| asked == served)
    }

    fn untuned(&self) -> String {
        let kept = self.stem.split('-').filter(|word| !["instruct", "it"].contains(word));
        kept.collect::<Vec<_>>().join("-")
    }
}

/// `us.anthropic.NAME-v1:0` without its region, its maker and its first revision.
fn without_bedrock_marks(id: &str) -> &str {
    let mut rest = id;
    let name = loop {
        let Some((first, after)) = rest.split_once('.') else { return id };
        let is_maker = MAKERS.contains(&first) || NAMESAKES.contains(&first) || first == "ai";
        if is_maker && after.starts_with(char::is_alphabetic) {
            // `deepseek.r1` has no other name.
            break if first == "deepseek" { rest } else { after };
        }
        if first.contains(|c: char| c.is_ascii_digit()) {
            return id;
        }
        rest = after;
    };
    // A provisioned model's id ends in its window, as in `:200k`.
    let name = name.rsplit_once(':').filter(|(_, it)| it.ends_with('k')).map_or(name, |it| it.0);
    let first = ["-v1:0", "-1:0", "-v1"].iter().find_map(|revision| name.strip_suffix(revision));
    // In `claude-v1` the revision is all the version that there is.
    let later = || name.strip_suffix(":0");
    first.filter(|rest| rest.contains(['-', '.'])).or_else(later).unwrap_or(name)
}

/// Splits at punctuation and where a word runs into its version. `1.7b` stays whole, since
/// `qwen3-1.7b` is not `qwen3.1-7b`.
fn parts(name: &str) -> Vec<String> {
    let mut spelled = String::with_capacity(name.len() + 4);
    let (mut previous, mut letters) = (' ', 0);
    for (at, c) in name.char_indices() {
        let rest = &name[at + c.len_utf8()..];
        let is_point = matches!(c, '.' | 'p')
            && previous.is_ascii_digit()
            && rest.starts_with(|next: char| next.is_ascii_digit());
        if is_point {
            let next = rest.split(|c: char| !c.is_ascii_alphanumeric() || c == 'p').next();
            spelled.push(if next.is_some_and(is_size) { '.' } else { ' ' });
        } else if c == '+' {
            spelled.push_str(" plus ");
        } else if c.is_alphanumeric() {
            // Not in `o3`, `a22b`, `fp8` or `int4`.
            if c.is_ascii_digit() && letters >= 3 && !spelled.ends_with(" int") {
                spelled.push(' ');
            }
            spelled.push(c);
        } else {
            spelled.push(' ');
        }
        (previous, letters) = (c, if c.is_alphabetic() { letters + 1 } else { 0 });
    }
    spelled.split_whitespace().map(String::from).collect()
}

fn is_digits(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(part: &str) -> bool {
    !part.contains(|c: char| c.is_ascii_digit())
}

fn is_size(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_digit()) && part.ends_with(['b', 'm'])
}

/// `q4_k_m`, `fp8`, `4bit` or `awq`, at the end of an id.
fn take_precision(parts: &mut Vec<String>) -> Option<String> {
    let is_precision = |part: &String| {
        let marks = ["q", "iq", "fp", "bf", "int"];
        marks.iter().filter_map(|mark| part.strip_prefix(mark)).any(is_digits)
            || part.strip_suffix("bit").is_some_and(is_digits)
            || ["f16", "awq", "gptq"].contains(&part.as_str())
    };
    let at = parts.iter().rposition(is_precision).filter(|at| *at > 1)?;
    let is_grade = |part: &String| "0 1 k s m l xs xl xxs nl".split(' ').any(|it| it == part);
    parts[at + 1..].iter().all(is_grade).then(|| parts.split_off(at).concat())
}

/// A date or a serial, wherever it stands. A shorter number is a version, and so another model.
fn take_snapshot(parts: &mut Vec<String>) -> Option<String> {
    const SHAPES: &[&[usize]] = &[&[4, 2, 2], &[8], &[6], &[2, 4], &[2, 2], &[4], &[3]];
    let fits = |run: &[String], shape: &[usize]| {
        let is_month = || ("01"..="12").contains(&run[0].as_str());
        run.iter().zip(shape).all(|(part, length)| part.len() == *length && is_digits(part))
            && match shape {
                [2, 4] => is_month() && run[1].starts_with("20"),
                [2, 2] => is_month(),
                [3] => run[0].starts_with('0'),
                _ => true,
            }
    };
    let (at, length) = (1..parts.len()).find_map(|at| {
        let is_here =
            |shape: &&&[usize]| parts.get(at..at + shape.len()).is_some_and(|it| fits(it, shape));
        Some((at, SHAPES.iter().find(is_here)?.len()))
    })?;
    let snapshot: String = parts.drain(at..at + length).collect();
    // Clouds number the releases of a model that its date already tells apart: `-v2@20241022`.
    let is_release = |at: &usize| {
        *at > 2 && parts.get(*at).is_some_and(|it| it.strip_prefix('v').is_some_and(is_digits))
    };
    let release = [at, at - 1].into_iter().find(is_release);
    if let Some(at) = release.filter(|_| snapshot.len() == 8 && parts[0] == "claude") {
        parts.remove(at);
    }
    Some(snapshot)
}

/// Vendors don't agree on whether the version comes before a word or after it.
fn stem(parts: &[String]) -> String {
    let (mut words, mut numbers) = (Vec::new(), Vec::<String>::new());
    let mut is_in_version = false;
    for part in parts {
        let version = part.strip_prefix('v').filter(|it| numbers.is_empty() && is_digits(it));
        let part = version.unwrap_or(part);
        match numbers.last_mut() {
            Some(version) if is_in_version && is_digits(part) => *version += &format!(".{part}"),
            _ if is_word(part) => words.push(part),
            _ => numbers.push(part.to_owned()),
        }
        is_in_version = is_digits(part);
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
            assert_eq!(Attribution::of(Some(requested), Some(served), false), expected, "{served}");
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
            assert_eq!(Attribution::of(Some(requested), Some(served), false), Alias, "{served}");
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
                    Attribution::of(Some(one), Some(other), false),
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
