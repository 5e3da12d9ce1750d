//! What a person or an editor can do after a review. Only the host knows its own commands.

use brainstorm_core::Run;
use brainstorm_core::change::{Reason, Target};
use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::review::{
    Examine, Obstacle, Omission, Request, ReviewFinding, ReviewResult, Spec, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::text::some_of;

const FILES_NAMED: usize = 10;
/// With more, a pull request's summary would cut the command short.
const IDS_IN_A_COMMAND: usize = 40;
/// As `history` lists it.
const RUN_ID_DIGITS: usize = 8;
const USUAL_FILE: &str = "review.json";

/// Where a review was asked for, which decides how one goes on from it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewOrigin {
    /// The values of `--output` and `--since`.
    Terminal {
        output: Option<String>,
        since: Option<String>,
    },
    /// A tool call, with its `cwd` argument.
    Editor {
        cwd: Option<String>,
    },
    PullRequest,
}

impl ReviewOrigin {
    pub fn of(run: &Run) -> Self {
        Self::deserialize(&run.origin).unwrap_or_default()
    }
}

impl Default for ReviewOrigin {
    fn default() -> Self {
        Self::Terminal { output: None, since: None }
    }
}

/// Writes the commands that go on from one review.
pub struct NextSteps<'a> {
    pub result: &'a ReviewResult,
    pub origin: &'a ReviewOrigin,
}

/// A report shows a command on one line and in backticks, so what would not survive that is escaped.
fn quoted(word: &str) -> String {
    let is_fragile = |c: char| c == '`' || c != ' ' && c.is_whitespace();
    if !word.contains(is_fragile) && !word.contains("  ") {
        return shlex::try_quote(word).unwrap_or_default().into_owned();
    }
    let mut escaped = String::new();
    for c in word.chars() {
        if is_fragile(c) || ['\\', '\''].contains(&c) || c == ' ' && escaped.ends_with(' ') {
            escaped.extend(c.to_string().bytes().map(|byte| format!("\\{byte:03o}")));
        } else {
            escaped.push(c);
        }
    }
    format!("$'{escaped}'")
}

