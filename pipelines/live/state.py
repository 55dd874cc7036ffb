"""`--state`: a summary, and how far its inputs were read, in one file that is replaced whole."""

import fcntl
import json
import os
import uuid
from typing import Any

from motherlode.pipelines.options.base import flag_name
from motherlode.pipelines.stores import is_remote, store_of
from motherlode.pipelines.stores.store import failure_named
from motherlode.pipelines.writers.atomic import atomic_file, remove_drafts
from motherlode.sketches import encoding
from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary

STATE_FILE = "state.summary"
_KEPT: dict[str, type] = {"positions": dict, "parts": int, "unsure": list}


class FolderLock:
    """The system's, so it ends with the process, however that ends."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


class State:
    def __init__(self, folder: str, job: str, options: dict[str, Any], locks: bool = True) -> None:
        """Unless it `locks`, it is only looked at."""
        self.folder, self.path = folder, os.path.join(folder, STATE_FILE)
        self._identity = json.loads(
            json.dumps({"job": job, "options": options, "id": uuid.uuid4().hex})
        )
        self.summary: Any = None
        self.kept: dict[str, Any] = {}  # what the last run stored beside the summary
        self._lock: Any = None
        self.has_committed = False
        try:
            with failure_named(folder, "keep state in"):
                if locks:
                    self._take_lock()
                    remove_drafts(folder, STATE_FILE)
                if store_of(folder).is_file(self.path):
                    self._open()
        except BaseException:
            self.close()
            raise

    @property
    def id(self) -> str:
        return self._identity["id"]

    def confirm(self) -> None:
        """Refuse to write anything if the lock on an object store has lapsed."""
        with failure_named(self.folder, "keep state in"):
            try:
                if is_remote(self.folder):
                    self._lock.renew()
            except BlockingIOError:
                raise InputError(
                    f"this run was held up until its lock on {self.folder} lapsed; run it again"
                ) from None

    def commit(self, summary: Summary, **kept: Any) -> None:
        with atomic_file(self.path) as sink:
            sink.write(summary.to_bytes(run=self._identity, kept=kept))
            self.confirm()
        self.has_committed = True
        if isinstance(self._lock, FolderLock):
            self._lock.sync()  # the new name, too, must be on the disk before any output is

    def close(self) -> None:
        if self._lock:
            self._lock.close()

    def _take_lock(self) -> None:
        lock: Any = FolderLock
        advice = ""
        if is_remote(self.folder):
            from motherlode.pipelines.stores import lease

            lock, advice = lease.Lease, f"; if it was killed, try again in {lease.TERM:.0f} s"
        try:
            self._lock = lock(self.folder)
        except BlockingIOError:
            raise InputError(f"another run is using the state in {self.folder}{advice}") from None

    def _open(self) -> None:
        try:
            self.summary = Summary.from_bytes(data := store_of(self.folder).read(self.path))
            content = encoding.decode(data)
            identity, self.kept = content["run"], content["kept"]
        except (InputError, OSError, KeyError) as error:
            reason = "it is a summary, but no state" if isinstance(error, KeyError) else error
            raise InputError(f"cannot open {self.path}: {reason}") from error
        with encoding.damage_named(self.path):
            ours, theirs = (
                {"job": each["job"], **each["options"]} for each in (self._identity, identity)
            )
            encoding.require(
                all(isinstance(self.kept.get(name, kind()), kind) for name, kind in _KEPT.items()),
                "a value has the wrong type",
            )
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                before, now = (_spelled(name, each.get(name)) for each in (theirs, ours))
                raise InputError(
                    f"the state in {self.folder} was made with {before}, and this run has {now}; "
                    "give the same options, or another --state"
                )
        self._identity = identity


def _spelled(name: str, value: Any) -> str:
    if name == "job":
        return f"the job {value}"
    if value is None or value is True:
        return f"{'' if value else 'the default '}{flag_name(name)}"
    return f"{flag_name(name)} {_listed(value)}"


def _listed(value: Any) -> str:
    return ",".join(map(_listed, value)) if isinstance(value, list) else str(value)
