//! All that the reviewers raised, merged and named, as it goes into the examination.

use super::case::{Case, Reported, Votes};
use super::reading::Readings;
use super::{Remark, RemarkStanding, Spec, Stance, identity, merge};
use crate::IsStopped;
use crate::limits::KB;

/// Examiners are shown a remark whole or not at all, so a longer one is never cleared.
const LONGEST_REMARK: usize = 20 * KB;

#[derive(Clone, Debug, Default)]
pub struct Docket {
    pub cases: Vec<Case>,
    pub remarks: Vec<RemarkCase>,
    pub notes: Vec<String>,
}

/// A reviewer's words outside the answer form, while the review works on them.
#[derive(Clone, Debug)]
pub struct RemarkCase {
    pub seat: String,
    /// The model behind the seat.
    pub author: String,
    pub text: String,
    pub part: usize,
    /// False if the reviewer gave a plain answer in its place.
    pub needs_ruling: bool,
    pub votes: Votes,
}

impl Docket {
    pub fn new(spec: &Spec, readings: &Readings, is_stopped: IsStopped) -> Self {
        let mut docket = Self::default();
        let mut reported = Vec::new();
        for (part, reading) in readings.parts.iter().enumerate() {
            for talk in reading.by_seat.iter().flatten() {
                let by = &talk.reviewer.reply;
                let list = format!("{} {}", by.id, talk.assignment.name);
                for (rank, finding) in talk.said.findings.iter().enumerate() {
                    reported.push(Reported { by, finding, part, rank, list: list.clone() });
                }
                if !talk.said.remark.is_empty() {
                    docket.remarks.push(RemarkCase {
                        seat: by.id.clone(),
                        author: by.model_identity(),
                        text: talk.said.remark.clone(),
                        part,
                        needs_ruling: talk.said.needs_ruling,
                        votes: Votes::default(),
                    });
                }
            }
        }
        docket.cases.extend(spec.change.secrets.iter().map(Case::of_secret));
        docket.add_merged(&reported, is_stopped);
        identity::name(&mut docket.cases);
        if let Some(since) = &spec.since {
            since.carried.add_to(
                &mut docket.cases,
                &spec.gate,
                since.new.is_none(),
                &readings.reviewers,
            );
        }
        for case in &mut docket.cases {
            docket.notes.extend(case.dismiss(&spec.dismissals));
            case.weigh(&spec.gate, 2);
        }
        docket
    }

    fn add_merged(&mut self, reported: &[Reported<'_>], is_stopped: IsStopped) {
        let sourced: Vec<_> = reported.iter().map(|one| (one.list.as_str(), one.finding)).collect();
        let groups = merge::groups(&sourced, merge::DEFAULT_STRICTNESS, is_stopped);
        let groups = groups.unwrap_or_else(|error| {
            self.notes.push(format!("{error}, so each is listed alone"));
            (0..reported.len()).map(|index| vec![index]).collect()
        });
        for group in groups {
            let reports = Vec::from_iter(group.into_iter().map(|index| &reported[index]));
            self.cases.push(Case::of_reports(&reports));
        }
    }
}

impl RemarkCase {
    pub fn can_be_examined(&self) -> bool {
        self.needs_ruling && self.text.len() <= LONGEST_REMARK
    }

    pub fn into_remark(self) -> Remark {
        let is_cleared = self.votes.models(Stance::NoFault).len() >= 2
            && self.votes.models(Stance::Upheld).is_empty();
        let standing = match (self.needs_ruling, is_cleared) {
            (false, _) => RemarkStanding::Restated,
            (true, true) => RemarkStanding::Cleared,
            (true, false) => RemarkStanding::Open,
        };
        let rulings = self.votes.rulings().cloned().collect();
        Remark { model: self.seat, text: self.text, standing, rulings }
    }
}
