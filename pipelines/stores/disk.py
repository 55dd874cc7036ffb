"""Files on this machine, or on a share that it mounts."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from motherlode.pipelines.stores.store import Store, draft_of


class Disk(Store):
    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def names(self, folder: str) -> list[str]:
        return os.listdir(folder) if os.path.isdir(folder) else []

    def open(self, path: str) -> Any:
        return pa.OSFile(os.fsencode(path))

    def create(self, path: str) -> Any:
        return open(path, "wb")

    @contextmanager
    def replacing(self, path: str) -> Iterator[Any]:
        if is_device(path):
            with open(path, "wb") as sink:
                yield sink
            return
        draft = draft_of(os.path.realpath(path))
        try:
            with open(draft, "xb") as sink:
                if os.path.exists(path):  # before it holds anything private
                    shutil.copymode(path, draft)
                with open(os.dup(sink.fileno()), "wb") as writer:  # a library may close this one
                    yield writer
                os.fsync(sink.fileno())
            os.replace(draft, os.path.realpath(path))
        finally:
            with suppress(OSError):
                os.unlink(draft)

    def move(self, draft: str, target: str) -> None:
        if is_device(target):
            with open(draft, "rb") as source, open(target, "wb") as sink:
                shutil.copyfileobj(source, sink)
            return
        if os.path.exists(target):
            target = os.path.realpath(target)
            shutil.copymode(target, draft)
        os.replace(draft, target)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)

    def make_folder(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)

    def check_writable(self, path: str) -> None:
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise OSError(f"the folder {os.path.dirname(path) or '.'} does not exist")
        if not os.access(folder, os.W_OK):
            raise OSError("permission denied")


def is_device(path: str | os.PathLike[str]) -> bool:
    """A device or a pipe, which is written to and never replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
