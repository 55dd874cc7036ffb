import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from motherlode.pipelines.runs.submission import write_wheel
from tests.conftest import ROOT

# Root may write anywhere, unless it gives that right up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (
    os.geteuid() == 0
)


def call(*command, **settings):
    plain = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "NUMBA", "XDG_CACHE"))
    }
    return subprocess.run(
        list(map(str, command)), env=plain | settings, capture_output=True, text=True
    )


def counts(done):
    assert done.returncode == 0, done.stderr
    return {row["x"]: row["estimate"] for row in map(json.loads, done.stdout.splitlines())}


def python(version):
    found = [
        shutil.which(f"python{version}"),
        *Path.home().glob(f".pyenv/versions/{version}.*/bin/python"),
    ]
    working = (path for path in found if path and call(path, "-V").returncode == 0)
    return next(working, None) or pytest.skip(f"no Python {version}")


@pytest.mark.parametrize(
    ("missing", "words", "advice"),
    [
        ("apache_beam", ["--engine", "beam"], 'pip install ".[beam]"'),
        ("pyspark", ["--engine", "spark"], 'pip install ".[spark]"'),
        ("java", ["--engine", "spark"], "needs Java 17"),
        (
            "google.cloud.storage",
            ["--engine", "beam", "--", "--runner=DataflowRunner", "--dry_run=True"],
            '".[gcp]"',
        ),
    ],
)
def test_what_is_missing_is_named(motherlode, saved, monkeypatch, missing, words, advice):
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, real=importlib.util.find_spec: name != missing and real(name),
    )
    monkeypatch.setenv("PATH", ""), monkeypatch.delenv("JAVA_HOME", raising=False)
    assert advice in motherlode("frequent", saved("a.csv", "x\na\n"), *words).refusal


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "origin", "extras"),
    [
        ("3.11", "staged wheel", ""),
        ("3.11", "git", ""),
        ("3.12", "wheel", ""),
        ("3.12", "git", "[beam]"),
        ("3.13", "wheel", "[gcp,kafka,spark]"),
    ],
)
def test_a_clean_read_only_install_runs_jobs(tmp_path, saved, version, origin, extras):
    call(python(version), "-m", "venv", "--without-pip", "env")
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
    if origin == "wheel":
        call("git", "clone", ROOT, "clone")
        assert call(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone").returncode == 0
        shutil.rmtree("clone")
    elif origin == "staged wheel":
        write_wheel(tmp_path)
    checkout = f"git+file://localhost{ROOT}"  # older pips refuse an address without a host
    address = checkout if origin == "git" else next(tmp_path.glob("*.whl")).as_uri()
    installed = call(
        *pip,
        "install",
        "--no-compile",
        "-c",
        ROOT / "constraints.txt",
        f"motherlode{extras} @ {address}",
    )
    assert installed.returncode == 0, installed.stderr
    data, home = saved("a.csv", "x\na\na\nb\n"), tmp_path / "home"
    home.mkdir()
    call("chmod", "-R", "a-w", "env", *[home] * (origin == "git"))  # then there is no cache at all
    assert call(*UNPRIVILEGED, "touch", "env/proof").returncode
    job = [
        *UNPRIVILEGED,
        "env/bin/python",
        "-m",
        "motherlode.pipelines",
        "frequent",
        data,
        "--json",
    ]
    try:
        assert counts(call(*job, HOME=str(home))) == {"a": 2, "b": 1}
        assert bool(list(home.rglob("*.nbi"))) == (origin != "git") and not list(
            tmp_path.glob("env/**/*.nbi")
        )
        for engine, is_there in ("beam", bool(extras)), ("spark", "spark" in extras):
            done = call(*job, "--engine", engine, HOME=str(home))
            assert (
                counts(done) == {"a": 2, "b": 1}
                if is_there
                else f'pip install ".[{engine}]"' in done.stderr
            )
        assert origin == "staged wheel" or "frequent" in call("env/bin/motherlode", "--help").stdout
    finally:
        call("chmod", "-R", "u+w", "env", home), shutil.rmtree("env")
