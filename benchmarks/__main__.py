import importlib
import os
import pkgutil
import sys

import benchmarks
from benchmarks.harness import BENCHMARKS, row

os.environ["POLARS_MAX_THREADS"] = "1"
for module in pkgutil.iter_modules(benchmarks.__path__):
    if module.name != "__main__":
        importlib.import_module(f"benchmarks.{module.name}")

chosen = [name for name in BENCHMARKS if name.startswith(tuple(sys.argv[1:] or [""]))]
if not chosen:
    sys.exit(f"Give the start of one or more of: {', '.join(BENCHMARKS)}")
row("work", "peer", "ours", "the peer's", "ratio", "target")
row(*["---"] * 6)
for name in chosen:
    BENCHMARKS[name]()
