import ast
import tomllib

import pytest

from tests.conftest import ROOT

ENGINES = ("apache_beam", "pyspark")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "unknown"),
    [
        ("sketches", ("motherlode.transforms", "motherlode.pipelines", "threading", *ENGINES)),
        ("transforms", ("motherlode.pipelines",)),
        ("transforms/plans", (*ENGINES, "motherlode.transforms.local")),
        ("pipelines", ENGINES),
    ],
)
def test_imports_run_downward_only(folder, unknown):
    found = [(file.name, name) for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    assert found and [pair for pair in found if pair[1].startswith(unknown)] == []


def test_every_folder_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = [
        file
        for top in ("sketches", "transforms", "pipelines")
        for file in (ROOT / top).rglob("*.py")
    ]
    assert {
        ".".join(["motherlode", *file.parent.relative_to(ROOT).parts]) for file in files
    } == set(listed)
