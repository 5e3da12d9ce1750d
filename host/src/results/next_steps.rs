//! Words what a person or an editor can do after a review, with the commands to do it.
//!
//! This is in the host rather than the core, because only the host knows its own commands.

use brainstorm_core::Run;
use brainstorm_core::change::{Reason, Target};
use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::review::{
    Examine, Obstacle, Omission, RecordedRequest, ReviewFinding, ReviewResult, Spec, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::text::some_of;

/// The most files that one step names, and the most secrets that get a step.
const FILES_NAMED: usize = 10;
/// The most ids in one command. With more, a pull request's summary would cut the command short.
const IDS_IN_A_COMMAND: usize = 40;
/// The length of a run's id as `history` lists it.
const RUN_ID_DIGITS: usize = 8;
/// The file that is suggested for keeping a result.
const USUAL_FILE: &str = "review.json";

/// Where a review was asked for, which decides the form of its next steps. This is stored with the
/// run.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewOrigin {
    /// The command line, with the values of `--output` and `--since`.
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
    /// Reads the origin that is stored in `run`. A run without a readable one counts as the
    /// terminal's.
    pub fn from_run(run: &Run) -> Self {
        Self::deserialize(&run.origin).unwrap_or_default()
    }
}

impl Default for ReviewOrigin {
    fn default() -> Self {
        Self::Terminal { output: None, since: None }
    }
}

/// Writes the next steps for one review's `result`.
pub struct NextSteps<'a> {
    pub result: &'a ReviewResult,
    pub origin: &'a ReviewOrigin,
}

