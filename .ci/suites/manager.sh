#!/bin/bash
# The subnet manager and the health check, judged by other people's programs.
set -euo pipefail

# Installing Prometheus would start its server, and only promtool is needed.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/madstack/prometheus
if [[ ! -x $tools/usr/bin/promtool ]]; then
    mkdir -p "$tools"
    (cd "$tools" && apt-get download --quiet=2 prometheus && dpkg-deb --extract prometheus_*.deb .)
fi
PATH=$PATH:$tools/usr/bin cargo test --locked --workspace --test manager --test health -- --ignored --test-threads 4
