//! The files that a model may never change: each can make git, an agent or an editor run a command
//! or follow an instruction.

use std::path::{Path, PathBuf};

use brainstorm_project::{Project, Workspace, admit, in_real_folder};

const GIT: &str = ".git .gitmodules .gitconfig .githooks .husky .lefthook .lintstagedrc \
    .overcommit .pre-commit-config.yaml lefthook.toml lefthook.yaml lefthook.yml";
/// Names of files or folders, at any depth. Each stands for its longer forms too, as
/// `.aider` does for `.aider.conf.yml`.
const SETTINGS: &str = ".agent .agents .aider .aiderignore .amazonq .antigravity .augment .claude \
    .cline .clinerules .codex .continue .crush .cursor .cursorignore .cursorindexingignore \
    .cursorrules .devcontainer .dir-locals .editorconfig .exrc .factory .fleet .gemini .geminiignore \
    .goosehints .grok .helix .idea .junie .kilocode .kimi .kimi-code .kiro .mcp .nvim .nvimrc \
    .opencode .qwen .roo .roomodes .roorules .rules .trae .vimrc .vs .vscode .windsurf .windsurfrules \
    .zed agent.md agents.md agents.override.md brainstorm.config.json claude.local.md claude.md \
    copilot-instructions.md gemini.md mcp.json opencode.json opencode.jsonc qwen.md warp.md";
/// Below `.github`.
const COPILOT_FOLDERS: [&str; 6] =
    ["agents", "chatmodes", "hooks", "instructions", "prompts", "skills"];

pub struct Protected {
    project: PathBuf,
    /// The project's path below its root, so that a `cwd` of `.git` hides nothing.
    prefix: PathBuf,
    /// Our own settings and stores, should they lie in the project.
    own: Vec<PathBuf>,
    /// What protected names lead to.
    linked: Vec<PathBuf>,
}

impl Protected {
    pub fn new(workspace: &Workspace, project: &Project, own: &[&Path]) -> Self {
        let project = project.path();
        let is_readable =
            |folder: &&Path| folder.to_str().is_some_and(|it| workspace.at(Some(it)).is_ok());
        let root = project.ancestors().take_while(is_readable).last().unwrap_or(project);
        Self {
            project: project.to_owned(),
            prefix: project.strip_prefix(root).unwrap_or(project).to_owned(),
            own: own.iter().map(|it| it.canonicalize().unwrap_or_else(|_| it.into())).collect(),
            linked: Vec::new(),
        }
    }

    /// Also protects what the project's own links and git's hook setting lead to. It blocks.
    pub(super) fn follow_links<'a>(&mut self, listed: impl Iterator<Item = &'a PathBuf>) {
        let above = || self.project.ancestors().take(self.prefix.iter().count() + 1);
        let hooks: Vec<_> = above().flat_map(hook_folders).collect();
        let listed = listed.filter(|path| by_name(path).is_some());
        let beside = above().flat_map(entries);
        let beside =
            beside.filter(|it| it.file_name().and_then(|it| by_name(it.as_ref())).is_some());
        let named = listed.map(|path| self.project.join(path)).chain(beside).chain(hooks);
        let with_contents = named.flat_map(|path| entries(&path).into_iter().chain([path]));
        self.linked = with_contents.filter_map(|path| target(&path)).collect();
    }

    /// Why the file at `path`, within the project, may not change.
    pub(super) fn reason(&self, path: &Path) -> Option<&'static str> {
        let whole = self.project.join(path);
        let is_among = |places: &[PathBuf]| places.iter().any(|place| whole.starts_with(place));
        is_among(&self.own)
            .then_some("It is one of brainstorm's own files.")
            .or(by_name(&self.prefix.join(path)))
            .or(is_among(&self.linked)
                .then_some("Git, an agent or an editor reads it under another name."))
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Where `path` leads, even if nothing is there yet.
fn target(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let absent = path.parent()?.join(path.read_link().unwrap_or_else(|_| path.to_owned()));
        in_real_folder(&absent)
    })
}

/// The usual one, and any that `core.hooksPath` names.
fn hook_folders(repository: &Path) -> Vec<PathBuf> {
    let config = std::fs::read_to_string(repository.join(".git/config")).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let set = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"));
    let folders = set.map(|(_, value)| value.trim().trim_matches('"')).chain([".git/hooks"]);
    folders.map(|folder| repository.join(folder)).collect()
}

fn by_name(path: &Path) -> Option<&'static str> {
    let names: Vec<_> = path.iter().map(|name| folded(&name.to_string_lossy())).collect();
    let holds = |listed: &str| {
        let is_form_of = |name: &str, known| {
            name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        names.iter().any(|name| listed.split(' ').any(|known| is_form_of(name, known)))
    };
    let is_copilots =
        |pair: &[String]| pair[0] == ".github" && COPILOT_FOLDERS.contains(&&*pair[1]);
    let is_short_name = |name: &String| {
        let stem = name.split('.').next().unwrap_or_default();
        stem.rsplit_once('~').is_some_and(|(_, number)| number.parse::<u8>().is_ok())
    };
    if holds(GIT) {
        Some("It belongs to git.")
    } else if holds(SETTINGS)
        || names.windows(2).any(is_copilots)
        || names.last().is_some_and(|name| name.ends_with(".code-workspace"))
    {
        Some("It configures an agent or an editor.")
    } else if names.iter().any(is_short_name) {
        Some("On Windows its name can stand for another file.")
    } else {
        admit::is_secret(&names.join("/")).then_some("It may hold secrets.")
    }
}

/// A name as the laxest file system reads it: in any case, and without a stream or invisible marks.
fn folded(name: &str) -> String {
    let is_invisible = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = name.split(':').next().unwrap_or(name).replace(is_invisible, "");
    name.trim_end_matches(['.', ' ']).to_uppercase().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_known_in_any_spelling_and_at_any_depth() {
        for path in [
            ".git/hooks/pre-commit",
            "lib/.GIT",
            ".git./config",
            ".g\u{200c}it/config",
            "GIT~1/config",
            ".mcp.json",
            ".aider.conf.yml",
            "web/.vscode/tasks.json",
            "docs/Agents.md",
            ".github/instructions/a.md",
            "app.code-workspace",
            ".envrc",
        ] {
            assert!(by_name(Path::new(path)).is_some(), "{path}");
        }
        for path in [".gitignore", ".github/workflows/ci.yml", "src/agents/mod.rs", "src/claude.rs"]
        {
            assert_eq!(by_name(Path::new(path)), None, "{path}");
        }
    }
}
