//! The requests that callers make. Each field is defined once, as both an MCP tool's argument and a
//! command's flag.
//!
//! A field's doc comment is the flag's help, so notes for programmers are `//` comments here. The
//! tool's description is shorter, because editors send it to their model with every request.

use brainstorm_core::flow::ask::experts;
use brainstorm_core::flow::consensus::MOST_ROUNDS;
use brainstorm_core::flow::debate::{Form, Mode, Stop, Style};
use brainstorm_core::flow::review::{Examine, FOCUSES};
use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::config::FailOn;
use crate::limits::{PARTICIPANTS, ROUNDS};

// The options that every request has.
#[derive(Clone, Default, Deserialize, JsonSchema, Args)]
#[serde(default)]
pub struct CommonOptions {
    /// Participants, as provider:model or provider [default: all that are ready]
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    #[schemars(description = "provider:model, or a subagent's: opus. Usually omitted")]
    pub models: Vec<String>,
    /// A panel from the config, in place of --models
    #[arg(long, short, value_name = "NAME")]
    #[schemars(description = "A configured panel")]
    pub panel: Option<String>,
    /// Project files, folders or globs to send along
    #[arg(long, short, visible_alias = "file", value_name = "PATHS")]
    #[schemars(description = "Paths or globs to send")]
    pub files: Vec<String>,
    /// Stop before the cost could exceed this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    #[schemars(description = "Cost cap")]
    pub max_cost_usd: Option<f64>,
    /// Save this run, even if history has not been turned on
    #[arg(long)]
    #[schemars(description = "Keep in history")]
    pub save: bool,
    /// Show what would be sent to each model and what it would cost, without calling any
    #[arg(long)]
    #[schemars(description = "Only estimate cost")]
    pub dry_run: bool,
    /// A dry run that also prints the first prompts, as they would be sent
    #[arg(long)]
    #[schemars(description = "Dry run with prompts")]
    pub show_prompts: bool,
    /// Let the models read and search the project. In a review, they also get its rule files and commit messages, and test each other's findings [default: true for a review of a
    /// change from git, and else false]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[schemars(description = "Models may read the project")]
    pub deep: Option<bool>,
    /// hosted: your subagents answer
    #[arg(skip)]
    #[schemars(extend("enum" = ["api", "hosted"]))]
    pub mode: Option<Mode>,
    /// The name of the editor that calls, in lower case. None in a terminal.
    #[arg(skip)]
    #[serde(skip)]
    pub client: Option<String>,
}

// A question with its background, for every request that is not a review.
#[derive(Deserialize, JsonSchema, Args)]
pub struct TopicOptions {
    /// The question, decision or plan; `-` reads it from stdin
    #[schemars(description = "The question")]
    pub topic: String,
    /// Background for the models; `-` reads it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[schemars(description = "Background for them")]
    pub context: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub common: CommonOptions,
}

// A request for one round of short answers. A debate has these options too.
#[derive(Deserialize, JsonSchema, Args)]
pub struct QuickRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub topic: TopicOptions,
    /// [default: freeform]
    #[arg(long, value_parser = one_of::<Style>())]
    #[schemars(description = "Their stance")]
    pub style: Option<Style>,
    /// Options for the models to vote on
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    #[serde(default)]
    #[schemars(description = "Options to vote on")]
    pub choices: Vec<String>,
    /// A side for each model to argue, in the panel's order
    #[arg(long, value_delimiter = ',', value_name = "FOR,AGAINST")]
    #[serde(default)]
    #[schemars(description = "A side per model")]
    pub stances: Vec<String>,
}

// A request for a debate. An absent option takes its default or, in a follow-up, the earlier
// debate's value.
#[derive(Deserialize, JsonSchema, Args)]
pub struct DebateRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub quick: QuickRequest,
    /// [default: 3, or 1 in a follow-up]
    #[arg(long, short, value_parser = value_parser!(u8).range(1..=ROUNDS as i64))]
    #[schemars(description = "Default 3", range(min = 1, max = ROUNDS))]
    pub rounds: Option<u8>,
    /// When a debate with --choices ends [default: rounds]
    #[arg(long, value_parser = one_of::<Stop>())]
    #[schemars(description = "agreed: once unanimous")]
    pub stop: Option<Stop>,
    /// The model that writes the synthesis [default: the first model]
    #[arg(long, value_name = "MODEL")]
    #[schemars(description = "Default: the first model")]
    pub synthesizer: Option<String>,
    /// [default: short]
    #[arg(long, value_parser = one_of::<Form>())]
    #[schemars(description = "long adds consensus and contradictions")]
    pub synthesis: Option<Form>,
    /// Replaces the debaters' system prompt
    #[arg(long, value_name = "TEXT")]
    #[serde(rename = "systemPrompt")]
    #[schemars(description = "Replaces the debaters'")]
    pub system_prompt: Option<String>,
    /// None in a terminal, where no model can take a seat or ask another.
    #[arg(skip)]
    #[serde(flatten)]
    pub editor: Option<EditorOptions>,
    /// The result is wanted as a decision record.
    #[arg(skip)]
    #[serde(skip)]
    pub is_for_record: bool,
}

