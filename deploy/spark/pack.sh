#!/usr/bin/env bash
# Motherlode and its dependencies as one archive for Spark's executors:  pack.sh OUT.tar [pip options]
# Run it with the executors' version of Python. From another system, add options like
# --platform manylinux_2_28_x86_64 --only-binary :all:
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

python3 -m pip install --quiet --target "$folder" --constraint "$checkout/constraints.txt" \
  "${@:2}" "$checkout" pandas  # executors have PySpark already, which needs pandas
(cd "$folder" && tar -cf - -- *) >"$1"  # Spark refuses an archive that lists "./"
