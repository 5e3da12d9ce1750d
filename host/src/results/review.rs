//! A review's result, with the next steps that only the host can name.

use brainstorm_core::change::Reason;
use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::review::{
    Examine, Obstacle, Omission, Review, ReviewFinding, ReviewResult, Verdict,
};
use brainstorm_core::result::Lookup;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::summary;
use crate::engine::Session;
use crate::text::some_of;

const FILES_NAMED: usize = 10;
/// With more, a pull request's summary would cut the command short.
const IDS_IN_A_COMMAND: usize = 40;

/// What a review's run keeps of the call that started it.
#[derive(Default, Serialize, Deserialize)]
pub struct ReviewOrigin {
    /// What names the change on the command line.
    pub arguments: Vec<String>,
    /// The caller's own flags that decide what is sent, to whom, and what blocks, each with its value.
    #[serde(default)]
    pub options: Vec<(String, String)>,
}

impl ReviewOrigin {
    /// The same review as a command, with `flags` in place of the options that they name.
    fn command(&self, flags: &str) -> String {
        // `--models` takes the place of a panel.
        let is_replaced =
            |flag: &str| flags.contains(if flag == "--panel" { "--models" } else { flag });
        let kept = self.options.iter().filter(|(flag, _)| !is_replaced(flag));
        let options = kept
            .map(|(flag, value)| format!("{flag}={}", shlex::try_quote(value).unwrap_or_default()));
        let change = shlex::try_join(self.arguments.iter().map(String::as_str)).unwrap_or_default();
        let words = ["brainstorm review".to_owned(), change].into_iter().chain(options);
        format!("{} {flags}", Vec::from_iter(words).join(" ")).trim_end().to_owned()
    }
}

/// A saved review keeps the result that it ended with, whatever today's rules would make of it.
pub fn review(session: &Session, review: &Review) -> ReviewResult {
    let recorded = session.recorded.clone().and_then(|json| ReviewResult::from_json(json).ok());
    recorded.unwrap_or_else(|| {
        let mut result = ReviewResult::new(review, summary(session), Lookup::all(&session.run.log));
        let origin = ReviewOrigin::deserialize(&session.run.origin).unwrap_or_default();
        result.next_steps = next_steps(&result, review, &origin);
        result
    })
}

/// The JSON Schema of a result as it is written, so a field that is always there is required.
pub fn review_schema() -> Value {
    // Strict validators refuse formats like `uint32`.
    let without_format = |schema: &mut Schema| drop(schema.remove("format"));
    let settings = SchemaSettings::draft07()
        .for_serialize()
        .with_transform(RecursiveTransform(without_format));
    settings.into_generator().into_root_schema_for::<ReviewResult>().to_value()
}

fn next_steps(result: &ReviewResult, review: &Review, origin: &ReviewOrigin) -> Vec<String> {
    let again = |flags: &str| format!("`{}`", origin.command(flags));
    let raise_cap = format!(
        "Raise the cap or the budget: {}. `--dry-run` shows the likely cost.",
        again("--max-cost-usd USD")
    );
    let mut steps = Vec::new();
    if result.verdict == Verdict::NeedsChanges {
        let is_untested =
            result.findings.iter().any(|it| it.blocks && !it.is_secret() && it.support() < 2);
        if is_untested && review.spec.gate.examine == Examine::Unplaced {
            steps.push(
                "A finding that only one model made blocks this change. With `deep` (`--deep`), \
                 the others test it against the code."
                    .to_owned(),
            );
        }
        steps.extend(for_secrets(result));
        return steps;
    }
    let was_capped =
        result.participants.iter().any(|it| it.error_kind == Some(FailureKind::Budget));
    for obstacle in &result.obstacles {
        match obstacle {
            Obstacle::Unfinished => steps.push(format!("Review it again: {}.", again(""))),
            Obstacle::CostCap => steps.push(raise_cap.clone()),
            Obstacle::TooFewModels if was_capped => steps.push(raise_cap.clone()),
            Obstacle::TooFewModels | Obstacle::MissingVotes => steps.push(format!(
                "Mend what the failed reviewers report, with `brainstorm doctor` for keys and \
                 addresses, and run {} again. Or name others: {}.",
                again(""),
                again("--models A,B")
            )),
            Obstacle::UngradedFinding => steps.push(format!(
                "Check the ungraded findings, and then review again: {}.",
                again("")
            )),
            Obstacle::UnplacedFinding => steps.push(format!(
                "Fix the finding that has no place, or have three different models test it against the code: {}.",
                again("--deep --examine notable --models A,B,C")
            )),
            Obstacle::OpenRemark => steps.push(format!(
                "Read the remarks. If they report no fault, review again without their authors, \
                 or with two other models that can clear them: {}.",
                again("--models A,B,C")
            )),
            Obstacle::UnreadFile => steps.extend(for_unread(&result.coverage.omissions)),
        }
    }
    steps.dedup();
    steps
}

/// No model rules on what the secret check finds, so only a person can end a false alarm.
fn for_secrets(result: &ReviewResult) -> Vec<String> {
    let secrets = result.findings.iter().filter(|it| it.blocks && it.is_secret());
    let step = |finding: &ReviewFinding| {
        format!(
            "If what was found in {} is a false alarm: `brainstorm dismiss {} --reason \"It is no secret.\"`",
            finding.file.as_deref().unwrap_or_default(),
            finding.id
        )
    };
    secrets.take(FILES_NAMED).map(step).collect()
}

fn for_unread(omissions: &[Omission]) -> Vec<String> {
    let open = omissions.iter().filter(|it| it.is_open() && it.reason != Reason::TooFewModels);
    let open: Vec<_> = open.collect();
    let remedy = |omission: &&Omission| match omission.reason {
        Reason::CutOff | Reason::NoContents | Reason::CombinedDiff | Reason::PartlyExcluded => {
            Some(
                "The diff does not show all of the change. Let it be read from git: `brainstorm review RANGE`.",
            )
        }
        Reason::Filtered => Some(
            "A filtered file can be read in the form that git stores: `git add` it and run `brainstorm review --staged`, or review a range.",
        ),
        Reason::Encoding => Some("A file of source code can be read once it is saved as UTF-8."),
        _ => None,
    };
    let remedies: indexmap::IndexSet<_> = open.iter().filter_map(remedy).collect();
    let mut steps: Vec<_> = remedies.into_iter().map(String::from).collect();
    let verb = if steps.is_empty() { "Check" } else { "Or check" };
    for files in open.chunks(IDS_IN_A_COMMAND) {
        let paths = Vec::from_iter(files.iter().map(|it| &it.path));
        let ids = Vec::from_iter(files.iter().filter_map(|it| it.id.as_deref())).join(" ");
        steps.push(format!(
            "{verb} {} yourself, and then accept {}: `brainstorm dismiss {ids} --reason \"I checked it.\"`",
            some_of(&paths, FILES_NAMED),
            if paths.len() == 1 { "it" } else { "them" },
        ));
    }
    steps
}