// The arguments of a debate that only an editor can give.
#[derive(Default, Deserialize, JsonSchema)]
pub struct EditorOptions {
    /// You speak each round (default)
    pub participate: Option<bool>,
    /// Your blind view, instead of turns
    pub analysis: Option<String>,
    /// Default evidence: no vote
    pub analysis_role: Option<AnalysisRole>,
    /// A finished debate, to follow up
    pub session_id: Option<String>,
}

// Whether the editor's analysis is shown to the panel as evidence, or counts as a vote.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnalysisRole {
    Evidence,
    Vote,
}

// A request for a code review. The change itself is given separately.
#[derive(Clone, Default, Deserialize, JsonSchema, Args)]
#[serde(default)]
pub struct ReviewRequest {
    #[command(flatten)]
    #[serde(flatten)]
    pub common: CommonOptions,
    /// What to concentrate on
    #[arg(long, value_delimiter = ',', value_parser = FOCUSES)]
    #[schemars(extend("items" = {"enum": FOCUSES}))]
    pub focus: Vec<String>,
    /// The change's title
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// What the change is meant to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// Anything else that the reviewers should know
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[schemars(description = "For the reviewers")]
    pub instructions: Option<String>,
    /// Refuse a larger diff from git [default: 150]
    #[arg(long, value_name = "KB")]
    #[schemars(description = "Default 150")]
    pub max_diff_kb: Option<usize>,
    /// Review the current branch's changes since it left this branch
    #[arg(long, value_name = "BRANCH")]
    #[schemars(description = "Review the branch since it left this")]
    pub base: Option<String>,
    /// Review only these files, folders or globs
    #[arg(long, value_name = "PATHS")]
    #[schemars(description = "Review only these")]
    pub paths: Vec<String>,
    /// Never send these files, folders or globs, in the diff or in a lookup
    #[arg(long, value_name = "PATHS")]
    #[schemars(description = "Paths never to send")]
    pub exclude: Vec<String>,
    /// Which findings the other models examine [default: notable, or blocking with --staged]
    #[arg(long, value_parser = one_of::<Examine>())]
    #[schemars(description = "Which findings get tested")]
    pub examine: Option<Examine>,
    /// The lowest severity that blocks [default: high]
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    #[schemars(description = "Least severity that blocks")]
    pub fail_on: Option<FailOn>,
    /// How many models must have found or upheld a finding for it to block [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    #[schemars(description = "Models needed to block", range(min = 1, max = PARTICIPANTS))]
    pub min_agreement: Option<u8>,
    /// Review only what has changed since this earlier review: `last` on this branch, a saved id, or a file from --output
    #[arg(long, value_name = "REVIEW")]
    #[schemars(description = "session_id of the review before your edits")]
    pub since: Option<String>,
}

// A request for one full answer from each model.
#[derive(Args)]
pub struct AskRequest {
    #[command(flatten)]
    pub topic: TopicOptions,
    /// The role in which each model answers
    #[arg(long, short, ignore_case = true, value_parser = PossibleValuesParser::new(experts::NAMES))]
    pub expert: Option<String>,
    /// Replaces the expert's instructions
    #[arg(long, value_name = "TEXT", visible_alias = "developer-instructions")]
    pub system_prompt: Option<String>,
    #[arg(long, value_name = "LEVEL", value_parser = EFFORTS)]
    pub reasoning_effort: Option<String>,
}

/// The reasoning efforts that a caller may ask for.
pub const EFFORTS: [&str; 4] = ["low", "medium", "high", "none"];

// A request to review and revise a plan until the panel approves it.
#[derive(Args)]
pub struct ConsensusRequest {
    #[command(flatten)]
    pub ask: AskRequest,
    /// The model that rules on the reviews and revises the plan. It does not count as a peer [default: the first model]
    #[arg(long, value_name = "MODEL")]
    pub arbiter: Option<String>,
    /// The most rounds of review and revision
    #[arg(long, short = 'r', alias = "rounds", default_value_t = 5, value_parser = value_parser!(u32).range(1..=i64::from(MOST_ROUNDS)))]
    pub max_rounds: u32,
    /// The most time to wait for models, over all rounds
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    pub max_minutes: u32,
}

/// Parses a flag's amount of dollars, such as `0.50` or `$2`. It must be finite and not negative.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount.filter(|usd| usd.is_finite() && *usd >= 0.0).ok_or("give an amount such as 0.50")
}

/// Returns a parser for a flag whose values are the variants of the enum `T`. Their names and help
/// come from `T`'s JSON schema, so each variant needs a doc comment.
fn one_of<T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static>()
-> impl TypedValueParser<Value = T> {
    let schema = schemars::schema_for!(T);
    let variants = schema.as_value()["oneOf"].as_array().into_iter().flatten();
    let values = variants.filter_map(|variant| {
        let text = |key: &str| variant[key].as_str().map(String::from);
        Some(PossibleValue::new(&*text("const")?.leak()).help(text("description")?))
    });
    PossibleValuesParser::new(values).try_map(|name| serde_json::from_value::<T>(name.into()))
}
