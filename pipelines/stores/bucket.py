"""S3 and Google Cloud Storage, through Arrow's file systems.

Each process takes its login from its own environment, so none travels with a job. There is no
rename. But an object appears whole, also as the copy of another, and a listing shows it at once.
"""

import datetime as dt
import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import fs

from motherlode.pipelines.stores.store import Store, draft_of
from motherlode.sketches.redaction import redacted

_PATIENCE = 60  # seconds; by default S3's client waits 3 for a byte, and Google's retries for 900
_REASONS = {
    "NO_SUCH_BUCKET|[Bb]ucket.* (not found|does not exist)": "there is no bucket {bucket}",
    "ACCESS_DENIED|SIGNATURE|INVALID_ACCESS_KEY|ExpiredToken|PERMISSION_DENIED|UNAUTHENTICATED": (
        "the login was refused; check {login}, and its rights to the bucket {bucket}"
    ),
    "NETWORK_CONNECTION|UNAVAILABLE": "the store does not answer ({said})",
    "Path does not exist|NO_SUCH_KEY": "there is no such object",
}
_LOGINS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or the machine's role",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS or the machine's service account",
}


class Entry(NamedTuple):
    address: str
    size: int | None  # None for a folder
    changed: float  # in seconds, by the store's clock


class Bucket(Store):
    requests = 16

    def __init__(self, scheme: str, name: str) -> None:
        self._scheme, self._name = scheme, name
        with self.explained():
            self._files = _s3(name) if scheme == "s3" else _gcs()

    @staticmethod
    def of(address: str) -> "Bucket":
        scheme, _, name, *_ = address.replace(":", "", 1).split("/", 3)
        settings = hash(tuple(os.environ.get(name) for name in _SETTINGS))
        return _connected(scheme, name, os.getpid(), settings)

    def entry(self, path: str) -> Entry | None:
        with self.explained():
            info = self._files.get_file_info(self._key(path))
        return None if info.type == fs.FileType.NotFound else self._entry(info)

    def entries(self, folder: str, is_deep: bool = False) -> list[Entry]:
        chosen = fs.FileSelector(self._key(folder), allow_not_found=True, recursive=is_deep)
        with self.explained():
            return list(map(self._entry, self._files.get_file_info(chosen)))

    def check_exists(self) -> None:
        """A login may be good for only a folder of the bucket. If it is bad, the next request says."""
        is_there = True
        with suppress(OSError):
            is_there = bool(self.entry(f"{self._scheme}://{self._name}"))
        if not is_there:
            raise OSError(f"there is no bucket {self._name}")

    def is_file(self, path: str) -> bool:
        return (entry := self.entry(path)) is not None and entry.size is not None

    def names(self, folder: str) -> list[str]:
        return [os.path.basename(entry.address) for entry in self.entries(folder)]

    def open(self, path: str) -> Any:
        with self.explained():
            return self._files.open_input_file(self._key(path))

    @contextmanager
    def create(self, path: str) -> Iterator[Any]:
        with self.explained(), self._files.open_output_stream(self._key(path), None) as sink:
            yield sink

    @contextmanager
    def replacing(self, path: str) -> Iterator[Any]:
        """Arrow completes an upload even after an error, so it goes to a draft."""
        draft = draft_of(path)
        try:
            with self.create(draft) as sink:
                yield sink
            self.move(draft, path)
        except BaseException:
            with suppress(OSError):
                self.remove(draft)
            raise

    def move(self, draft: str, target: str) -> None:
        with self.explained():
            self._files.move(self._key(draft), self._key(target))

    def remove(self, path: str) -> None:
        if entry := self.entry(path):
            delete = self._files.delete_dir if entry.size is None else self._files.delete_file
            with self.explained(), suppress(FileNotFoundError):
                delete(self._key(path))

    def make_folder(self, folder: str) -> None:
        """A folder is only the start of its objects' names."""

    def check_writable(self, path: str) -> None:
        self.check_exists()  # some stores would make it
        with self.create(trial := draft_of(path)):
            pass
        self.remove(trial)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            if not re.search("AWS Error|google::cloud|Path does not|[Bb]ucket '", str(error)):
                raise
            said = redacted(" ".join(str(error).split()).rpartition(" operation: ")[2])
            reason = next((r for sign, r in _REASONS.items() if re.search(sign, str(error))), None)
            named = {"bucket": self._name, "login": _LOGINS[self._scheme], "said": said}
            raise OSError(reason.format(**named) if reason else said) from None

    def _key(self, path: str) -> str:
        return path.partition("://")[2].rstrip("/")

    def _entry(self, info: Any) -> Entry:
        size = info.size if info.is_file else None
        return Entry(f"{self._scheme}://{info.path.rstrip('/')}", size, (info.mtime_ns or 0) / 1e9)


_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_SETTINGS = (*_ENDPOINTS, *_REGIONS, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE")


@functools.lru_cache(64)
def _connected(scheme: str, name: str, _process: int, _settings: int) -> Bucket:
    """A client serves one process, and one login."""
    return Bucket(scheme, name)


def _s3(bucket: str) -> Any:
    endpoint, region = (
        next(filter(None, map(os.environ.get, names)), None) for names in (_ENDPOINTS, _REGIONS)
    )
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=(region or "us-east-1") if endpoint else fs.resolve_s3_region(bucket),
        request_timeout=_PATIENCE,
        allow_delayed_open=True,  # a small object is then one request
    )


def _gcs() -> Any:
    return fs.GcsFileSystem(retry_time_limit=dt.timedelta(seconds=_PATIENCE))
