//! The questions that `audition` asks of a person at a terminal.

use brainstorm_testkit::assert_contains;

use super::screen::Screen;
use crate::audition::{Stage, panel};

#[test]
fn it_asks_before_it_pays_and_before_it_saves_the_panel() {
    let stage = Stage::usual();
    let answer_to_cost = |keys| {
        let screen =
            Screen::run(&stage.scratch, &["audition", "-m", &panel("sharp cheap niche")], 100);
        screen.wait_for(&["Likely cost", "Continue?"]);
        screen.press(keys);
        screen
    };
    assert_contains(&answer_to_cost("\n").end().screen, &["No model was called"]);
    assert_eq!(stage.endpoint.count(), 0);

    let screen = answer_to_cost("y\n");
    screen.wait_for(&["│lab:cheap", "Save it as the panel `audition`?"]);
    screen.press("y\n");
    screen.end();
    assert_contains(
        &stage.scratch.read(stage.scratch.config_path()),
        &["\"audition\"", "lab:niche"],
    );
}
