//! Decides which files a model may never change. Each of them can make git, an agent or an editor
//! run a command or follow an instruction, or may hold secrets.

use std::path::{Path, PathBuf};

use brainstorm_project::{Project, Workspace, admit, in_real_folder};

/// The files and folders of git and of its hook managers, separated by spaces.
const GIT: &str = ".git .gitmodules .gitconfig .githooks .husky .lefthook .lintstagedrc \
    .overcommit .pre-commit-config.yaml lefthook.toml lefthook.yaml lefthook.yml";
/// The files and folders that configure agents and editors, at any depth. Each name stands for its
/// longer forms too, as `.aider` does for `.aider.conf.yml`.
const SETTINGS: &str = ".agent .agents .aider .aiderignore .amazonq .antigravity .augment .claude \
    .cline .clinerules .codex .continue .crush .cursor .cursorignore .cursorindexingignore \
    .cursorrules .devcontainer .dir-locals .editorconfig .exrc .factory .fleet .gemini .geminiignore \
    .goosehints .grok .helix .idea .junie .kilocode .kimi .kimi-code .kiro .mcp .nvim .nvimrc \
    .opencode .qwen .roo .roomodes .roorules .rules .trae .vimrc .vs .vscode .windsurf .windsurfrules \
    .zed agent.md agents.md agents.override.md brainstorm.config.json claude.local.md claude.md \
    copilot-instructions.md gemini.md mcp.json opencode.json opencode.jsonc qwen.md warp.md";
/// The folders below `.github` that configure Copilot.
const COPILOT_FOLDERS: [&str; 6] =
    ["agents", "chatmodes", "hooks", "instructions", "prompts", "skills"];

/// The protected paths of one project.
pub struct ProtectedPaths {
    project: PathBuf,
    /// The project's path below the topmost folder that the caller may read. Names are checked with
    /// this prefix, so a `cwd` of `.git` hides nothing.
    prefix: PathBuf,
    /// brainstorm's own settings and stores, in case they lie in the project.
    own: Vec<PathBuf>,
    /// The real paths behind protected names, such as a symlink's target or git's hook folder.
    linked: Vec<PathBuf>,
}

impl ProtectedPaths {
    /// Creates the rules for `project`. `own` lists brainstorm's own files and folders.
    pub fn new(workspace: &Workspace, project: &Project, own: &[&Path]) -> Self {
        let project = project.path();
        let is_readable =
            |folder: &&Path| folder.to_str().is_some_and(|name| workspace.at(Some(name)).is_ok());
        let root = project.ancestors().take_while(is_readable).last().unwrap_or(project);
        Self {
            project: project.to_owned(),
            prefix: project.strip_prefix(root).unwrap_or(project).to_owned(),
            own: own
                .iter()
                .map(|path| path.canonicalize().unwrap_or_else(|_| path.into()))
                .collect(),
            linked: Vec::new(),
        }
    }

    /// Also protects the targets of protected symlinks, and git's hook folders. `listed` holds the
    /// project's files. It does blocking I/O.
    pub(super) fn follow_links<'a>(&mut self, listed: impl Iterator<Item = &'a PathBuf>) {
        let listed = listed.filter(|path| reason_by_name(path).is_some());
        let mut protected: Vec<_> = listed.map(|path| self.project.join(path)).collect();

        // The project's own folder and the readable folders above it can hold settings too.
        let has_protected_name = |path: &PathBuf| {
            path.file_name().is_some_and(|name| reason_by_name(name.as_ref()).is_some())
        };
        for folder in self.project.ancestors().take(self.prefix.iter().count() + 1) {
            protected.extend(entries(folder).into_iter().filter(has_protected_name));
            protected.extend(hook_folders(folder));
        }

        // A protected folder may hold symlinks of its own.
        let with_contents =
            protected.into_iter().flat_map(|path| entries(&path).into_iter().chain([path]));
        self.linked = with_contents.filter_map(|path| target(&path)).collect();
    }

    /// Returns why the file at `path`, which is relative to the project, may not change. None if it
    /// may.
    pub(super) fn reason(&self, path: &Path) -> Option<&'static str> {
        let whole = self.project.join(path);
        let is_among = |places: &[PathBuf]| places.iter().any(|place| whole.starts_with(place));
        if is_among(&self.own) {
            return Some("It is one of brainstorm's own files.");
        }
        if let Some(reason) = reason_by_name(&self.prefix.join(path)) {
            return Some(reason);
        }
        is_among(&self.linked).then_some("Git, an agent or an editor reads it under another name.")
    }
}

/// Lists the paths in `folder`. The list is empty if it is no folder, or can't be read.
fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Returns the real path that `path` leads to, even if nothing exists there yet.
fn target(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let absent = path.parent()?.join(path.read_link().unwrap_or_else(|_| path.to_owned()));
        in_real_folder(&absent)
    })
}

/// Returns a repository's hook folders: any that `core.hooksPath` names in its own config, and
/// `.git/hooks`.
fn hook_folders(repository: &Path) -> Vec<PathBuf> {
    let config = std::fs::read_to_string(repository.join(".git/config")).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let set = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"));
    let folders = set.map(|(_, value)| value.trim().trim_matches('"')).chain([".git/hooks"]);
    folders.map(|folder| repository.join(folder)).collect()
}

/// Returns why `path` is protected, judging only by the names in it. None if it is not.
fn reason_by_name(path: &Path) -> Option<&'static str> {
    let names: Vec<_> = path.iter().map(|name| normalised(&name.to_string_lossy())).collect();
    let holds = |listed: &str| {
        let is_form_of = |name: &str, known| {
            name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        names.iter().any(|name| listed.split(' ').any(|known| is_form_of(name, known)))
    };
    let is_copilots =
        |pair: &[String]| pair[0] == ".github" && COPILOT_FOLDERS.contains(&&*pair[1]);
    // Windows also knows a file by a short name such as `GIT~1`.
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

/// Normalises a file name as the laxest file system would: it ignores case, a Windows stream after
/// `:`, invisible characters, and trailing dots and spaces.
fn normalised(name: &str) -> String {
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
            assert!(reason_by_name(Path::new(path)).is_some(), "{path}");
        }
        for path in [".gitignore", ".github/workflows/ci.yml", "src/agents/mod.rs", "src/claude.rs"]
        {
            assert_eq!(reason_by_name(Path::new(path)), None, "{path}");
        }
    }
}
