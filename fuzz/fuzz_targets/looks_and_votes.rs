#![no_main]

use brainstorm_core::ballot::Poll;
use brainstorm_core::lookup;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(
        lookup::parse_round(text)
            .is_none_or(|round| (1..=lookup::LOOKUPS_PER_ROUND + 1).contains(&round.asked.len()))
    );

    // Only the last line votes.
    let poll = Poll::new(&["Tea".into(), "Coffee".into()], &[], &[]).unwrap();
    if let Some((_, before)) = poll.read(text) {
        assert!(text.starts_with(before) && !text.trim_end()[before.len()..].trim().contains('\n'));
    }
    assert!(poll.read(&format!("{text}\nUnless it rains.")).is_none());
    assert!(poll.read(&format!("{text}\nCHOICE: Tea")).is_none_or(|(choice, _)| choice == "Tea"));
});
