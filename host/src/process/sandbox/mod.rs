//! Has the operating system limit what a child may read and write: with Landlock or a mount
//! namespace on Linux, and with Seatbelt on macOS.
//!
//! This module enforces the `Limits` that it is given. It must not know about providers or
//! templates.

#[cfg(target_os = "linux")]
mod capabilities;
#[cfg(target_os = "linux")]
mod landlock;
mod limits;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "macos")]
mod seatbelt;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt_profile;

use std::fmt;
use std::sync::LazyLock;

pub use limits::Limits;
use serde::{Deserialize, Serialize};

use crate::config::Sandbox;

/// The sandbox that is in force for a child on this machine, or why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Confinement {
    Landlock,
    /// Before Linux 6.2, Landlock cannot deny `truncate`.
    OlderLandlock,
    /// A mount namespace that holds only what the child may read.
    Mounts,
    Seatbelt,
    /// `BRAINSTORM_SANDBOX=off`.
    Off,
    /// This system has no sandbox that we can use.
    Unavailable,
    /// The program starts a sandbox of its own, and here that cannot run inside one of ours.
    LeftToProgram,
}

impl Confinement {
    /// Returns the sandbox that a program gets under the user's `mode`. `program_has_sandbox` says
    /// that it starts a sandbox of its own, which ours must allow. The system is probed once, on
    /// first use.
    pub fn for_mode(mode: Sandbox, program_has_sandbox: bool) -> Self {
        static USUAL: LazyLock<Confinement> = LazyLock::new(detect);
        static AROUND_ANOTHER: LazyLock<Confinement> = LazyLock::new(detect_nestable);
        match mode {
            Sandbox::Off => Self::Off,
            _ if program_has_sandbox => *AROUND_ANOTHER,
            _ => *USUAL,
        }
    }

    /// Returns true if a sandbox of ours is in force.
    pub fn is_sandbox(self) -> bool {
        self.why_no_sandbox().is_none()
    }

    /// Returns the reason that no sandbox of ours is in force, or None if one is.
    pub fn why_no_sandbox(self) -> Option<&'static str> {
        match self {
            Self::Off => Some("BRAINSTORM_SANDBOX is `off`"),
            Self::Unavailable => Some("this system offers neither Landlock nor Seatbelt"),
            Self::LeftToProgram => Some("the CLI's own sandbox cannot run inside another here"),
            _ => None,
        }
    }

    /// Returns the sandbox's name, as users see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Landlock => "Landlock",
            Self::OlderLandlock => "Landlock, on a kernel too old to deny emptying a file",
            Self::Mounts => "a mount namespace",
            Self::Seatbelt => "Seatbelt",
            Self::Off | Self::Unavailable | Self::LeftToProgram => "none",
        }
    }
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = match self {
            Self::Seatbelt => "limits writes, and reads in your home, but not the network",
            _ => "limits reads and writes, not the network",
        };
        write!(f, "{} ({})", self.name(), self.why_no_sandbox().unwrap_or(effect))
    }
}

/// Detects the sandbox that this system offers for an ordinary program.
fn detect() -> Confinement {
    cfg_select! {
        target_os = "linux" => landlock::detect(),
        target_os = "macos" => seatbelt::detect(),
        _ => Confinement::Unavailable,
    }
}

/// Detects a sandbox inside which a program can start one of its own. Only a mount namespace on
/// Linux allows that.
fn detect_nestable() -> Confinement {
    #[cfg(target_os = "linux")]
    if mounts::is_available() {
        return Confinement::Mounts;
    }
    Confinement::LeftToProgram
}

/// Returns a command that starts the plan's program in the plan's sandbox, if it has one. Call this
/// only while the process has one thread.
#[cfg(unix)]
pub(super) fn command(plan: &super::tree::LaunchPlan) -> std::io::Result<std::process::Command> {
    match plan.confinement {
        #[cfg(target_os = "linux")]
        Confinement::Landlock | Confinement::OlderLandlock => {
            landlock::command(&plan.program, &plan.limits)
        }
        #[cfg(target_os = "linux")]
        Confinement::Mounts => mounts::command(&plan.program, &plan.limits, &plan.cwd),
        #[cfg(target_os = "macos")]
        Confinement::Seatbelt => Ok(seatbelt::command(&plan.program, &plan.limits)),
        _ => Ok(std::process::Command::new(&plan.program)),
    }
}
