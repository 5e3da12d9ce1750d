//! The only code that reads settings from files and the environment: brainstorm's own, and those of
//! the older servers whose tools it offers.
//!
//! This module only parses and checks settings. It must not know about adapters, the registry of
//! providers or runs, and it starts no program and sends no request.

#![expect(clippy::disallowed_methods, reason = "this module is where the environment is read")]

mod auth;
mod choices;
pub mod compare;
mod defaults;
pub mod deliberation;
mod deserializer;
mod entry;
mod env;
mod facts;
pub mod file;
mod keys;
mod paths;
pub mod project_files;
mod schema;
mod settings;
mod source;

use std::path::Path;

pub use auth::Auth;
pub use choices::Choices;
pub use defaults::{Defaults, FailOn};
pub use entry::{ConfigFile, Price, ProviderEntry};
pub use env::Env;
pub use facts::ModelFacts;
pub use paths::Paths;
pub use schema::json_schema;
pub use settings::{
    AddProvider, CliProviders, Sandbox, Settings, TOKEN_VARIABLE, Toolset, Toolsets, parse_switch,
};

/// The name of the config file that comes with a project.
pub const PROJECT_FILE: &str = "brainstorm.config.json";

/// All the settings that are read at start-up.
#[derive(Debug)]
pub struct Config {
    pub env: Env,
    pub paths: Paths,
    /// The `BRAINSTORM_*` variables.
    pub settings: Settings,
    /// The user's own file.
    pub user: Option<ConfigFile>,
    /// The project's file, which came with the repository and isn't trusted.
    pub project: Option<ConfigFile>,
    /// Problems in the files, such as unknown keys, that don't stop providers from being used.
    pub warnings: Vec<String>,
    /// Faults in the settings. While there is one, no provider is used, since the user's choice of
    /// providers is unknown.
    pub errors: Vec<String>,
}

impl Config {
    /// Returns a config for tests with no variable and no file, whose home, data and cache are in
    /// `folder`.
    #[cfg(test)]
    pub fn bare(folder: &Path) -> Self {
        let env = Env::default();
        let paths = Paths {
            home: folder.into(),
            data_dir: folder.into(),
            cache_dir: folder.into(),
            ..Paths::new(&env)
        };
        let settings = Settings::read(&env, &paths, &mut Vec::new());
        Self {
            env,
            paths,
            settings,
            user: None,
            project: None,
            warnings: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Reads the environment, the user's config file and the project's. This never fails, since the
    /// server must start in order to report a fault. Faults go into `errors`.
    pub fn load() -> Self {
        let env = Env::of_process();
        let paths = Paths::new(&env);
        let mut errors = Vec::new();
        let mut warnings = Vec::new();
        let settings = Settings::read(&env, &paths, &mut errors);

        let mut read = |path: &Path| {
            ConfigFile::read(path, &mut warnings).unwrap_or_else(|error| {
                errors.push(format!("{error:#}"));
                None
            })
        };
        let user = read(&paths.config_file);
        let project_file = paths.project_file();
        let is_users_own =
            project_file.canonicalize().ok() == paths.config_file.canonicalize().ok();
        let project = if is_users_own { None } else { read(&project_file) };

        if env.setting("BRAINSTORM_CONFIG").is_some() && !paths.config_file.exists() {
            errors.push(format!(
                "BRAINSTORM_CONFIG names {}, which does not exist. Correct the path, or unset the variable.",
                paths.config_file.display()
            ));
        }

        let config = Self { env, paths, settings, user, project, warnings, errors };
        keys::register(&config);
        config
    }

    /// Returns the user's config file if it lists providers, which then take the place of those
    /// detected from variables.
    pub fn users_providers(&self) -> Option<&ConfigFile> {
        self.user.as_ref().filter(|file| file.lists_providers)
    }
}
