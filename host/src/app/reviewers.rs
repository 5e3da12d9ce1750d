//! Counts what each model has contributed to the saved reviews, for users who want a cheaper panel.

use std::collections::{BTreeMap, HashMap, HashSet};

use brainstorm_core::flow::review::{Dismissal, ReviewResult, Standing};
use serde::Serialize;

use super::App;

/// One model's totals over the saved reviews of a month.
#[derive(Default, Serialize)]
pub struct ReviewerStats {
    pub model: String,
    pub reviews: usize,
    pub findings: usize,
    /// How many of its findings no other model made. The next three fields count what became of
    /// those.
    pub alone: usize,
    pub upheld: usize,
    pub refuted: usize,
    pub dismissed: usize,
    pub cost_usd: f64,
}

/// Parses a saved result, and drops the texts of its answers. A month's reviews are all in memory
/// at once, and the answers are most of their size. None if the result can't be parsed.
fn without_texts(json: serde_json::Value) -> Option<ReviewResult> {
    let mut result = ReviewResult::from_json(json).ok()?;
    let of_reply = result.reply.iter_mut().flat_map(|reply| &mut reply.answers);
    for answer in result.participants.iter_mut().chain(&mut result.examinations).chain(of_reply) {
        answer.text = None;
        answer.first_text = None;
    }
    Some(result)
}

impl App {
    /// Returns each model's totals over the saved reviews of `month`, sorted by model.
    ///
    /// A finding that several reviews hold counts once, as it last stood. It also counts as
    /// dismissed if it is in `dismissals`, which may be newer than the reviews.
    pub async fn reviewers(
        &self,
        month: String,
        dismissals: &[Dismissal],
    ) -> anyhow::Result<Vec<ReviewerStats>> {
        let reviews = self.store.reviews(month, without_texts).await?;
        let mut records = BTreeMap::<&str, ReviewerStats>::new();
        let mut latest = HashMap::new();
        for review in reviews.iter().flatten() {
            let ReviewResult { findings, participants, reply, .. } = review;
            // The result of a reply repeats the participants of its review.
            if reply.is_none() {
                for turn in participants {
                    records.entry(&turn.id).or_default().reviews += 1;
                }
            }
            for turn in review.answers() {
                records.entry(&turn.id).or_default().cost_usd += turn.cost_usd.unwrap_or_default();
            }
            for finding in findings {
                for model in &finding.models {
                    latest.insert((model, &finding.id), finding);
                }
            }
        }

        let dismissed: HashSet<_> = dismissals.iter().map(|dismissal| &dismissal.id).collect();
        for ((model, id), finding) in latest {
            let record = records.entry(model).or_default();
            record.findings += 1;
            if finding.agreement >= 2 {
                continue;
            }
            record.alone += 1;
            if finding.standing == Standing::Refuted {
                record.refuted += 1;
            } else if finding.standing == Standing::Dismissed || dismissed.contains(id) {
                record.dismissed += 1;
            } else if finding.upheld_by > 0 {
                record.upheld += 1;
            }
        }
        Ok(records
            .into_iter()
            .map(|(model, record)| ReviewerStats { model: model.into(), ..record })
            .collect())
    }
}
