"""Files that appear whole or not at all."""

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from motherlode.pipelines.stores import store_of
from motherlode.pipelines.stores.disk import is_device
from motherlode.pipelines.stores.store import failure_named
from motherlode.pipelines.writers.staging import within_reach
from motherlode.sketches.errors import InputError


@contextmanager
def atomic_file(path: str | Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the block ends well. Else the old one stays whole."""
    with failure_named(path), store_of(path).replacing(os.fspath(path)) as sink:
        yield sink


def remove_drafts(folder: str, start: str) -> None:
    """Those that a killed run left, of files whose names start so."""
    store = store_of(folder)
    for name in store.names(folder):
        if name.startswith(f".{start}") and name.endswith(".tmp"):
            store.remove(os.path.join(folder, name))


def check_writable(path: str, to_be_made: Container[str] = ()) -> None:
    """Refuse, before any work, a file that cannot be written.

    Its folder must exist, unless the path is among those whose folders are `to_be_made`.
    """
    if is_device(path):
        return
    if os.path.isdir(path) or path.endswith("/"):
        raise InputError(f"{path} is a folder; name a file")
    with failure_named(path):
        store_of(path).check_writable(within_reach(path) if path in to_be_made else path)


def make_folder_of(path: str) -> None:
    with failure_named(path):
        store_of(path).make_folder(os.path.dirname(path))
