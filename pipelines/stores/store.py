"""What readers and writers need of a disk or a bucket. A failure is an OSError with the reason."""

import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from motherlode.sketches.errors import InputError

T = TypeVar("T")
U = TypeVar("U")


class Store(ABC):
    requests = 1  # how many are worth making at once

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Of what lies directly in a folder, which need not exist."""

    @abstractmethod
    def open(self, path: str) -> Any:
        """An Arrow file, for reading."""

    @abstractmethod
    def create(self, path: str) -> Any:
        """A file for writing. A failure may leave it cut short, so it is for drafts."""

    @abstractmethod
    def replacing(self, path: str) -> AbstractContextManager[Any]:
        """A file that replaces `path` once the block ends well. Else the old one stays whole."""

    @abstractmethod
    def move(self, draft: str, target: str) -> None:
        """The target is at every moment the old file or the whole new one."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file, or a folder with all in it, if it is there."""

    @abstractmethod
    def make_folder(self, folder: str) -> None: ...

    @abstractmethod
    def check_writable(self, path: str) -> None: ...

    def read(self, path: str) -> bytes:
        with self.open(path) as source:
            return source.read()

    def each(self, request: Callable[[T], U], things: Iterable[T]) -> list[U]:
        """In order. An object store answers slowly, but many at once."""
        if self.requests == 1:
            return list(map(request, things))
        with ThreadPoolExecutor(self.requests, "motherlode") as pool:
            return list(pool.map(request, things))


def draft_of(path: str, mark: str = "") -> str:
    """A new name beside it, which Spark, Hive, Arrow and our readers pass over."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:100]}.{mark or uuid.uuid4().hex[:12]}.tmp")


@contextmanager
def failure_named(path: object, verb: str = "write") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot {verb} {path}: {reason}") from error
