#!/usr/bin/env bash
# Puts a real MicroPython interpreter on PATH, for the board tests.
set -euo pipefail

if ! command -v micropython >/dev/null; then
    prefix=/opt/micropython
    [ -x $prefix/bin/micropython ] || micromamba create --yes --quiet --prefix $prefix --channel conda-forge micropython=1.29
    ln -sf $prefix/bin/micropython /usr/local/bin/micropython
fi
