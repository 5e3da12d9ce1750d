//! The seven experts.

use crate::text::{fill, same_name};

/// The system text where the caller named no expert.
pub const ADVISER: &str = include_str!("experts/adviser.md");
/// Follows the system text of a CLI that may edit.
pub const IMPLEMENTER: &str = include_str!("experts/implementer.md");
/// Follows the system text of a CLI that may read.
pub const READER: &str = include_str!("experts/reader.md");

pub struct Expert {
    pub name: &'static str,
    persona: &'static str,
}

macro_rules! experts {
    ($($name:literal,)*) => {
        pub const NAMES: &[&str] = &[$($name),*];
        static EXPERTS: &[Expert] = &[$(Expert {
            name: $name,
            persona: include_str!(concat!("experts/", $name, ".md")),
        }),*];
    };
}

experts! {
    "architect",
    "plan-reviewer",
    "scope-analyst",
    "code-reviewer",
    "security-analyst",
    "researcher",
    "debugger",
}

pub fn find(name: &str) -> Option<&'static Expert> {
    EXPERTS.iter().find(|expert| same_name(expert.name, name.trim()))
}

/// The caller's `own`, or else those of the expert that it named.
pub fn instructions(own: Option<&str>, expert: Option<&str>) -> Option<String> {
    let persona = || Some(find(expert?)?.persona.trim_end());
    let experts =
        || Some(fill(include_str!("experts/every_expert.md"), &[("persona", persona()?)]));
    own.map(String::from).or_else(experts)
}
