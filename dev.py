"""From a fresh clone: python dev.py demo | test | lint | benchmark [arguments]

Makes .venv and installs what the task needs, at the versions in constraints.txt.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
DEMO = "frequent sample/flows.csv.gz --item service,src,dst --support 0.001 --exact"
SEAWEEDFS = "seaweedfs=4.18"

# A task's extras, and the modules it runs. Arguments go to the last.
TASKS = {
    "demo": ("", ["benchmarks.datasets sample/flows.csv.gz", f"motherlode.pipelines {DEMO}"]),
    "test": ("[test]", ["pytest -n 2"]),
    "lint": ("[test,lint]", ["ruff check .", "ruff format --check .", "mypy"]),
    "benchmark": ("[benchmark]", ["benchmarks"]),
}


def run(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras: str) -> None:
    wanted = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    digest = hashlib.sha256(b"".join([*wanted, f"{ROOT}{extras}".encode()])).hexdigest()
    installed = ROOT / ".venv" / f"installed-{digest[:16]}"
    if not installed.exists():
        print(f"Installing motherlode{extras} into .venv ...", file=sys.stderr)
        if not PYTHON.parent.exists():
            venv.create(ROOT / ".venv", with_pip=True)
        run(
            "pip",
            "install",
            "--quiet",
            "--constraint",
            "constraints.txt",
            "--editable",
            f".{extras}",
        )
        run("compileall", "-q", "sketches", "transforms", "pipelines")  # as a plain install would
        installed.touch()


def install_object_store() -> None:
    """SeaweedFS, which the tests start as their S3. Without it they skip, unless CI is set."""
    prefix = ROOT / ".venv" / "seaweedfs"
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer and not (shutil.which("weed") or (prefix / "bin" / "weed").exists()):
        print("Installing SeaweedFS into .venv ...", file=sys.stderr)
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.call([installer, "create", "-qy", "--prefix", prefix, *channel, SEAWEEDFS])


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Motherlode needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, (*before, last) = TASKS[sys.argv[1]]
    install(extras)
    if sys.argv[1] == "test":
        install_object_store()
    for module in before:
        run(*module.split())
    run(*last.split(), *sys.argv[2:])


if __name__ == "__main__":
    main()
