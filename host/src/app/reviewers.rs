//! What each model has added to the saved reviews, for users who want a cheaper panel.

use std::collections::{BTreeMap, HashMap, HashSet};

use brainstorm_core::flow::review::{Dismissal, ReviewResult, Standing};
use serde::Serialize;

use super::App;

#[derive(Default, Serialize)]
pub struct Record {
    pub model: String,
    pub reviews: usize,
    pub findings: usize,
    /// Of those, the ones that no other model made, and what became of them.
    pub alone: usize,
    pub upheld: usize,
    pub refuted: usize,
    pub dismissed: usize,
    pub cost_usd: f64,
}

/// A month's reviews are all held at once, and their answers are most of their size.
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
    /// A finding that several reviews hold counts once, as it last stood. `dismissals` may be newer.
    pub async fn reviewers(
        &self,
        month: String,
        dismissals: &[Dismissal],
    ) -> anyhow::Result<Vec<Record>> {
        let reviews = self.store.reviews(month, without_texts).await?;
        let (mut records, mut latest) = (BTreeMap::<&str, Record>::new(), HashMap::new());
        for review in reviews.iter().flatten() {
            let ReviewResult { findings, participants, reply, .. } = review;
            for turn in participants.iter().filter(|_| reply.is_none()) {
                records.entry(&turn.id).or_default().reviews += 1;
            }
            for turn in review.answers() {
                records.entry(&turn.id).or_default().cost_usd += turn.cost_usd.unwrap_or_default();
            }
            latest.extend(
                findings
                    .iter()
                    .flat_map(|it| it.models.iter().map(move |model| ((model, &it.id), it))),
            );
        }
        let dismissed: HashSet<_> = dismissals.iter().map(|it| &it.id).collect();
        for ((model, id), finding) in latest {
            let record = records.entry(model).or_default();
            record.findings += 1;
            if finding.agreement < 2 {
                record.alone += 1;
                match finding.standing {
                    Standing::Refuted => record.refuted += 1,
                    standing if standing == Standing::Dismissed || dismissed.contains(id) => {
                        record.dismissed += 1
                    }
                    _ => record.upheld += usize::from(finding.upheld_by > 0),
                }
            }
        }
        Ok(records
            .into_iter()
            .map(|(model, record)| Record { model: model.into(), ..record })
            .collect())
    }
}
