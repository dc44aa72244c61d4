#!/bin/sh
# Finds the lightest truss that keeps to its limits. Further options are passed on.
# The folder of the best design goes into ./evaluations.
here=$(cd "$(dirname "$0")" && pwd)
probeselect solve --space "$here/space.toml" --budget 60 --seed 1 "$@" \
    --template "$here/truss.inp" --output result.json -- python3 "$here/analyse.py" truss.inp