/// Quotes `word` for a shell command that a report shows on one line and in backticks.
///
/// A backtick, a line end or a run of spaces would not survive there. A word with any of those is
/// written as `$'…'`, with octal escapes.
fn shell_quote(word: &str) -> String {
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
    /// Returns the next steps in order: first the advice on what prevents approval, and then the
    /// commands that suit the review's origin. The last step ends in the command to run next.
    pub(super) fn all(&self, spec: &Spec) -> Vec<String> {
        let mut steps = Vec::new();
        if self.result.verdict == Verdict::NeedsChanges {
            // A blocking finding with fewer than two models behind it.
            let is_untested = |finding: &ReviewFinding| {
                finding.blocks && !finding.is_secret() && finding.support() < 2
            };
            let has_untested = self.result.findings.iter().any(is_untested);
            if has_untested && self.result.summary.independent_models < 2 {
                steps.push(self.single_model_advice());
            }
            if has_untested && spec.gate.examine == Examine::Unplaced {
                steps.push(
                    "A finding that only one model made blocks this change. With `deep` (`--deep`), \
                     the others test it against the code."
                        .to_owned(),
                );
            }
            steps.extend(steps_for_secrets(self.result));
        } else {
            steps.extend(
                self.result
                    .obstacles
                    .iter()
                    .flat_map(|obstacle| self.steps_for_obstacle(*obstacle)),
            );
            steps.dedup();
        }

        match self.origin {
            ReviewOrigin::PullRequest => {}
            ReviewOrigin::Editor { .. } => steps.extend(self.editor_steps()),
            // Each obstacle's step has its own command.
            ReviewOrigin::Terminal { .. }
                if self.result.verdict == Verdict::Inconclusive && !steps.is_empty() => {}
            ReviewOrigin::Terminal { .. } => steps.extend(self.terminal_steps()),
        }
        steps
    }

    /// Returns the name by which `--review` and `--since` find this review: its output file, or
    /// else its short id. `None` if it was neither written to a file nor saved.
    fn review_name(&self) -> Option<&str> {
        let summary = &self.result.summary;
        match self.origin {
            ReviewOrigin::Terminal { output: Some(file), .. } => Some(file),
            _ => summary.session_id.get(..RUN_ID_DIGITS).filter(|_| summary.saved),
        }
    }

    /// Returns the command that repeats this review, in backticks, with `flags` added in place of
    /// any options that they name. In a terminal, the command goes on from this review with
    /// `--since`.
    fn command(&self, flags: &str) -> String {
        let RecordedRequest { arguments, options, signed, .. } =
            self.result.request.clone().unwrap_or_default();
        let mut words = vec!["brainstorm review".to_owned()];
        words.extend(arguments.iter().map(|argument| shell_quote(argument)));

        // `--models` takes the place of a panel.
        let is_replaced =
            |flag: &str| flags.contains(if flag == "--panel" { "--models" } else { flag });
        let kept = options.iter().filter(|(flag, _)| !is_replaced(flag));
        words.extend(kept.map(|(flag, value)| format!("{flag}={}", shell_quote(value))));

        if let ReviewOrigin::Terminal { output, since } = self.origin {
            // A signed review continues from the pull request's summary, which may be newer.
            if !signed && let Some(earlier) = self.review_name().or(since.as_deref()) {
                words.push(format!("--since {}", shell_quote(earlier)));
            }
            if let Some(file) = output {
                words.push(format!("--output {}", shell_quote(file)));
            }
        }
        words.push(flags.to_owned());
        format!("`{}`", words.join(" ").trim_end())
    }

    /// Returns whether `flag` is among the arguments that name the reviewed change.
    fn has_argument(&self, flag: &str) -> bool {
        let request = self.result.request.as_ref();
        request.is_some_and(|request| request.arguments.iter().any(|argument| argument == flag))
    }

    /// Returns whether the review had seats for the editor's subagents.
    fn is_hosted(&self) -> bool {
        self.result.request.as_ref().is_some_and(|request| !request.hosted.is_empty())
    }

    /// Explains that with only one model no finding could be refuted, and how a wrong one can be
    /// ended.
    fn single_model_advice(&self) -> String {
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
            "No finding could be refuted: that takes two different models, and only one answered. \
             To have them tested, {how}. A person can also accept a finding with `brainstorm \
             dismiss`."
        )
    }

    /// Returns the first leading finding that still stands and that one could argue with. A secret
    /// is left out, since no model rules on those.
    fn disputable_finding(&self) -> Option<&ReviewFinding> {
        self.result
            .findings
            .iter()
            .find(|finding| finding.lead && finding.stands() && !finding.is_secret())
    }

    /// Returns the tool calls with which an editor can dispute a finding or review again.
    fn editor_steps(&self) -> Vec<String> {
        let id = &self.result.summary.session_id;
        let mut steps = Vec::new();
        if self.disputable_finding().is_some() {
            steps.push(format!(
                "To object to a finding or ask about it: \
                 `brainstorm_reply(session_id: \"{id}\", finding, message)`"
            ));
        }
        steps.push(format!(
            "After any edits, repeat the review's arguments in `brainstorm_review(since: \"{id}\")`"
        ));
        steps
    }

    /// Returns the commands that apply: to fix, to reply, to dismiss and, always last, to review
    /// again. The first two need a review that was kept.
    fn terminal_steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(name) = self.review_name().map(shell_quote) {
            let fixable = self
                .result
                .findings
                .iter()
                .filter(|finding| finding.stands() && !finding.fix.is_empty());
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
            if self.disputable_finding().is_some() {
                steps.push(format!(
                    "Dispute a finding, or ask about it: `brainstorm reply ID \"TEXT\" \
                         --review {name}`"
                ));
            }
        }
        if self.disputable_finding().is_some_and(|finding| finding.blocks) {
            steps
                .push("Accept a finding as it is: `brainstorm dismiss ID --reason \"WHY\"`".into());
        }
        steps.push(self.review_again());
        steps
    }

    /// Returns the step that says how to have edits reviewed. If this review was not kept and has a
    /// finding to dispute, the command also keeps the next result.
    pub fn review_again(&self) -> String {
        let has_no_arguments =
            self.result.request.as_ref().is_none_or(|request| request.arguments.is_empty());
        let when = match self.result.subject.target {
            _ if self.has_argument("--pr") => "Once you have committed and pushed any edits",
            Target::Committed if !has_no_arguments => "Once you have committed any edits",
            Target::Staged => "Once you have staged any edits",
            Target::Committed | Target::Working | Target::Given => "After any edits",
        };
        if self.review_name().is_some() || self.disputable_finding().is_none() {
            return format!("{when}, review again: {}", self.command(""));
        }
        let command = self.command(&format!("--output {USUAL_FILE}"));
        format!("{when}, review again, and keep the result for `reply` and `fix`: {command}")
    }

    /// Returns the steps that would remove one `obstacle` to approval.
    fn steps_for_obstacle(&self, obstacle: Obstacle) -> Vec<String> {
        let again = |flags: &str| self.command(flags);
        let raise_cap = || {
            format!(
                "`--dry-run` shows the likely cost. Raise the cap or the budget: {}",
                again("--max-cost-usd USD")
            )
        };
        let was_capped =
            self.result.answers().any(|answer| answer.error_kind == Some(FailureKind::Budget));
        let step = match obstacle {
            Obstacle::Unfinished => format!("Review it again: {}", again("")),
            Obstacle::Outdated => format!("Have the edits reviewed: {}", again("")),
            Obstacle::CostCap => raise_cap(),
            Obstacle::TooFewModels if was_capped => raise_cap(),
            Obstacle::TooFewModels | Obstacle::MissingVotes if self.is_hosted() => {
                "Fix the errors of the reviewers that failed, and review again. Start a subagent \
                 for every ticket, all at once."
                    .to_owned()
            }
            Obstacle::TooFewModels | Obstacle::MissingVotes => format!(
                "Fix the errors of the reviewers that failed (`brainstorm doctor` checks keys and \
                 addresses), and run {} again. Or name other models: {}",
                again(""),
                again("--models A,B")
            ),
            Obstacle::UngradedFinding => {
                format!("Check the ungraded findings, and then review again: {}", again(""))
            }
            Obstacle::UnplacedFinding => format!(
                "Fix the finding that could not be matched to a line, or have three different \
                 models test it against the code: {}",
                again("--deep --examine notable --models A,B,C")
            ),
            Obstacle::OpenRemark => format!(
                "Read the remarks. If they report no fault, review again without their authors, \
                 or with two other models that can clear them: {}",
                again("--models A,B,C")
            ),
            Obstacle::UnreadFile => return steps_for_unread(&self.result.coverage.omissions),
        };
        vec![step]
    }
}

