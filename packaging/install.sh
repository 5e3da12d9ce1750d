#!/bin/sh
# Installs brainstorm on Linux or macOS, into BRAINSTORM_INSTALL_DIR or ~/.local/bin.
# It exits with 2 if there is no binary to be had for this machine, and with 1 for any other fault.
set -eu

fail() {
    echo "install: $1" >&2
    exit "${2:-1}"
}

# Nothing runs until the last line, so a download that is cut short does no harm.
main() {
    downloads=${BRAINSTORM_DOWNLOAD_URL:-@DOWNLOADS@}
    folder=${BRAINSTORM_INSTALL_DIR:-$HOME/.local/bin}
    case "$(uname -s) $(uname -m)" in
        "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
        "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
        "Darwin x86_64") target=x86_64-apple-darwin ;;
        "Darwin arm64") target=aarch64-apple-darwin ;;
        *) fail "there is no binary for $(uname -sm). Build one with cargo install." 2 ;;
    esac
    archive=brainstorm-$target.tar.gz
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    for file in "$archive" SHA256SUMS; do
        curl -fsSL --retry 3 -o "$scratch/$file" "$downloads/$file" || fail "can't download $downloads/$file" 2
    done

    if command -v sha256sum > /dev/null; then
        sum=$(sha256sum < "$scratch/$archive")
    else
        sum=$(shasum -a 256 < "$scratch/$archive")
    fi
    grep -qx "${sum%% *}  $archive" "$scratch/SHA256SUMS" ||
        fail "$archive does not match its checksum. Nothing was installed; try again."

    tar -xzf "$scratch/$archive" -C "$scratch" || fail "can't unpack $archive"
    mkdir -p "$folder"
    install -m 755 "$scratch/brainstorm" "$folder/brainstorm"
    echo "Installed $folder/brainstorm. Next: brainstorm install claude-code, or another editor."
    case :$PATH: in
        *:"$folder":*) ;;
        *) echo "Add $folder to your PATH." ;;
    esac
}

main
