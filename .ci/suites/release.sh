#!/bin/bash
# madstack from outside the checkout. Each part also runs alone, from the top of the checkout.
set -euo pipefail

for part in manifests packages git archive; do
    started=$SECONDS
    bash ".ci/release/$part.sh"
    echo "$part: passed in $((SECONDS - started)) s"
done
