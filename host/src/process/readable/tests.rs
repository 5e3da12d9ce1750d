//! Lays out installations as their package managers do, and checks what a program in each may read.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

/// What users keep beside their programs. No layout may open any of it.
const PRIVATE: &str = "~/private.txt ~/.ssh/id_ed25519 ~/.npmrc ~/bin/other ~/lib/notes \
    ~/.local/bin/other ~/.local/share/keyrings/login ~/.config/gh/hosts.yml \
    ~/.config/brainstorm/config.json ~/.cargo/credentials.toml ~/.config/mise/age.txt \
    ~/.config/pnpm/rc ~/.nvm/versions/node/v22/etc/npmrc ~/tools/notes.txt \
    ~/Documents/taxes.txt ~/project/.env ~/project/lib/secret.rb ~/project/scripts/other \
    ~/project/tools/lib/secret.rb ~/src/tool/.git/config ~/src/tool/.env ~/src/tool/lib/secret.rb \
    ~/brew/var/db/data ~/brew/etc/my.cnf ~/conda/.condarc ~/conda/conda-meta/state";

const ELF: &str = "\x7fELF";
const NODE_SCRIPT: &str = "#!/usr/bin/env node";

/// A home with a project in it. `~` in any text stands for that home.
struct Machine {
    home: PathBuf,
    _folder: tempfile::TempDir,
}

