"""The job files of configs/, and a folder in which they all run."""

import shutil
import tomllib

import pytest

from benchmarks import datasets
from motherlode.pipelines import command
from tests.conftest import ROOT

DATE = "2024-04-19"
CONFIGS = sorted((ROOT / "configs").rglob("*.toml"))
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
    datasets.write(datasets.flows, 20_000, folder / "sample/flows.csv.gz")
    for name in "pipelines", "configs", "tests/fixtures":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in "daily", "monthly":
            assert command.run(["run", f"configs/scheduled/{name}.toml", "--date", DATE]) == 0
