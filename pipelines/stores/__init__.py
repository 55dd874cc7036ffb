"""Where files lie: on a disk, or in a bucket of an object store. Both have the same few verbs."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from motherlode.pipelines.stores.store import Store

_SCHEMES = ("s3://", "gs://")


def is_remote(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith(_SCHEMES)


def store_of(path: str | os.PathLike[str]) -> Store:
    if is_remote(path):
        from motherlode.pipelines.stores.bucket import Bucket

        return Bucket.of(os.fspath(path))
    from motherlode.pipelines.stores.disk import Disk

    return Disk()


def checked(path: str) -> str:
    """A user's path or address in its usual spelling. The message never repeats a login."""
    scheme, is_address, rest = path.partition("://")
    if not (is_address and re.fullmatch(r"\w+", scheme)):
        return os.path.expanduser(path)
    scheme = {"s3a": "s3", "gcs": "gs"}.get(scheme.lower(), scheme.lower())
    if f"{scheme}://" not in _SCHEMES:
        raise ValueError("a local path, or an s3:// or gs:// address")
    if not re.match(r"[\w.-]+(/|$)", rest) or re.search(r"\?[\w-]+=", rest):
        raise ValueError(
            f"an address like {scheme}://BUCKET/KEY, with the login and endpoint in the environment"
        )
    if {".", ".."} & set(rest.split("/")):
        raise ValueError("an address without . or .. among its folders")
    return f"{scheme}://{re.sub('/+', '/', rest)}"


def absolute(path: str) -> str:
    """As workers, who have other working folders, must name it. It ends in no slash."""
    return path.rstrip("/") if is_remote(path) else os.path.abspath(path)


def real_path(path: str) -> str:
    """The one name of a file, whatever links lead to it."""
    return path.rstrip("/") if is_remote(path) else os.path.realpath(path)
