//! A debate as an architecture decision record.

use brainstorm_core::flow::debate::Debate;
use brainstorm_core::{Flow, Reply};

use super::common::{names, note_lines, title};
use super::debate::option_blocks;
use super::{Document, ballot, subject};
use crate::engine::Session;
use crate::results::debate::synthesis_credit;
use crate::text::markdown::{block, inline};
use crate::text::shorten;

/// How much of a closing answer is quoted as its author's reason.
const REASON_BYTES: usize = 600;

/// It is only ever proposed: people decide.
pub fn record(session: &Session, debate: &Debate) -> Document {
    let (run, topic) = (&session.run, &*debate.spec.question.topic);
    let section = |heading: &str, blocks: Vec<String>| match blocks.iter().all(String::is_empty) {
        true => Vec::new(),
        false => [vec![format!("## {heading}")], blocks].concat(),
    };
    let head = vec![
        format!("# {}", title(topic)),
        format!(
            "- Status: proposed\n- Date: {}\n- Consulted: {}",
            run.created_at.get(..10).unwrap_or_default(),
            names(debate.present().map(|seat| &seat.id))
        ),
    ];
    let synthesis = debate.synthesis.clone().unwrap_or_default();
    let text = |text: &Option<String>| vec![block(text.as_deref().unwrap_or_default())];
    let judged = Some(subject::line(&run.spec))
        .filter(|it| !it.is_empty())
        .map(|it| format!("It was asked {}.", inline(&it)));
    let context = debate.spec.question.context().map(block);
    let undecided = debate
        .synthesis
        .as_ref()
        .and_then(|it| it.author())
        .is_none()
        .then(|| "None: the debate has no synthesis.".to_owned());
    let against = debate.synthesis_against_tally().map(|it| inline(&it));
    let mut basis = vec![format!(
        "The run was {}. {} Run: {}.",
        session.status().as_str(),
        debate.turnout(),
        run.id
    )];
    basis.extend(debate.synthesis.iter().map(|it| inline(&synthesis_credit(debate, it))));
    basis.extend(note_lines(&session.notes()));
    let body = [
        section("Context", [block(topic)].into_iter().chain(context).chain(judged).collect()),
        section("Considered options", options(debate)),
        section(
            "Decision",
            [block(&synthesis.preamble)]
                .into_iter()
                .chain(text(&synthesis.recommendation))
                .chain(undecided)
                .chain(against)
                .collect(),
        ),
        section("Consequences", text(&synthesis.tradeoffs)),
        section("Dissent", text(&synthesis.disagreement)),
        section("How it was reached", basis),
    ];
    Document { head, body: body.concat(), ..Document::default() }
}

/// The vote, and then each option with the arguments on it.
fn options(debate: &Debate) -> Vec<String> {
    let mut blocks = Vec::from_iter(debate.ballot().iter().flat_map(ballot::markdown));
    let weighed = debate.synthesis.as_ref().map_or(&[][..], |synthesis| &synthesis.options);
    blocks.extend(weighed.iter().flat_map(option_blocks));
    if weighed.is_empty() {
        blocks.extend(voters_reasons(debate));
    }
    blocks
}

/// For a synthesis that weighed no options, as when the debate was held for another format.
fn voters_reasons(debate: &Debate) -> Vec<String> {
    let reason = |choice: &str, id: &String| {
        let answers = debate.turns().filter(|reply| reply.id == *id).filter_map(Reply::text);
        let mut votes = answers.filter_map(|answer| debate.spec.poll.read(answer));
        let (_, reason) = votes.rfind(|(voted, _)| *voted == choice)?;
        let reason = inline(&shorten(debate.with_names(reason).trim(), REASON_BYTES));
        Some(format!("- For, from {}: {reason}", inline(id)))
    };
    let mut blocks = Vec::new();
    for (choice, voters) in debate.ballot().into_iter().flat_map(|ballot| ballot.last) {
        let reasons = Vec::from_iter(voters.iter().filter_map(|id| reason(&choice, id)));
        blocks.push(format!("### {}", title(&choice)));
        blocks.push(match voters.is_empty() {
            true => "- Against: nobody voted for it in the end.".into(),
            false => reasons.join("\n"),
        });
    }
    blocks
}