impl Machine {
    /// Creates a home with the private files and `files`, each of which is `PATH`, `PATH = CONTENT`
    /// or `LINK -> TARGET`.
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let machine = Self { home, _folder: folder };
        for file in PRIVATE.split_whitespace().chain(files.iter().copied()) {
            machine.create(&machine.expand_home(file));
        }
        machine
    }

    /// Replaces each `~` in `text` with the home's path.
    fn expand_home(&self, text: &str) -> String {
        text.replace('~', self.home.to_str().unwrap())
    }

    /// Creates one file or symlink, given as `PATH`, `PATH = CONTENT` or `LINK -> TARGET`.
    fn create(&self, file: &str) {
        let path = Path::new(file.split(' ').next().unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if let Some((_, target)) = file.split_once(" -> ") {
            return symlink(target, path).unwrap();
        }
        fs::write(path, file.split_once(" = ").map_or("", |(_, content)| content)).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn private(&self) -> PrivateFolders {
        PrivateFolders {
            home: self.home.clone(),
            projects: vec![self.home.join("project")],
            brainstorm_paths: vec![self.home.join(".config/brainstorm")],
        }
    }

    /// Returns the limits for a shell's command line, such as `PATH=~/bin ~/bin/cli`. The leading
    /// assignments are the child's variables.
    fn limits(&self, command: &str, writable: &[&str]) -> Limits {
        let words = shlex::split(&self.expand_home(&format!("HOME=~ {command}"))).unwrap();
        let assignments: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
        let (program, args) = words[assignments.len()..].split_first().unwrap();
        let variables = assignments.iter().map(|&(name, value)| (name.into(), value.into()));
        let needs = ReadNeeds {
            program: Path::new(program),
            args,
            variables: &variables.collect(),
            own_files: Vec::new(),
            stated: Vec::new(),
            writable: writable.iter().map(|path| self.expand_home(path).into()).collect(),
        };
        limits(&needs, &self.private())
    }

    #[track_caller]
    fn assert_nothing_private_in(&self, limits: &Limits, case: &str) {
        for path in self.expand_home(PRIVATE).split_whitespace() {
            assert!(!limits.may_read(Path::new(path)), "{case} opens {path}");
        }
    }
}

/// Each layout has a name, a command line, and every file that the command needs.
const LAYOUTS: &[(&str, &str, &[&str])] = &[
    (
        "npm with a prefix in the home",
        "~/.local/bin/cli",
        &[
            "~/.local/bin/cli -> ../lib/node_modules/@a/cli/cli.js",
            "~/.local/lib/node_modules/@a/cli/cli.js",
            "~/.local/lib/node_modules/@a/cli-linux-x64/cli",
        ],
    ),
    (
        "a project's node_modules",
        "~/project/node_modules/.bin/cli",
        &[
            "~/project/node_modules/.bin/cli -> ../cli/bin/cli.js",
            "~/project/node_modules/cli/bin/cli.js",
            "~/project/node_modules/dependency/index.js",
        ],
    ),
    (
        "nvm",
        "PATH=~/.nvm/versions/node/v22/bin ~/.nvm/versions/node/v22/bin/cli",
        &[
            "~/.nvm/versions/node/v22/bin/cli -> ../lib/node_modules/cli/cli.js",
            "~/.nvm/versions/node/v22/lib/node_modules/cli/cli.js = NODE_SCRIPT",
            "~/.nvm/versions/node/v22/bin/node = ELF",
        ],
    ),
    (
        "bun's packages, on a Node from fnm",
        "PATH=~/run/shell-1/bin ~/.bun/bin/cli",
        &[
            "~/.bun/bin/cli -> ../install/global/node_modules/cli/cli.js",
            "~/.bun/install/global/node_modules/cli/cli.js = #!/usr/bin/env -S node --no-warnings",
            "~/.bun/install/global/node_modules/dependency/index.js",
            "~/run/shell-1 -> ~/.local/share/fnm/node-versions/v22/installation",
            "~/.local/share/fnm/node-versions/v22/installation/bin/node = ELF",
        ],
    ),
    (
        "yarn's chain of links",
        "~/.yarn/bin/cli",
        &[
            "~/.yarn/bin/cli -> ../../.config/yarn/global/node_modules/.bin/cli",
            "~/.config/yarn/global/node_modules/.bin/cli -> ../cli/cli.js",
            "~/.config/yarn/global/node_modules/cli/cli.js",
            "~/.config/yarn/global/node_modules/dependency/index.js",
        ],
    ),
    (
        "pnpm's wrapper",
        "PATH=~/node/bin ~/.local/share/pnpm/cli",
        &[
            "~/.local/share/pnpm/cli = #!/bin/sh\n  exec node \"$basedir/global/5/cli.js\" \"$@\"",
            "~/.local/share/pnpm/global/5/cli.js",
            "~/.local/share/pnpm/store/v10/links/dependency/index.js",
            "~/node/bin/node = ELF",
        ],
    ),
    (
        "volta",
        "~/.volta/bin/cli",
        &[
            "~/.volta/bin/cli -> ~/.volta/bin/volta-shim",
            "~/.volta/bin/volta-shim = ELF",
            "~/.volta/tools/image/node/22/bin/node",
            "~/.volta/tools/user/bins/cli.json",
        ],
    ),
    (
        "asdf",
        "PATH=~/go/bin ~/.asdf/shims/cli",
        &[
            "~/.asdf/shims/cli = #!/bin/bash\nexec asdf exec \"cli\" \"$@\"",
            "~/.asdf/installs/nodejs/22/bin/node",
            "~/.asdf/plugins/nodejs/bin/exec-env",
            "~/go/bin/asdf = ELF",
            "~/.tool-versions",
        ],
    ),
    (
        "mise",
        "~/.local/share/mise/shims/cli",
        &[
            "~/.local/share/mise/shims/cli -> ~/.local/bin/mise",
            "~/.local/bin/mise = ELF",
            "~/.local/share/mise/installs/node/22/bin/node",
            "~/.config/mise/config.toml",
        ],
    ),
    (
        "uv's tool, on uv's Python",
        "~/.local/bin/cli",
        &[
            "~/.local/bin/cli -> ~/.local/share/uv/tools/a/bin/cli",
            "~/.local/share/uv/tools/a/bin/cli = #!~/.local/share/uv/tools/a/bin/python",
            "~/.local/share/uv/tools/a/bin/python -> ~/.local/share/uv/python/3.13/bin/python3.13",
            "~/.local/share/uv/tools/a/pyvenv.cfg = home = ~/.local/share/uv/python/3.13/bin",
            "~/.local/share/uv/tools/a/lib/python3.13/site-packages/a.py",
            "~/.local/share/uv/python/3.13/bin/python3.13 = ELF",
            "~/.local/share/uv/python/3.13/lib/python3.13/os.py",
        ],
    ),
    (
        "pipx, with a copy of pyenv's Python",
        "~/.local/bin/cli",
        &[
            "~/.local/bin/cli -> ~/.local/pipx/venvs/a/bin/cli",
            "~/.local/pipx/venvs/a/bin/cli = #!~/.local/pipx/venvs/a/bin/python -E",
            "~/.local/pipx/venvs/a/bin/python = ELF",
            "~/.local/pipx/venvs/a/pyvenv.cfg = version = 3.12\nhome = ~/.pyenv/versions/3.12/bin",
            "~/.pyenv/versions/3.12/bin/python3 = ELF",
            "~/.pyenv/versions/3.12/lib/python3.12/os.py",
        ],
    ),
    (
        "a project's Python environment",
        "~/project/.venv/bin/python -m cli",
        &[
            "~/project/.venv/bin/python -> /bin/sh",
            "~/project/.venv/pyvenv.cfg = home = /usr/bin",
            "~/project/.venv/lib/python3.12/site-packages/cli.py",
        ],
    ),
    (
        "pip install --user",
        "~/.local/bin/cli",
        &["~/.local/bin/cli = #!/usr/bin/python3", "~/.local/lib/python3.12/site-packages/cli.py"],
    ),
    (
        "Homebrew",
        "~/brew/bin/cli",
        &[
            "~/brew/bin/cli -> ../Cellar/cli/1.0/bin/cli",
            "~/brew/Cellar/cli/1.0/bin/cli = ELF",
            "~/brew/opt/icu -> ../Cellar/icu/78",
            "~/brew/Cellar/icu/78/lib/libicu.so",
            "~/brew/lib/ld.so",
            "~/brew/etc/ca-certificates/cert.pem",
        ],
    ),
    (
        "conda",
        "~/conda/bin/cli",
        &["~/conda/bin/cli = ELF", "~/conda/lib/libnode.so", "~/conda/ssl/cacert.pem"],
    ),
    (
        "a native installer's link",
        "~/.local/bin/claude",
        &[
            "~/.local/bin/claude -> ~/.local/share/claude/versions/2.1",
            "~/.local/share/claude/versions/2.1 = ELF",
        ],
    ),
    (
        "an installer's folder with its own runtime",
        "~/.local/bin/agent",
        &[
            "~/.local/bin/agent -> ~/.local/share/cursor-agent/versions/1/cursor-agent",
            "~/.local/share/cursor-agent/versions/1/cursor-agent = #!/bin/bash",
            "~/.local/share/cursor-agent/versions/1/index.js",
        ],
    ),
    (
        "a wrapper of the user's",
        "~/bin/cli",
        &[
            "~/bin/cli = #!/bin/sh\nexec \"$HOME/apps/cli-1.2/cli\" --notes ~/private.txt \"$@\"",
            "~/apps/cli-1.2/cli = ELF",
            "~/apps/cli-1.2/resources.pak",
        ],
    ),
    (
        "a wrapper that finds its own folder",
        "~/tools/cli",
        &["~/tools/cli = #!/bin/sh\n\"$(dirname \"$0\")/real\" \"$@\"", "~/tools/real = ELF"],
    ),
    ("a script among the arguments", "/bin/sh ~/tools/ask.py ~/private.txt", &["~/tools/ask.py"]),
    ("a shell's command", "/bin/sh -c 'python3 $HOME/tools/ask.py'", &["~/tools/ask.py"]),
    (
        "a Node script with its packages",
        "PATH=~/node/bin /usr/bin/env node ~/tools/ask.mjs",
        &[
            "~/node/bin/node = ELF",
            "~/tools/ask.mjs",
            "~/tools/package.json",
            "~/tools/node_modules/dependency/index.js",
        ],
    ),
    ("a program in the home", "~/cli", &["~/cli = ELF"]),
    ("a program named as the home is", "~/home", &["~/home = ELF"]),
    ("a program in ~/bin", "~/bin/cli", &["~/bin/cli = ELF"]),
    ("a program in ~/.local/bin", "~/.local/bin/cli", &["~/.local/bin/cli = ELF"]),
    ("cargo", "~/.cargo/bin/cli", &["~/.cargo/bin/cli = ELF"]),
    ("a program among documents", "~/Documents/cli", &["~/Documents/cli = ELF"]),
    ("a program in the project", "~/project/project", &["~/project/project = ELF"]),
    ("the project's bin", "~/project/bin/cli", &["~/project/bin/cli = ELF"]),
    ("a bin deeper in the project", "~/project/tools/bin/cli", &["~/project/tools/bin/cli = ELF"]),
    ("another repository", "~/src/tool/tool", &["~/src/tool/tool = ELF"]),
    ("another repository's bin", "~/src/tool/bin/tool", &["~/src/tool/bin/tool = ELF"]),
    ("beside our config", "~/.config/brainstorm/brainstorm", &["~/.config/brainstorm/brainstorm"]),
    (
        "a certificate in the project",
        "SSL_CERT_FILE=~/project/ca.pem /bin/sh",
        &["~/project/ca.pem"],
    ),
    ("a variable that names the home", "SSL_CERT_DIR=~:~/.config:/ /bin/sh", &[]),
];

#[test]
fn a_program_reads_its_installation_and_nothing_private() {
    for (case, command, files) in LAYOUTS {
        let files: Vec<_> = files
            .iter()
            .map(|file| file.replace("ELF", ELF).replace("NODE_SCRIPT", NODE_SCRIPT))
            .collect();
        let machine = Machine::with(&Vec::from_iter(files.iter().map(String::as_str)));
        let limits = machine.limits(command, &[]);
        for file in &files {
            let path = machine.expand_home(file.split(' ').next().unwrap());
            let route = links::route(Path::new(&path)).unwrap();
            let is_link_to_folder = route.real.is_dir();
            assert!(is_link_to_folder || limits.may_read(&route.real), "{case} lacks {path}");
            let is_kept = |link: &PathBuf| limits.grants(link) || limits.links.contains(link);
            assert!(route.links.iter().all(is_kept), "{case} lacks a link to {path}");
        }
        machine.assert_nothing_private_in(&limits, case);
    }
}

#[test]
fn a_link_that_a_cli_could_have_planted_grants_nothing() {
    let machine = Machine::with(&["~/.cli/ca.pem -> ~/private.txt", "~/.cli/lock -> ~/.ssh"]);
    let limits = machine.limits("SSL_CERT_FILE=~/.cli/ca.pem /bin/sh", &["~/.cli/lock", "~/.cli"]);
    machine.assert_nothing_private_in(&limits, "a planted link");
}

#[test]
fn a_named_path_grants_nothing_through_a_link_that_others_can_change() {
    let machine = Machine::with(&[
        "~/.cli/rules -> ~",
        "~/project/docs -> ~",
        "~/project/notes -> lib",
        "~/mine -> ~/Documents",
    ]);
    let private = machine.private();
    for (named, expected) in [
        (".cli/rules", None),
        ("project/docs", None),
        ("project/notes", Some("project/lib")),
        ("mine", Some("Documents")),
    ] {
        let mut builder = Builder::with_system(&private);
        builder.add_writable(&machine.home.join(".cli"));
        builder.add_stated(&machine.home.join(named));
        let expected = expected.map(|path| machine.home.join(path));
        assert_eq!(builder.finish().readable.first(), expected.as_ref(), "{named}");
    }
}

#[test]
fn a_project_that_holds_the_home_is_still_private() {
    let machine = Machine::with(&["~/../.git"]);
    let project = machine.home.parent().unwrap();
    let private = PrivateFolders { projects: vec![project.into()], ..machine.private() }.resolved();
    assert!(private.is_in_project(&project.join(".env")));
    assert!(!private.is_in_project(&machine.home.join(".nvm")));
}

#[test]
fn a_loop_of_links_or_wrappers_ends() {
    let machine = Machine::with(&["~/a -> b", "~/b -> a", "~/c = #!/bin/sh\nexec $dir/./c ~/a"]);
    assert!(machine.limits("~/a", &[]).readable.is_empty());
    assert_eq!(machine.limits("~/c", &[]).readable, [machine.home.join("c")].into());
}

#[test]
fn a_private_folder_is_left_out_of_a_system_folder_that_holds_it() {
    let machine =
        Machine::with(&["~/opt/src/app/.env", "~/opt/src/other/x", "~/opt/tool", "~/opt/me -> ~"]);
    let opt = machine.home.join("opt");
    let private = PrivateFolders { projects: vec![opt.join("src/app")], ..machine.private() };
    let mut builder = Builder::with_system(&private);
    builder.add_without_hidden(opt.clone());
    assert_eq!(builder.limits.readable, [opt.join("src/other"), opt.join("tool")].into());
}

#[test]
fn the_system_is_readable_apart_from_a_project_in_it() {
    let may_read = |project: &str, path: &str| {
        let private = PrivateFolders {
            home: "/nonexistent".into(),
            projects: vec![project.into()],
            brainstorm_paths: Vec::new(),
        };
        Builder::with_system(&private.resolved()).finish().may_read(Path::new(path))
    };
    for (project, path, expected) in [
        ("/usr/src/app", "/usr/src/app/.env", false),
        ("/usr/src/app", "/usr/bin/env", true),
        ("/opt/app", "/opt/app/.env", false),
        // A server that was started in one of these has no project to hide.
        ("/", "/usr/bin/env", true),
        ("/usr/bin", "/usr/bin/env", true),
        ("/etc", "/etc/passwd", true),
    ] {
        assert_eq!(may_read(project, path), expected, "{path} from {project}");
    }
    for folder in ["/home", "/root", "/tmp", "/var/tmp", "/mnt", "/media", "/srv", "/dev/shm"] {
        assert!(!may_read("/", &format!("{folder}/file")), "{folder}");
    }
}
