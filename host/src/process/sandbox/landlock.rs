//! The usual sandbox on Linux. It uses Landlock, with which a process gives up its own access to
//! files.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use super::{Confinement, Limits, capabilities};

/// The first version of Landlock that covers every way to change a file's content.
const FULL_WRITE_ABI: ABI = ABI::V3;
const WRITABLE_DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// Returns the kind of Landlock that this kernel enforces, or `Unavailable` if it has none.
pub fn detect() -> Confinement {
    let enforces = |abi| {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(AccessFs::from_write(abi)).and_then(Ruleset::create).is_ok()
    };
    if enforces(FULL_WRITE_ABI) {
        Confinement::Landlock
    } else if enforces(ABI::V1) {
        Confinement::OlderLandlock
    } else {
        Confinement::Unavailable
    }
}

/// Returns a command that starts `program` under Landlock with these limits. The start fails if the
/// kernel enforces none of the rules. Only the supervisor may call this, and only while it has one
/// thread.
pub fn command(program: &Path, limits: &Limits) -> io::Result<Command> {
    let mut rules = Some(rules(limits).map_err(io::Error::other)?);
    let mut command = Command::new(program);
    // SAFETY: with no other thread, no lock can be held across the fork.
    unsafe {
        command.pre_exec(move || match rules.take().map(RulesetCreated::restrict_self) {
            Some(Ok(status)) if status.ruleset != RulesetStatus::NotEnforced => {
                capabilities::drop_all_but_file_access()
            }
            _ => Err(io::Error::from_raw_os_error(libc::EPERM)),
        });
    }
    Ok(command)
}

/// Builds the Landlock ruleset that allows only the reads and writes in `limits`.
///
/// Landlock also keeps the child from inspecting a process outside its sandbox, so `/proc` shows it
/// neither the variables nor the open files and folders of another program.
fn rules(limits: &Limits) -> Result<RulesetCreated, RulesetError> {
    let reads = AccessFs::from_read(FULL_WRITE_ABI);
    let all = reads | AccessFs::from_write(FULL_WRITE_ABI);
    // A device node would be a way to the disk itself for a child that runs as root.
    let reads_and_writes = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    Ruleset::default()
        .handle_access(all)?
        // From Linux 6.12, the child cannot signal its supervisor or the server.
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(&limits.system, reads))?
        .add_rules(path_beneath_rules(&limits.readable, reads))?
        .add_rules(path_beneath_rules(&limits.writable, reads_and_writes))?
        .add_rules(path_beneath_rules(WRITABLE_DEVICES, reads_and_writes))
}
