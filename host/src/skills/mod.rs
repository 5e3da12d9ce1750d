//! The skills, which are instructions that teach an editor to use the tools.
//!
//! Each skill is a SKILL.md file. `setup` installs them as files and `mcp` serves them as prompts,
//! but this module knows of neither. A skill writes a call as `tool(argument, argument: "value")`,
//! which is the form that a test checks against the tools' schemas.

use crate::config::Toolset;

/// The placeholder that editors replace with what the user typed after the skill's name.
const ARGUMENTS: &str = "$ARGUMENTS";

/// One embedded SKILL.md file.
pub struct Skill {
    pub name: &'static str,
    /// The toolset whose tools the skill calls.
    pub toolset: Toolset,
    /// The whole SKILL.md, front matter included.
    pub file: &'static str,
}

pub static SKILLS: [Skill; 4] = [
    Skill { name: "brainstorm", toolset: Toolset::Brainstorm, file: include_str!("brainstorm.md") },
    Skill { name: "panel-review", toolset: Toolset::Brainstorm, file: include_str!("review.md") },
    Skill { name: "compare", toolset: Toolset::Compare, file: include_str!("compare.md") },
    Skill { name: "consensus", toolset: Toolset::Deliberation, file: include_str!("consensus.md") },
];

impl Skill {
    pub fn description(&self) -> &'static str {
        self.field("description")
    }

    /// Returns the hint that an editor shows for what to type after the skill's name.
    pub fn argument_hint(&self) -> &'static str {
        self.field("argument-hint")
    }

    /// Returns the skill's instructions without the front matter, and with `arguments`, the text
    /// that the user typed after the skill's name, in place of `$ARGUMENTS`.
    pub fn prompt(&self, arguments: &str) -> String {
        let (_, body) = self.front_matter_and_body();
        body.trim().replacen(ARGUMENTS, arguments.trim(), 1)
    }

    /// Returns the value of the `key: value` line in the front matter, or "" if there is none.
    fn field(&self, key: &str) -> &'static str {
        let (front_matter, _) = self.front_matter_and_body();
        let value =
            front_matter.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
        value.unwrap_or_default().trim_matches('"')
    }

    /// Splits the file at the `---` line that closes its YAML front matter.
    fn front_matter_and_body(&self) -> (&'static str, &'static str) {
        self.file.split_once("\n---").unwrap_or(("", self.file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_skill_has_its_front_matter_and_takes_arguments_once() {
        for skill in &SKILLS {
            assert_eq!(skill.field("name"), skill.name);
            assert!(!skill.description().is_empty() && !skill.argument_hint().is_empty());
            assert_eq!(skill.file.matches(ARGUMENTS).count(), 1, "{}", skill.name);
            let prompt = skill.prompt(" costs $ARGUMENTS ");
            assert!(prompt.starts_with("# ") && prompt.contains("\ncosts $ARGUMENTS\n"));
        }
    }
}
