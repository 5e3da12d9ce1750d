//! Parses and checks the arbiter's ruling on a round: its verdict, and a decision on each issue.
//!
//! Every doubt is settled against the plan. An issue stands unless the arbiter clearly dismisses or
//! defers it, with a reason.

use std::collections::{HashMap, HashSet};

use anyhow::{bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Opinion;
use crate::parse::issues::{self, PlanIssue};
use crate::parse::verdict::{self, ParsedVerdict, PlanVerdict};
use crate::text::{letters, shorten};

const UNDECIDED: &str = "The arbiter gave no readable decision, so the issue stands.";

// What the arbiter does with an issue. To accept an issue is to agree that the plan must change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Accept,
    Dismiss,
    Defer,
}

// The arbiter's decision on one issue. `source` is the peer that raised it, and is empty for an
// issue of the arbiter's own.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "Decision")]
pub struct IssueDecision {
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub category: String,
    #[serde(default)]
    pub description: String,
    pub action: Action,
    /// Needed to dismiss or defer
    #[serde(default)]
    pub reason: String,
}

/// The arbiter's ruling on one round.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Adjudication {
    /// The arbiter's own verdict on the plan. `None` if it could not be read.
    pub verdict: Option<PlanVerdict>,
    pub decisions: Vec<IssueDecision>,
}

/// Returns every issue with the id of the peer that raised it, in the order in which the arbiter's
/// prompt numbers them.
pub(super) fn raised_issues(opinions: &[Opinion]) -> Vec<(&str, &PlanIssue)> {
    let mut raised = Vec::new();
    for opinion in opinions {
        raised.extend(opinion.issues.iter().map(|issue| (opinion.reply.id.as_str(), issue)));
    }
    raised
}

impl IssueDecision {
    /// Creates the decision on an issue that `source` raised, in the issue's own words.
    fn on((source, issue): (&str, &PlanIssue), action: Action, reason: &str) -> Self {
        Self {
            source: source.to_owned(),
            category: issue.category.to_owned(),
            description: issue.description.clone(),
            action,
            reason: reason.trim().to_owned(),
        }
    }

    /// Returns whether this dismisses or defers its issue without saying why.
    fn lacks_reason(&self) -> bool {
        self.action != Action::Accept && self.reason.trim().is_empty()
    }

    /// Parses one item of the `decisions` list in a model's ruling. `issues` are the peers' issues,
    /// which the item refers to by their number from 1.
    ///
    /// An item with no such number is an issue of the arbiter's own. An unknown action, or one
    /// without a reason, accepts the issue. Returns `None` for a filler, which has no issue, no
    /// description and no acceptance.
    fn parse(item: &Value, issues: &[(&str, &PlanIssue)]) -> Option<Self> {
        let field = |key: &str| item[key].as_str().unwrap_or_default().trim();
        let reason = field("reason");
        let written_action = field("action").to_lowercase();
        let action = match written_action.as_str() {
            _ if reason.is_empty() => Action::Accept,
            "dismiss" | "dismissed" => Action::Dismiss,
            "defer" | "deferred" => Action::Defer,
            _ => Action::Accept,
        };

        let number = item["issue"].as_u64().or_else(|| field("issue").parse().ok());
        let index = number.and_then(|number| (number as usize).checked_sub(1));
        if let Some(issue) = index.and_then(|index| issues.get(index)) {
            return Some(Self::on(*issue, action, reason));
        }

        let description = item.as_str().unwrap_or(field("description"));
        if description.is_empty() && !written_action.starts_with("accept") {
            return None;
        }
        Some(Self {
            description: description.to_owned(),
            reason: reason.to_owned(),
            action,
            ..Self::default()
        })
    }

    /// Parses the `decisions` list of each JSON object in a model's `answer`.
    fn parse_all(answer: &str, issues: &[(&str, &PlanIssue)]) -> Vec<Self> {
        let rulings = verdict::objects(answer);
        let items = rulings.iter().flat_map(|ruling| issues::items(&ruling["decisions"]));
        items.filter_map(|item| Self::parse(item, issues)).collect()
    }
}

