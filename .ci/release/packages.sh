#!/bin/bash
# Packages every published crate, and checks what was packaged: each feature alone, and the docs.
#
# Cargo's own verification compiles the lower crates again for every crate above them. One
# workspace of the unpacked crates shows the same, and reuses this one's dependencies.
source .ci/release/common.sh

unpack() {
    local name version file
    cp Cargo.lock "$scratch"
    {
        printf '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\n'
        sed -n '/^\[profile/,$p' Cargo.toml
        echo '[patch.crates-io]'
    } >"$scratch/Cargo.toml"
    while read -r name version; do
        mkdir -p "$scratch/crates/$name"
        # Without --touch, the archive's fixed times would pass an old build off as fresh.
        tar -x --touch --strip-components=1 -C "$scratch/crates/$name" \
            -f "$CARGO_TARGET_DIR/package/$name-$version.crate"
        echo "$name.path = \"crates/$name\"" >>"$scratch/Cargo.toml"
        for file in LICENSE-APACHE LICENSE-MIT README.md; do
            cmp --silent "$file" "$scratch/crates/$name/$file" || fail "$name lacks $file"
        done
    done < <(crates '.[] | select(.publish != []) | "\(.name) \(.version)"')
}

without_warnings() {
    local output
    output=$(cargo --quiet "$@" 2>&1) && [[ -z $output ]] || fail "cargo $*"$'\n'"$output"
}

published=$(crates '.[] | select(.publish != []) | "--package=\(.name)"')
cargo fetch --quiet --locked
# Online, it would refresh the index once for each crate.
cargo package --quiet --frozen --allow-dirty --no-verify $published
unpack
cd "$scratch"

builds=$(crates '.[] | "--package=\(.name) --features=\("", (.features | keys[]))"')
while read -r build; do
    without_warnings check --no-default-features $build
done <<<"$builds"
without_warnings doc --workspace --all-features --no-deps
echo "$(wc -l <<<"$published") packages, $(wc -l <<<"$builds") sets of features"
