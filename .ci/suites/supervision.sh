#!/bin/bash
# `madstack run` at a terminal, and in PID namespaces.
set -euo pipefail

cargo test --locked --workspace --test supervision -- --ignored