impl Adjudication {
    /// Returns the question to ask, once, of an arbiter whose `first` answer might be an approval
    /// but is not plainly one. `None` if the answer is clear.
    pub fn follow_up(first: &str) -> Option<&'static str> {
        parse_review(first).follow_up()
    }

    /// Parses a model's ruling on the peers' `opinions`, from its `first` answer and any `second`
    /// answer to a follow-up.
    ///
    /// Only the first answer can dismiss or defer an issue, and only if a verdict could be read.
    /// Issues that the arbiter raises itself are accepted.
    pub fn read(first: &str, second: Option<&str>, opinions: &[Opinion]) -> Self {
        let second = second.unwrap_or_default();
        let ParsedVerdict { verdict, issues: arbiters_issues, .. } =
            parse_review(first).followed_by(parse_review(second));
        let issues = raised_issues(opinions);

        let accepts = |decision: &IssueDecision| decision.action == Action::Accept;
        let mut decisions = IssueDecision::parse_all(first, &issues);
        if verdict.is_none() {
            decisions.retain(accepts);
        }
        decisions.extend(IssueDecision::parse_all(second, &issues).into_iter().filter(accepts));

        // An issue that only repeats a peer's is not the arbiter's own.
        let from_peers: HashSet<_> =
            issues.iter().map(|(_, issue)| letters(&issue.description)).collect();
        for issue in &arbiters_issues {
            if !from_peers.contains(&letters(&issue.description)) {
                decisions.push(IssueDecision::on(("", issue), Action::Accept, ""));
            }
        }
        Self { verdict, decisions }
    }

    /// Returns this ruling with exactly one decision on each issue in `opinions`, in the issue's
    /// own words, followed by the arbiter's own issues. An issue with no decision is accepted.
    ///
    /// Fails if a decision dismisses or defers without a reason, or could mean several issues.
    pub(super) fn completed(self, opinions: &[Opinion]) -> anyhow::Result<Self> {
        self.check_reasons()?;
        let issues = raised_issues(opinions);

        // First match the decisions that quote an issue. Of several on one issue, an acceptance
        // wins.
        let mut by_description: HashMap<_, &IssueDecision> = HashMap::new();
        for decision in &self.decisions {
            let chosen = by_description.entry(letters(&decision.description)).or_insert(decision);
            if decision.action == Action::Accept {
                *chosen = decision;
            }
        }
        let descriptions =
            Vec::from_iter(issues.iter().map(|(_, issue)| letters(&issue.description)));
        let mut matched = Vec::from_iter(
            descriptions.iter().map(|description| by_description.get(description).copied()),
        );

        let descriptions: HashSet<_> = descriptions.into_iter().collect();
        let reworded = self
            .decisions
            .iter()
            .filter(|decision| !descriptions.contains(&letters(&decision.description)));
        let arbiters_own = match_by_category(reworded, &issues, &mut matched)?;

        let decided = issues.iter().zip(matched).map(|(issue, decision)| match decision {
            Some(decision) => IssueDecision::on(*issue, decision.action, &decision.reason),
            None => IssueDecision::on(*issue, Action::Accept, UNDECIDED),
        });
        Ok(Self { verdict: self.verdict, decisions: decided.chain(arbiters_own).collect() })
    }

    /// Fails if any decision dismisses or defers its issue without a reason.
    fn check_reasons(&self) -> anyhow::Result<()> {
        for (index, decision) in self.decisions.iter().enumerate() {
            ensure!(
                !decision.lacks_reason(),
                "decisions[{index}] sets aside \"{}\" without a reason. To dismiss or defer an \
                 issue, give its `reason`.",
                shorten(&decision.description, 80)
            );
        }
        Ok(())
    }

    /// Returns whether any issue was accepted, so that the plan can't converge as it is.
    pub fn accepts_any(&self) -> bool {
        self.decisions.iter().any(|decision| decision.action == Action::Accept)
    }
}

/// Matches the `decisions` that quote no issue to `issues`, by their source and category.
///
/// `matched` has the decision so far for each issue. A decision fills an empty slot only if its
/// source raised exactly one issue of its category. The others are returned, as issues of the
/// arbiter's own. Fails for a dismissal or a deferral that could mean any of several issues, of
/// which one is still undecided.
fn match_by_category<'a>(
    decisions: impl Iterator<Item = &'a IssueDecision>,
    issues: &[(&str, &PlanIssue)],
    matched: &mut [Option<&'a IssueDecision>],
) -> anyhow::Result<Vec<IssueDecision>> {
    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, (source, issue)) in issues.iter().enumerate() {
        groups.entry((*source, issue.category)).or_default().push(index);
    }
    groups.retain(|_, indexes| indexes.iter().any(|index| matched[*index].is_none()));

    let mut unmatched = Vec::new();
    for decision in decisions {
        let source = decision.source.as_str();
        let category = issues::category(&decision.category);
        let candidates = groups.get(&(source, category)).map_or(&[][..], Vec::as_slice);
        match candidates {
            [index] if matched[*index].is_none() => matched[*index] = Some(decision),
            [_, _, ..] if decision.action != Action::Accept => bail!(
                "\"{}\" could mean any of {} {category} issues from {source}. Copy the issue's own \
                 `description` into the decision.",
                shorten(&decision.description, 80),
                candidates.len()
            ),
            _ => {
                unmatched.push(IssueDecision { category: category.to_owned(), ..decision.clone() })
            }
        }
    }
    Ok(unmatched)
}

/// Parses the verdict, and any issues of the arbiter's own, in its answer.
fn parse_review(text: &str) -> ParsedVerdict {
    let mut review = verdict::parse_with(text, &["decisions"]);
    // A ruling in broken JSON may have accepted an issue of the arbiter's own, so it can't approve.
    review.is_withheld |= text.contains("\"accept") && verdict::objects(text).is_empty();
    review
}

impl Action {
    /// Returns the action as a word for a list of decisions, such as `Accepted`.
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Accept => "Accepted",
            Self::Dismiss => "Dismissed",
            Self::Defer => "Deferred",
        }
    }
}
