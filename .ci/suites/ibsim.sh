#!/bin/bash
# The command and the ibsim link against ibsim, OpenSM, infiniband-diags and tshark.
set -euo pipefail

cargo test --locked --package mad-interop --test ibsim --test tshark -- --ignored
