"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from motherlode.sketches.errors import InputError


@contextmanager
def atomic_file(path: str | Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the block ends well. Else the old one stays whole."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:12]}.tmp")
    try:
        if is_device(path):
            with open(path, "wb") as sink:
                yield sink
            return
        with open(draft, "xb") as sink:
            if target.exists():
                shutil.copymode(target, draft)
            with open(os.dup(sink.fileno()), "wb") as writer:  # a library may close this one
                yield writer
            os.fsync(sink.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: str, start: str) -> None:
    """Those that a killed run left, of files whose names start so."""
    for draft in Path(folder).glob(f".{start}*.tmp"):
        draft.unlink(missing_ok=True)


def is_device(path: str | Path) -> bool:
    """A device or a pipe, which is written to and never replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def check_writable(path: str, inputs: set[str]) -> None:
    """Refuse, before any work, a file that cannot be written or that is one of the `inputs`."""
    target = Path(os.path.realpath(path))
    if is_device(path):
        return
    if str(target) in inputs:
        raise InputError(f"{path} is also an input or another output; write to another path")
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
