//! The sandbox on Linux for a program that sandboxes its own commands.
//!
//! Such a program needs to make mounts, which Landlock forbids. So it gets a mount namespace
//! instead, with its own view of the file system: an empty root with only the granted paths mounted
//! in it.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{io, ptr};

use rustix::fs::{CWD, FileType, Mode, OFlags, mkdir, mknodat, rmdir, symlink};
use rustix::process::{chdir, getegid, geteuid, pivot_root};

use super::Limits;
use crate::process::readable;

/// Where the real file system is while the view is being built.
const OLD_ROOT: &CStr = c"/.old-root";
/// A nested sandbox builds its own root in `/tmp`, and a shell may want a terminal.
const EMPTY_FOLDERS: [&str; 2] = ["/tmp", "/dev/pts"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Returns true if this sandbox works here, which it tests by starting a shell in it. Many
/// containers and some distributions allow no user namespaces.
pub fn is_available() -> bool {
    let limits = readable::system_only();
    let trial = command(Path::new("/bin/sh"), &limits, Path::new("/")).and_then(|mut command| {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()
    });
    trial.is_ok()
}

/// Returns a command that starts `program` in `cwd`, in a file system that holds only the paths in
/// `limits`.
pub fn command(program: &Path, limits: &Limits, cwd: &Path) -> io::Result<Command> {
    let view = View::new(limits, cwd)?;
    let mut command = Command::new(program);
    // SAFETY: `enter` makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(move || view.enter()) };
    Ok(command)
}

/// Everything that is needed to build the child's view of the file system. It is prepared before
/// the fork, since the child may not allocate after it.
struct View {
    /// Empty folders to create, each after its parent.
    folders: Vec<CString>,
    /// Empty files to create, for files to be mounted on.
    files: Vec<CString>,
    /// Each symlink to create, with its target.
    links: Vec<(CString, CString)>,
    /// Each path below the old root with its place in the view, a folder before what it holds.
    mounts: Vec<(CString, CString)>,
    /// The mounts that stay writable.
    writable: Vec<CString>,
    /// Each path to hide under an empty one, and whether it is a folder.
    covered: Vec<(CString, bool)>,
    cwd: CString,
    /// The contents of `uid_map` and `gid_map`, which map the user and the group to themselves.
    user_map: String,
    group_map: String,
}

impl View {
    /// Works out the folders, files, symlinks and mounts that `limits` call for. Granted paths that
    /// don't exist are skipped.
    fn new(limits: &Limits, cwd: &Path) -> io::Result<Self> {
        let granted = limits.system.iter().chain(&limits.readable).chain(&limits.writable);
        let granted: BTreeSet<_> =
            granted.map(PathBuf::as_path).filter(|path| path.exists()).collect();
        let (mounted_folders, files): (Vec<&Path>, Vec<&Path>) =
            granted.iter().partition(|path| path.is_dir());

        let mut links = Vec::new();
        for (link, target) in DEVICE_LINKS {
            links.push((Path::new(link), PathBuf::from(target)));
        }
        // A symlink inside a granted folder comes with that folder's mount.
        for link in limits.links.iter().filter(|link| !limits.grants(link)) {
            if let Ok(target) = link.read_link() {
                links.push((link, target));
            }
        }

        let mut folders = mounted_folders;
        folders.extend(files.iter().filter_map(|file| file.parent()));
        folders.extend(links.iter().filter_map(|(link, _)| link.parent()));
        folders.extend(EMPTY_FOLDERS.map(Path::new));
        folders.push(&limits.home);
        let folders: BTreeSet<_> = folders.into_iter().flat_map(Path::ancestors).collect();

        let below_old_root =
            |path: &Path| CString::new([OLD_ROOT.to_bytes(), path.as_os_str().as_bytes()].concat());
        let mounts = granted.iter().map(|path| Ok((below_old_root(path)?, c_path(path)?)));
        let c_links = links.iter().map(|(link, target)| Ok((c_path(link)?, c_path(target)?)));
        let covered = limits.covered.iter().map(|path| Ok((c_path(path)?, path.is_dir())));
        let user = geteuid().as_raw();
        let group = getegid().as_raw();
        Ok(Self {
            folders: folders.into_iter().map(c_path).collect::<io::Result<_>>()?,
            files: files.into_iter().map(c_path).collect::<io::Result<_>>()?,
            links: c_links.collect::<io::Result<_>>()?,
            mounts: mounts.collect::<io::Result<_>>()?,
            writable: limits.writable.iter().map(|path| c_path(path)).collect::<io::Result<_>>()?,
            covered: covered.collect::<io::Result<_>>()?,
            cwd: c_path(&cwd.canonicalize()?)?,
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
        })
    }

    /// Moves this process into the view: a new root with the granted paths mounted, all read-only
    /// except for the writable ones. This runs between fork and exec, so it must not allocate.
    fn enter(&self) -> io::Result<()> {
        self.new_namespaces()?;
        switch_to_empty_root()?;
        self.create_mount_points()?;
        for (source, target) in &self.mounts {
            mount(source, target, None, libc::MS_BIND | libc::MS_REC)?;
        }
        self.hide_covered_paths()?;
        remove_old_root()?;

        // These are new terminals, so the user's own stay hidden. Most commands need none.
        let _ = mount(c"devpts", c"/dev/pts", Some(c"newinstance,ptmxmode=0666"), 0);

        set_read_only(c"/", true)?;
        for folder in &self.writable {
            // This fails for a folder that was read-only before.
            let _ = set_read_only(folder, false);
        }
        // A nested sandbox writes its own user map there.
        set_read_only(c"/proc", false)?;

        // The kernel locks the mounts that a namespace inherits, so not even root can undo them.
        self.new_namespaces()?;
        Ok(chdir(self.cwd.as_c_str())?)
    }

    /// Hides each covered path by mounting over it: an empty tmpfs on a folder, and `/dev/null` on
    /// a file.
    fn hide_covered_paths(&self) -> io::Result<()> {
        for (path, is_folder) in &self.covered {
            let covered = if *is_folder {
                mount(c"tmpfs", path, Some(c"mode=0700"), 0)
            } else {
                mount(c"/dev/null", path, None, libc::MS_BIND)
            };
            match covered {
                // Another run of the program may have removed it by now.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other?,
            }
        }
        Ok(())
    }

    /// Creates the view's empty folders, empty files and symlinks. Call this before any bind mount,
    /// so that nothing is created in the real file system.
    fn create_mount_points(&self) -> io::Result<()> {
        let unless_present = |result| match result {
            Err(rustix::io::Errno::EXIST) => Ok(()),
            other => other,
        };
        for folder in &self.folders {
            unless_present(mkdir(folder.as_c_str(), Mode::RWXU))?;
        }
        for file in &self.files {
            unless_present(mknodat(CWD, file.as_c_str(), FileType::RegularFile, Mode::RUSR, 0))?;
        }
        for (link, target) in &self.links {
            unless_present(symlink(target.as_c_str(), link.as_c_str()))?;
        }
        Ok(())
    }

    /// Moves this process into a new user namespace and a new mount namespace, in which it keeps
    /// its user and group ids.
    fn new_namespaces(&self) -> io::Result<()> {
        // SAFETY: takes no pointer.
        check(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
        for (file, content) in [
            (c"/proc/self/setgroups", "deny"),
            (c"/proc/self/uid_map", &self.user_map),
            (c"/proc/self/gid_map", &self.group_map),
        ] {
            let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, content.as_bytes())?;
        }
        Ok(())
    }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Makes an empty tmpfs the root of this mount namespace. The real file system stays reachable at
/// `OLD_ROOT`.
fn switch_to_empty_root() -> io::Result<()> {
    mount(c"none", c"/", None, libc::MS_PRIVATE | libc::MS_REC)?;
    // Any folder will do as the new root's first place, and every system has this one.
    mount(c"tmpfs", c"/dev", Some(c"mode=0755"), 0)?;
    chdir(c"/dev")?;
    let old_root = &OLD_ROOT[1..];
    mkdir(old_root, Mode::RWXU)?;
    pivot_root(c".", old_root)?;
    Ok(chdir(c"/")?)
}

/// Unmounts the real file system, so that only what was mounted from it stays reachable.
fn remove_old_root() -> io::Result<()> {
    // SAFETY: the path is a C string.
    check(unsafe { libc::umount2(OLD_ROOT.as_ptr(), libc::MNT_DETACH) })?;
    Ok(rmdir(OLD_ROOT)?)
}

/// Mounts `source` at `target`. Without `options`, `source` is a path to bind. With them, it is the
/// type of a new file system.
fn mount(
    source: &CStr,
    target: &CStr,
    options: Option<&CStr>,
    flags: libc::c_ulong,
) -> io::Result<()> {
    let kind = options.map_or(ptr::null(), |_| source.as_ptr());
    let options = options.map_or(ptr::null(), CStr::as_ptr);
    // SAFETY: each pointer is a C string, or null where this kind of mount takes none.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind, flags, options.cast()) })
}

/// Makes the mount at `path` read-only or writable. Making it read-only covers every mount below it
/// too, but making it writable does not.
fn set_read_only(path: &CStr, read_only: bool) -> io::Result<()> {
    let flag = libc::MOUNT_ATTR_RDONLY;
    let (attr_set, attr_clr, depth) =
        if read_only { (flag, 0, libc::AT_RECURSIVE) } else { (0, flag, 0) };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let call = libc::SYS_mount_setattr;
    let size = size_of_val(&change);
    // SAFETY: the path is a C string, and the size is that of the structure.
    check(unsafe { libc::syscall(call, libc::AT_FDCWD, path.as_ptr(), depth, &change, size) })
}

/// Turns a system call's negative return value into the error in `errno`.
fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