impl NextSteps<'_> {
    /// The last of them ends in the command to run next.
    pub(super) fn all(&self, spec: &Spec) -> Vec<String> {
        let mut steps = Vec::new();
        if self.result.verdict == Verdict::NeedsChanges {
            let is_untested = |it: &ReviewFinding| it.blocks && !it.is_secret() && it.support() < 2;
            let has_untested = self.result.findings.iter().any(is_untested);
            if has_untested && self.result.summary.independent_models < 2 {
                steps.push(self.for_one_model());
            }
            if has_untested && spec.gate.examine == Examine::Unplaced {
                steps.push(
                    "A finding that only one model made blocks this change. With `deep` (`--deep`), \
                     the others test it against the code."
                        .to_owned(),
                );
            }
            steps.extend(for_secrets(self.result));
        } else {
            steps.extend(self.result.obstacles.iter().flat_map(|it| self.for_obstacle(*it)));
            steps.dedup();
        }
        match self.origin {
            ReviewOrigin::PullRequest => {}
            ReviewOrigin::Editor { .. } => steps.extend(self.in_editor()),
            // Each obstacle's step has its own command.
            ReviewOrigin::Terminal { .. }
                if self.result.verdict == Verdict::Inconclusive && !steps.is_empty() => {}
            ReviewOrigin::Terminal { .. } => steps.extend(self.in_terminal()),
        }
        steps
    }

    /// What `--review` and `--since` know this review as. None if it is not kept.
    fn name(&self) -> Option<&str> {
        let summary = &self.result.summary;
        match self.origin {
            ReviewOrigin::Terminal { output: Some(file), .. } => Some(file),
            _ => summary.session_id.get(..RUN_ID_DIGITS).filter(|_| summary.saved),
        }
    }

    /// The same review as a command, with `flags` in place of the options that they name.
    fn command(&self, flags: &str) -> String {
        let Request { arguments, options, .. } = self.result.request.clone().unwrap_or_default();
        let mut words = vec!["brainstorm review".to_owned()];
        words.extend(arguments.iter().map(|argument| quoted(argument)));
        // `--models` takes the place of a panel.
        let is_replaced =
            |flag: &str| flags.contains(if flag == "--panel" { "--models" } else { flag });
        let kept = options.iter().filter(|(flag, _)| !is_replaced(flag));
        words.extend(kept.map(|(flag, value)| format!("{flag}={}", quoted(value))));
        if let ReviewOrigin::Terminal { output, since } = self.origin {
            words.extend(
                self.name().or(since.as_deref()).map(|it| format!("--since {}", quoted(it))),
            );
            words.extend(output.iter().map(|file| format!("--output {}", quoted(file))));
        }
        words.push(flags.to_owned());
        format!("`{}`", words.join(" ").trim_end())
    }

    fn is_hosted(&self) -> bool {
        self.result.request.as_ref().is_some_and(|request| !request.hosted.is_empty())
    }

    /// Why no finding could be refuted, and what can end a wrong one.
    fn for_one_model(&self) -> String {
        let how = match self.origin {
            ReviewOrigin::Editor { .. } if self.is_hosted() => {
                "review again with `mode: \"hosted\"` and different `models` that your subagents can \
                 run, or add a provider's key"
                    .to_owned()
            }
            ReviewOrigin::Editor { .. } => "review again with different `models`".to_owned(),
            ReviewOrigin::Terminal { .. } | ReviewOrigin::PullRequest => {
                "put different models on the panel with `--models A,B,C`".to_owned()
            }
        };
        format!(
            "No finding could be refuted: that takes two different models, and only one answered. To \
             have them tested, {how}. A person can also end a wrong one with `brainstorm dismiss`."
        )
    }

    fn arguable(&self) -> Option<&ReviewFinding> {
        self.result.findings.iter().find(|it| it.lead && it.stands() && !it.is_secret())
    }

    fn in_editor(&self) -> Vec<String> {
        let id = &self.result.summary.session_id;
        let reply = self.arguable().map(|_| {
            format!("To object to a finding or ask about it: `brainstorm_reply(session_id: \"{id}\", finding, message)`")
        });
        let again = format!(
            "After any edits, repeat the review's arguments in `brainstorm_review(since: \"{id}\")`"
        );
        reply.into_iter().chain([again]).collect()
    }

    fn in_terminal(&self) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(name) = self.name().map(quoted) {
            let fixable =
                self.result.findings.iter().filter(|it| it.stands() && !it.fix.is_empty());
            match Vec::from_iter(fixable)[..] {
                [] => {}
                [one] => {
                    let id = self.result.short_id(one);
                    steps.push(format!("Apply the suggested fix: `brainstorm fix {id} --review {name}`"));
                }
                _ => steps.push(format!(
                    "Apply the suggested fixes, or give ids for some: `brainstorm fix --all --review {name}`"
                )),
            }
            if self.arguable().is_some() {
                steps
                    .push(format!("Object or ask: `brainstorm reply ID \"TEXT\" --review {name}`"));
            }
        }
        if self.arguable().is_some_and(|finding| finding.blocks) {
            steps
                .push("Accept a finding as it is: `brainstorm dismiss ID --reason \"WHY\"`".into());
        }
        steps.push(self.review_again());
        steps
    }

    /// How to have edits reviewed.
    pub fn review_again(&self) -> String {
        let is_bare = self.result.request.as_ref().is_none_or(|it| it.arguments.is_empty());
        let when = match self.result.subject.target {
            Target::Committed if !is_bare => "Once you have committed any edits",
            Target::Staged => "Once you have staged any edits",
            Target::Committed | Target::Working | Target::Given => "After any edits",
        };
        if self.name().is_some() || self.arguable().is_none() {
            return format!("{when}, review again: {}", self.command(""));
        }
        let command = self.command(&format!("--output {USUAL_FILE}"));
        format!("{when}, review again, and keep the result for `reply` and `fix`: {command}")
    }

    fn for_obstacle(&self, obstacle: Obstacle) -> Vec<String> {
        let again = |flags: &str| self.command(flags);
        let raise_cap = || {
            format!(
                "`--dry-run` shows the likely cost. Raise the cap or the budget: {}",
                again("--max-cost-usd USD")
            )
        };
        let was_capped = self.result.answers().any(|it| it.error_kind == Some(FailureKind::Budget));
        vec![match obstacle {
            Obstacle::Unfinished => format!("Review it again: {}", again("")),
            Obstacle::Outdated => format!("Have the edits reviewed: {}", again("")),
            Obstacle::CostCap => raise_cap(),
            Obstacle::TooFewModels if was_capped => raise_cap(),
            Obstacle::TooFewModels | Obstacle::MissingVotes if self.is_hosted() => {
                "Mend what the failed reviewers report, and review again. Start a subagent for every \
                 ticket, all at once."
                    .to_owned()
            }
            Obstacle::TooFewModels | Obstacle::MissingVotes => format!(
                "Mend what the failed reviewers report, with `brainstorm doctor` for keys and \
                 addresses, and run {} again. Or name others: {}",
                again(""),
                again("--models A,B")
            ),
            Obstacle::UngradedFinding => {
                format!("Check the ungraded findings, and then review again: {}", again(""))
            }
            Obstacle::UnplacedFinding => format!(
                "Fix the finding that has no place, or have three different models test it against the code: {}",
                again("--deep --examine notable --models A,B,C")
            ),
            Obstacle::OpenRemark => format!(
                "Read the remarks. If they report no fault, review again without their authors, \
                 or with two other models that can clear them: {}",
                again("--models A,B,C")
            ),
            Obstacle::UnreadFile => return for_unread(&self.result.coverage.omissions),
        }]
    }
}

/// The `dismiss` commands for what no model can settle: secrets, and files that were not read.
pub fn steps_to_accept(result: &ReviewResult) -> Vec<String> {
    [for_secrets(result), for_accepting(&unread(&result.coverage.omissions), "Check")].concat()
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

/// The files that could not be sent, and that nobody has accepted.
fn unread(omissions: &[Omission]) -> Vec<&Omission> {
    omissions.iter().filter(|it| it.is_open() && it.reason != Reason::TooFewModels).collect()
}

fn for_unread(omissions: &[Omission]) -> Vec<String> {
    let open = unread(omissions);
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
    steps.extend(for_accepting(&open, verb));
    steps
}

fn for_accepting(unread: &[&Omission], verb: &str) -> Vec<String> {
    let mut steps = Vec::new();
    for files in unread.chunks(IDS_IN_A_COMMAND) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_survives_a_code_span() {
        for (word, expected) in [
            ("main", "main"),
            ("two words", "'two words'"),
            ("Check `x`", r"$'Check \140x\140'"),
            ("a\n  it's", r"$'a\012 \040it\047s'"),
        ] {
            assert_eq!(quoted(word), expected);
        }
    }
}
