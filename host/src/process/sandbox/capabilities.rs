//! Drops the Linux capabilities with which a child that runs as root could get around Landlock.
//!
//! With them it could read the server's keys from `/proc/PID/environ` or from `/proc/kcore`.

use std::io;

/// `_LINUX_CAPABILITY_VERSION_3`, in which each set has two words.
const VERSION: u32 = 0x2008_0522;
const CAP_CHOWN: u32 = 1 << 0;
const CAP_DAC_OVERRIDE: u32 = 1 << 1;
const CAP_FOWNER: u32 = 1 << 3;

/// The kernel's `__user_cap_header_struct`.
#[repr(C)]
struct Header {
    version: u32,
    /// Zero means the calling thread.
    pid: i32,
}

/// One word each of the effective, permitted and inheritable sets.
type Words = [u32; 3];

/// Drops all of this thread's capabilities except those for access to other users' files.
///
/// Root keeps those since a container's home often belongs to another user, and Landlock still
/// limits that access. Call this once `no_new_privs` is set, which stops `exec` from giving root
/// the rest back.
pub fn drop_all_but_file_access() -> io::Result<()> {
    let mut sets = [Words::default(); 2];
    capability_syscall(libc::SYS_capget, &mut sets)?;
    let kept = sets[0].map(|word| word & (CAP_CHOWN | CAP_DAC_OVERRIDE | CAP_FOWNER));
    let mut reduced = [kept, Words::default()];
    // A hardened service may forbid `capset`, and an ordinary user has nothing to drop.
    if reduced == sets {
        return Ok(());
    }
    capability_syscall(libc::SYS_capset, &mut reduced)
}

/// Makes the system call `number`, which is `capget` or `capset`, to read or write this thread's
/// capability `sets`.
fn capability_syscall(number: libc::c_long, sets: &mut [Words; 2]) -> io::Result<()> {
    let mut header = Header { version: VERSION, pid: 0 };
    // SAFETY: both structures have the layout that this version of the two calls takes.
    let result = unsafe { libc::syscall(number, &raw mut header, sets.as_mut_ptr()) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
