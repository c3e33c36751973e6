#!/bin/sh
# Gives a new probe an offset of zero.
set -eu
echo 0.0 >"$1.offset"
echo "calibrated $1"
