//! The parts of a Linux system that every program may read.

use std::path::{Path, PathBuf};

const FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /proc /sys \
    /nix /gnu /run/current-system /snap /var/lib/snapd/snap";

const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty";

/// What looks up hosts, users and certificates. Some systems link the files in `/etc` elsewhere.
const LOOKUPS: &str = "/etc/resolv.conf /etc/hosts /etc/localtime /etc/ssl/certs \
    /run/systemd/resolve /run/systemd/userdb /run/resolvconf /var/run/nscd \
    /var/lib/sss/mc /var/lib/sss/pipes /var/lib/ca-certificates";

/// No program runs without these, so they stay readable even if the server was started in one.
const ESSENTIAL: &str = "/usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share \
    /usr/local/bin /usr/local/lib /etc/ssl/certs /nix/store /gnu/store";

/// File modes keep these from other users, but not from a server that runs as root.
const SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh \
    /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/credstore /etc/krb5.keytab";

fn paths(list: &'static str) -> impl Iterator<Item = &'static Path> {
    list.split_whitespace().map(Path::new)
}

/// Empty on other systems, whose sandbox denies the home and so needs no such list.
pub fn readable() -> Vec<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }
    [FOLDERS, DEVICES, LOOKUPS].into_iter().flat_map(paths).map(Path::to_owned).collect()
}

/// Whether hiding `folder` would hide something that programs need in order to start.
pub fn depends_on(folder: &Path) -> bool {
    paths(ESSENTIAL).any(|essential| essential.starts_with(folder))
}

/// The system's secrets that file modes would let this user's programs read.
pub fn exposed_secrets() -> Vec<PathBuf> {
    #[cfg(unix)]
    let is_root = rustix::process::geteuid().is_root();
    #[cfg(not(unix))]
    let is_root = false;
    paths(SECRETS).filter(|path| is_root && path.exists()).map(Path::to_owned).collect()
}
