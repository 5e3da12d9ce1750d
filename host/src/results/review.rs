//! Builds the result of a review, and its JSON Schema.

use brainstorm_core::flow::review::{Review, ReviewResult};
use brainstorm_core::result::LookupRecord;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::{NextSteps, ReviewOrigin, summary};
use crate::engine::Session;

/// Returns the result of a `review`, with the next steps for whoever asked for it. A saved review
/// keeps the result that it ended with, whatever today's rules would make of it.
pub fn review(session: &Session, review: &Review) -> ReviewResult {
    let recorded =
        session.stored_result.clone().and_then(|json| ReviewResult::from_json(json).ok());
    recorded.unwrap_or_else(|| {
        let mut result =
            ReviewResult::new(review, summary(session), LookupRecord::all(&session.run.log));
        let origin = ReviewOrigin::from_run(&session.run);
        result.next_steps = NextSteps { result: &result, origin: &origin }.all(&review.spec);
        result
    })
}

/// Returns the JSON Schema of a review's result. The schema describes the result as it is written,
/// so a field that is always there is required.
pub fn review_schema() -> Value {
    // Strict validators refuse formats like `uint32`.
    let without_format = |schema: &mut Schema| drop(schema.remove("format"));
    let settings = SchemaSettings::draft07()
        .for_serialize()
        .with_transform(RecursiveTransform(without_format));
    settings.into_generator().into_root_schema_for::<ReviewResult>().to_value()
}
