# What the parts of the release suite share.
set -euo pipefail

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "error: $*" >&2
    exit 1
}

# Runs a jq filter over the crates of a workspace.
crates() {
    cargo metadata --format-version 1 --no-deps --manifest-path "${2:-.}/Cargo.toml" |
        jq --raw-output ".packages | $1"
}

# Has OpenSM bring up the built-in fabric under the given command, and counts the ports.
check_opensm() {
    local ports
    ports=$(cd "$scratch" && OSM_TMP_DIR=. OSM_CACHE_DIR=. PATH=$PATH:/usr/sbin timeout 300 \
        "$1" run -- sh -c 'opensm -o -f opensm.log && iblinkinfo -l' | grep -c Active/)
    ((ports == 14)) || fail "OpenSM made $ports ports active, not 14"
}
