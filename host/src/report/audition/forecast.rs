//! The report of what an audition will send and cost, which is shown before any model is called.

use serde_json::{Value, json};

use super::words;
use crate::app::audition::{Forecast, RemainingWork};
use crate::report::common::{note_lines, table};
use crate::report::dry_run::{describe_total, usd_or_basis};
use crate::report::{Document, Report};
use crate::text::count;
use crate::text::markdown::{code_span, inline};

impl Forecast {
    /// Sums the likely costs of the reviewers and the judge. One without a price adds nothing.
    fn likely_usd(&self) -> f64 {
        // `sum` would give -0.0 where there are no costs.
        self.all_work()
            .filter_map(|(_, work)| work.share.likely_cost_usd)
            .fold(0.0, |sum, usd| sum + usd)
    }

    /// Describes the likely total, such as "about $0.1200", and names any models without a price.
    fn cost_line(&self) -> String {
        let shares = self.all_work().map(|(id, work)| (id, &work.share));
        describe_total("about", self.likely_usd(), shares)
    }

    /// Returns a sentence on the cost cap, which warns if the likely cost is above it.
    fn cap_line(&self) -> String {
        match self.max_cost_usd {
            Some(cap) if cap < self.likely_usd() => {
                format!("The cap of ${cap} is likely to stop it early.")
            }
            Some(cap) => format!("The cap is ${cap}."),
            None => "There is no cap. --max-cost-usd sets one.".into(),
        }
    }
}

impl Report for Forecast {
    /// Renders a table of who is sent how many cases at what cost, then the notes and the total.
    fn markdown(&self) -> Document {
        let row = |role: &str, id: &str, RemainingWork { cases, share }: &RemainingWork| {
            let cost = usd_or_basis(share.likely_cost_usd, share);
            [inline(id), role.to_owned(), inline(&share.destination), cases.to_string(), cost]
        };
        let reviewers = self.reviewers.iter().map(|(id, work)| ("reviews", id, work));
        let (judge, judges_work) = &self.judge;
        let all = reviewers.chain([("judges", judge, judges_work)]);
        let rows =
            all.filter(|(.., work)| work.cases > 0).map(|(role, id, work)| row(role, id, work));

        let mut body = vec![
            format!(
                "The audition has {}. Each model is sent those commits and what it looks up in \
                 them, and the judge is sent the fixes.",
                words::kinds(self.cases.iter())
            ),
            table(["Model", "Role", "Goes to", "Cases", "Likely cost"], rows),
        ];
        if self.kept_reviews > 0 {
            body.push(format!(
                "Cached from an earlier run, at no cost: {}.",
                count(self.kept_reviews, "review")
            ));
        }
        body.push(match &self.folder {
            Some(folder) => format!(
                "The findings are cached in {}, so that none is paid for twice. `--forget` erases \
                 them.",
                code_span(&folder.to_string_lossy())
            ),
            None => {
                "History is turned off, so nothing is cached, and a stopped audition starts from \
                 the beginning."
                    .into()
            }
        });

        let problems = self.reviewers.iter().filter_map(|(id, work)| {
            Some(format!("{id} will fail: {}", work.share.problem.as_ref()?))
        });
        body.extend(note_lines(&Vec::from_iter(problems.chain(self.notes.clone()))));
        body.push(format!("**Likely cost:** {}. {}", inline(&self.cost_line()), self.cap_line()));
        Document { body, ..Document::default() }
    }

    /// Returns the likely total, each reviewer's and the judge's share of it, and the cases.
    fn json(&self) -> Value {
        let participant = |(id, work): (&String, &RemainingWork)| {
            let mut fields = json!(work);
            fields["id"] = id.as_str().into();
            fields
        };
        json!({
            "status": "dry_run",
            "likely_cost_usd": self.likely_usd(),
            "cost": self.cost_line(),
            "participants": Value::from_iter(self.reviewers.iter().map(participant)),
            "judge": participant((&self.judge.0, &self.judge.1)),
            "kept_reviews": self.kept_reviews,
            "notes": self.notes,
            "cases": self.cases,
        })
    }

    fn is_error(&self) -> bool {
        false
    }
}
