"""The files of the code that is running, which a cluster's workers need too."""

import hashlib
import importlib.util
from pathlib import Path


def code_files() -> dict[str, bytes]:
    """By their names in a wheel."""
    files = {}
    for name in "sketches", "transforms", "pipelines":
        spec = importlib.util.find_spec(f"motherlode.{name}")
        assert spec and spec.origin
        root = Path(spec.origin).parent
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.relative_to(root).parts:
                files[f"motherlode/{name}/{file.relative_to(root).as_posix()}"] = file.read_bytes()
    return files


def code_digest() -> str:
    sources = (data for name, data in code_files().items() if name.endswith(".py"))
    return hashlib.sha256(b"".join(sources)).hexdigest()