/// Returns the `dismiss` commands for what no model can settle: secrets, and files that were not
/// read.
pub fn steps_to_accept(result: &ReviewResult) -> Vec<String> {
    let mut steps = steps_for_secrets(result);
    steps.extend(steps_for_accepting(&unread_files(&result.coverage.omissions), "Check"));
    steps
}

/// Returns a `dismiss` command for each blocking secret, up to [`FILES_NAMED`]. No model rules on
/// what the secret check finds, so only a person can end a false alarm.
fn steps_for_secrets(result: &ReviewResult) -> Vec<String> {
    let secrets = result.findings.iter().filter(|finding| finding.blocks && finding.is_secret());
    let step = |finding: &ReviewFinding| {
        format!(
            "If what was found in {} is a false alarm: `brainstorm dismiss {} --reason \"It is no secret.\"`",
            finding.file.as_deref().unwrap_or_default(),
            finding.id
        )
    };
    secrets.take(FILES_NAMED).map(step).collect()
}

/// Returns the files that could not be sent, and that nobody has accepted.
fn unread_files(omissions: &[Omission]) -> Vec<&Omission> {
    omissions.iter().filter(|file| file.is_open() && file.reason != Reason::TooFewModels).collect()
}

/// Returns the steps for the files that could not be sent: each way to make them readable, and then
/// the command that accepts them unread.
fn steps_for_unread(omissions: &[Omission]) -> Vec<String> {
    let open = unread_files(omissions);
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
    steps.extend(steps_for_accepting(&open, verb));
    steps
}

/// Returns the steps that tell a person to check the `unread` files and accept them with `dismiss`,
/// in as many commands as their ids need. Each step begins with `verb`.
fn steps_for_accepting(unread: &[&Omission], verb: &str) -> Vec<String> {
    let mut steps = Vec::new();
    for files in unread.chunks(IDS_IN_A_COMMAND) {
        let paths = Vec::from_iter(files.iter().map(|file| &file.path));
        let ids = Vec::from_iter(files.iter().filter_map(|file| file.id.as_deref())).join(" ");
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
            assert_eq!(shell_quote(word), expected);
        }
    }
}
