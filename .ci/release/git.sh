#!/bin/bash
# Installs the command, and builds a firmware crate, from a git URL.
source .ci/release/common.sh

# A repository of its own has uncommitted changes too, and is never shallow.
repository=$scratch/madstack
git init --quiet "$repository"
git ls-files --cached --others --exclude-standard |
    tar -c --ignore-failed-read -T - | tar -x -C "$repository"
git -C "$repository" add --all
git -C "$repository" -c user.name=ci -c user.email= commit --quiet --message=Snapshot

cargo install --quiet --locked --debug --git "file://$repository" --root "$scratch/prefix" madstack
madstack=$scratch/prefix/bin/madstack
summary=$("$madstack" discover)
[[ $summary == *"8 nodes (1 switch, 7 CAs), 7 links, 0 unreachable"* ]] || fail "$summary"

# Nothing but the command is installed.
check_opensm "$madstack"

cargo xtask consumer "file://$repository"
