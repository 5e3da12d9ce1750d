//! The system texts of the `ask` flow, including the personas of the seven experts that a caller
//! can name.

use crate::text::{fill, same_name};

/// The system text that is used when the caller names no expert.
pub const ADVISER: &str = include_str!("experts/adviser.md");
/// The text that is appended to the system text of a CLI that may edit the project.
pub const IMPLEMENTER: &str = include_str!("experts/implementer.md");
/// The text that is appended to the system text of a CLI that may read the project.
pub const READER: &str = include_str!("experts/reader.md");

/// A persona that a caller can ask a model to take, such as `architect`.
pub struct Expert {
    pub name: &'static str,
    persona: &'static str,
}

/// Defines `NAMES` and `EXPERTS` from a list of names. Each persona is the file `experts/NAME.md`.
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

/// Finds an expert by name, ignoring letter case, hyphens and underscores.
pub fn find(name: &str) -> Option<&'static Expert> {
    EXPERTS.iter().find(|expert| same_name(expert.name, name.trim()))
}

/// Returns the system text that the caller chose: its `custom` instructions, or else the persona of
/// the `expert` that it named. `None` if it gave neither, or named an unknown expert.
pub fn instructions(custom: Option<&str>, expert: Option<&str>) -> Option<String> {
    if let Some(custom) = custom {
        return Some(custom.to_owned());
    }
    let persona = find(expert?)?.persona.trim_end();
    Some(fill(include_str!("experts/every_expert.md"), &[("persona", persona)]))
}
