//! Lists the parts of a Linux system that every sandboxed program may read, and the secrets in them
//! that it may not.

use std::path::{Path, PathBuf};

const FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /proc /sys \
    /nix /gnu /run/current-system /snap /var/lib/snapd/snap";

const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty";

/// The files through which programs look up hosts, users and certificates. On some systems those in
/// `/etc` are symlinks to other places.
const RESOLVER_FILES: &str = "/etc/resolv.conf /etc/hosts /etc/localtime /etc/ssl/certs \
    /run/systemd/resolve /run/systemd/userdb /run/resolvconf /var/run/nscd \
    /var/lib/sss/mc /var/lib/sss/pipes /var/lib/ca-certificates";

/// No program runs without these, so they stay readable even if the server was started in one.
const ESSENTIAL: &str = "/usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share \
    /usr/local/bin /usr/local/lib /etc/ssl/certs /nix/store /gnu/store";

/// File modes keep these from other users, but not from a server that runs as root.
const SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh \
    /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/credstore /etc/krb5.keytab";

/// Splits a whitespace-separated list into paths.
fn paths(list: &'static str) -> impl Iterator<Item = &'static Path> {
    list.split_whitespace().map(Path::new)
}

/// Returns the system paths that every program may read on Linux. The list is empty on other
/// systems: Seatbelt denies only the home, so it needs no such list.
pub fn readable() -> Vec<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }
    [FOLDERS, DEVICES, RESOLVER_FILES].into_iter().flat_map(paths).map(Path::to_owned).collect()
}

/// Returns true if hiding `folder` would hide something that programs need in order to start.
pub fn depends_on(folder: &Path) -> bool {
    paths(ESSENTIAL).any(|essential| essential.starts_with(folder))
}

/// Returns the system's secret files that file modes don't protect from our children. That is all
/// of them when this process runs as root, and none otherwise.
pub fn exposed_secrets() -> Vec<PathBuf> {
    #[cfg(unix)]
    let is_root = rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    let is_root = false;
    paths(SECRETS).filter(|path| is_root && path.exists()).map(Path::to_owned).collect()
}
