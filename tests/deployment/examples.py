"""The job files of configs/, and a folder in which they all run."""

import gzip
import re
import shutil
import tomllib

import pytest

from benchmarks import datasets, signals
from motherlode.pipelines import command
from tests.conftest import ROOT

DATE = "2024-04-19"
CONFIGS = [  # the other steps of that walk-through need public data, and are tested on it
    path
    for path in sorted((ROOT / "configs").rglob("*.toml"))
    if path.parent.name != "intrusion" or path.stem == "3-features"
]
DRY_RUN = [  # without every one of these, Beam would call Google
    *(
        "--runner=DataflowRunner",
        "--dry_run=True",
        "--no_auth",
        "--project=my-project",
        "--region=europe-west1",
    ),
    *("--temp_location=gs://my-bucket/tmp", "--experiments=disable_logging_submission_environment"),
]
ON_THE_DRIVER = ("merge", "show")  # summaries are small

every_config = pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)


def job_of(config):
    return tomllib.loads(config.read_text())["job"]


def furnish(folder):
    """Like a checkout after `python dev.py demo`, and after a night's scheduled runs."""
    named = re.findall(r"sample/(\w+)\.csv\.gz", " ".join(path.read_text() for path in CONFIGS))
    for name in set(named):
        shape = getattr(datasets, name, None) or getattr(signals, name)
        datasets.write(
            shape, 30_000 if name == "metrics" else 20_000, folder / f"sample/{name}.csv.gz"
        )
    lines = ["#fields ts id.orig_h id.resp_h id.resp_p proto conn_state"]
    lines += [
        f"{1713484800 + n / 8} 10.0.0.{n % 7} 10.0.1.{n % 3} 22 tcp S{n % 2}" for n in range(200)
    ]
    (folder / "conn.log.gz").write_bytes(
        gzip.compress("\n".join(lines).replace(" ", "\t").encode())
    )
    for name in "pipelines", "configs", "tests/fixtures":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in "daily", "monthly":
            assert command.run(["run", f"configs/scheduled/{name}.toml", "--date", DATE]) == 0
