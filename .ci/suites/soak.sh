#!/usr/bin/env bash
# A batch of the whole-stack simulation, in which every fault and rare path must occur.
set -euo pipefail

cargo xtask soak --seeds 500
