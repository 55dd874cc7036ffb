"""The files that a job's inputs name."""

import functools
import glob
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from motherlode.pipelines.readers.names import UNFINISHED, is_marker, partition_of, unfinished
from motherlode.pipelines.stores import checked, is_remote, real_path, store_of
from motherlode.sketches.errors import InputError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
STANDARD_INPUT = "-"


@dataclass(frozen=True, slots=True)
class File:
    name: str  # as the user knows it
    path: str  # absolute, since workers have other working folders
    size: int | None  # None for a pipe, which can be read only once
    # What is cached of an object serves only the run that listed it.
    found_at: float = field(default_factory=time.time, compare=False, kw_only=True)

    @property
    def partition(self) -> dict[str, str | None]:
        return partition_of(os.path.dirname(self.name))

    @property
    def compression(self) -> str | None:
        return split_suffixes(self.name)[1]

    @property
    def suffix(self) -> str:
        return split_suffixes(self.name)[0]

    def open(self) -> BinaryIO:
        """The bytes as they are stored."""
        if is_remote(self.path):
            from motherlode.pipelines.readers.objects import open_object

            return open_object(self.path, self.size or 0, self.found_at, bool(self.compression))
        try:
            if self.path == STANDARD_INPUT:
                return open(sys.stdin.fileno(), "rb", closefd=False)
            return open(self.path, "rb")
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}") from error

    def native(self) -> Any:
        """The same as an Arrow file, for formats that are read in pieces."""
        if is_remote(self.path):
            from motherlode.pipelines.readers.objects import open_native

            return open_native(self.path, self.size)
        return store_of(self.path).open(self.path)


def object_file(entry: Any) -> File:
    return File(entry.address, entry.address, entry.size)


@functools.lru_cache(64)
def split_suffixes(name: str) -> tuple[str, str | None]:
    """A name's format suffix and compression: `.log` and gzip for `access.log.2.gz`."""
    stem, suffix = os.path.splitext(name.lower())
    compression = COMPRESSIONS.get(suffix)
    rotated = stem if compression else name.lower()
    return os.path.splitext(re.sub(r"[.-]\d+$", "", rotated))[1], compression


def paths_of(inputs: Any) -> list[str] | None:
    """None for a table."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    are_paths = isinstance(paths, list | tuple) and all(
        isinstance(p, str | os.PathLike) for p in paths
    )
    return [_usual(str(os.fspath(path))) for path in paths] if are_paths else None


def _usual(path: str) -> str:
    """Another address may be a topic's, or else is refused where it is opened."""
    with suppress(ValueError):
        return checked(path) if "://" in path else path
    return path


def refuse_pipes(inputs: Any, reason: str) -> None:
    for file in inputs if isinstance(inputs, list) else ():
        if file.size is None:
            raise InputError(
                f"{reason}, and {file.name} can be read only once; save it to a file first"
            )


def given_folders(paths: Iterable[str]) -> list[str]:
    return list(filter(_is_folder, map(checked, paths)))


def _is_folder(path: str) -> bool:
    if not is_remote(path):
        return os.path.isdir(path)
    return not (glob.has_magic(path) or store_of(path).is_file(path))


def find_files(inputs: Iterable[str]) -> list[File]:
    """Each file once, in the order given; a folder's or a glob's in the order of their names."""
    found: dict[object, File] = {}
    for given in inputs:
        if given == STANDARD_INPUT:
            found[given] = File("standard input", given, None)
            continue
        try:
            path = checked(given)
        except ValueError as error:
            raise InputError(f"an input is {error}") from None
        files = _objects(path) if is_remote(path) else _on_disk(path)
        if not files:
            raise InputError(f"no file matches {given}")
        for real, file in zip(real_paths(files), files, strict=True):
            found.setdefault(real, file)
    if not found:
        raise InputError("no input is given")
    return list(found.values())


def real_paths(files: Iterable[File]) -> Iterator[str]:
    """Each folder is resolved once, and a path that is real already is not held twice."""
    real_folder = functools.cache(real_path)
    for file in files:
        folder = os.path.dirname(file.path)
        is_real = is_remote(folder) or (
            real_folder(folder) == folder and not os.path.islink(file.path)
        )
        yield file.path if is_real else real_path(file.path)


def _objects(address: str) -> list[File]:
    from motherlode.pipelines.readers.objects import find_objects

    return list(map(object_file, find_objects(address)))


def _on_disk(path: str) -> list[File]:
    files = []
    for name in expand(path, is_strict=True):
        try:
            status = os.stat(name)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from error
        size, whole = (
            status.st_size if stat.S_ISREG(status.st_mode) else None,
            os.path.abspath(name),
        )
        files.append(File(name, name if name == whole else whole, size))  # one string, if it can be
    return files


def expand(given: str, is_strict: bool = False) -> Iterator[str]:
    """If it `is_strict`, a folder of parts that are being replaced is refused."""
    for match in [given] if os.path.lexists(given) else sorted(glob.glob(given, recursive=True)):
        if os.path.isdir(match):
            yield from _visible_files(match, is_strict)
        elif match == given or not is_marker(os.path.basename(match)):
            yield match


def _visible_files(folder: str, is_strict: bool) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if is_strict and UNFINISHED in names:
            raise unfinished(parent)
        real = os.path.realpath(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not is_marker(name)
            and os.path.commonpath([real, inner := os.path.realpath(os.path.join(parent, name))])
            != inner
        )  # a link to a folder above would never end
        yield from (os.path.join(parent, name) for name in sorted(names) if not is_marker(name))
