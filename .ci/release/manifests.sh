#!/bin/bash
# The manifests: the Rust version, metadata, and which dependencies there are.
source .ci/release/common.sh

untested_rust_versions() {
    local compiler
    compiler=$(rustc --version | grep -oP '^rustc \K\d+\.\d+')
    crates ".[] | select(.rust_version != \"$compiler\")
        | \"\(.name) declares Rust \(.rust_version), but this is $compiler\"" "$1"
}

missing_metadata() {
    crates '.[] | select(.publish != []) | .name as $name
        | {description, license, readme, keywords, categories} | to_entries[]
        | select(.value | length == 0) | "\($name) has no \(.key)"'
}

# The table in docs/architecture.md. Tests may use anything, and Cargo refuses cycles.
backward_dependencies() {
    crates "def folder: ltrimstr(\"$PWD/\");"'
        def layer: split("/")[0] as $top
            | ["osal", "mad-core", "backends", "targets", "tests"] | index($top);
        .[] | .name as $name | (.manifest_path | folder) as $from
        | .dependencies[] | select(.kind != "dev") | (.path // "" | folder) as $to
        | select(if $from | startswith("osal/") then true
            elif $to == "" then false
            elif $from | startswith("backends/os-") then $to != "osal"
            else ($to | layer) > ($from | layer) end)
        | "\($name) may not depend on \(.name)"'
}

unused_workspace_dependencies() {
    local declared
    declared=$(sed -n '/^\[workspace.dependencies\]/,/^\[/p' "$1/Cargo.toml" | grep -oP '^[\w-]+')
    crates '.[].dependencies[].name' "$1" >"$scratch/used"
    for name in $declared; do
        grep -qx "$name" "$scratch/used" || echo "no crate in $1 uses $name"
    done
}

{
    missing_metadata
    backward_dependencies
    for workspace in . targets/firmware; do
        untested_rust_versions "$workspace"
        unused_workspace_dependencies "$workspace"
    done
} >"$scratch/faults"
[[ ! -s $scratch/faults ]] || fail "$(<"$scratch/faults")"

cargo machete
