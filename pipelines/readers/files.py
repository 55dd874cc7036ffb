"""The files that a job's inputs name."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from motherlode.sketches.errors import InputError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
STANDARD_INPUT = "-"


@dataclass(frozen=True)
class File:
    name: str  # as the user knows it
    path: str  # absolute, since workers have other working folders
    size: int | None  # None for a pipe, which can be read only once

    @property
    def compression(self) -> str | None:
        return split_suffixes(self.name)[1]

    @property
    def suffix(self) -> str:
        return split_suffixes(self.name)[0]

    def open(self) -> BinaryIO:
        """The bytes as they are stored."""
        try:
            if self.path == STANDARD_INPUT:
                return open(sys.stdin.fileno(), "rb", closefd=False)
            return open(self.path, "rb")
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}") from error


def split_suffixes(name: str) -> tuple[str, str | None]:
    """A name's format suffix and compression: `.log` and gzip for `access.log.2.gz`."""
    stem, suffix = os.path.splitext(name.lower())
    compression = COMPRESSIONS.get(suffix)
    rotated = stem if compression else name.lower()
    return os.path.splitext(re.sub(r"[.-]\d+$", "", rotated))[1], compression


def find_files(inputs: Iterable[str]) -> list[File]:
    """Each file once, in the order given; a folder's or a glob's in the order of their names."""
    found: dict[object, File] = {}
    for given in inputs:
        if given == STANDARD_INPUT:
            found[given] = File("standard input", given, None)
            continue
        if re.match(r"\w+://", given):
            raise InputError(
                f"cannot read {given.partition(':')[0]}:// addresses; give local paths"
            )
        if not (names := list(expand(os.path.expanduser(given)))):
            raise InputError(f"no file matches {given}")
        for name in names:
            try:
                status = os.stat(name)
            except OSError as error:
                raise InputError(f"cannot read {name}: {error.strerror}") from error
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            found.setdefault(os.path.realpath(name), File(name, os.path.abspath(name), size))
    if not found:
        raise InputError("no input is given")
    return list(found.values())


def expand(given: str) -> Iterator[str]:
    for match in [given] if os.path.lexists(given) else sorted(glob.glob(given, recursive=True)):
        if os.path.isdir(match):
            yield from _visible_files(match)
        elif match == given or not _is_marker(os.path.basename(match)):
            yield match


def _visible_files(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not _is_marker(name)
            and os.path.commonpath([real, inner := os.path.realpath(os.path.join(parent, name))])
            != inner
        )  # a link to a folder above would never end
        yield from (os.path.join(parent, name) for name in sorted(names) if not _is_marker(name))


def _is_marker(name: str) -> bool:
    """Hidden files, and what Spark and Hadoop leave beside their data."""
    return name.startswith(".") or name in (
        "_SUCCESS",
        "_temporary",
        "_metadata",
        "_common_metadata",
    )
