"""`--state`: a summary, and how far its inputs were read, in one file that is replaced whole."""

import fcntl
import json
import os
import uuid
from pathlib import Path
from typing import Any

from motherlode.pipelines.options import flag_name
from motherlode.pipelines.writers.atomic import atomic_file, remove_drafts
from motherlode.sketches import encoding
from motherlode.sketches.errors import InputError
from motherlode.sketches.summary import Summary

STATE_FILE = "state.summary"


class State:
    """The lock is the system's, so it ends with the process, however that ends."""

    def __init__(self, folder: str, job: str, options: dict[str, Any]) -> None:
        self.folder, self._path = folder, Path(folder, STATE_FILE)
        self._identity = json.loads(
            json.dumps({"job": job, "options": options, "id": uuid.uuid4().hex})
        )
        self.summary: Any = None
        self.kept: dict[str, Any] = {}  # what the last run stored beside the summary
        try:
            os.makedirs(folder, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"cannot keep state in {folder}: {error.strerror}") from error
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    @property
    def id(self) -> str:
        return self._identity["id"]

    def commit(self, summary: Summary, **kept: Any) -> None:
        with atomic_file(self._path) as sink:
            sink.write(summary.to_bytes(run=self._identity, kept=kept))
        os.fsync(self._lock)  # the new name, too, must be on the disk before any output is

    def close(self) -> None:
        os.close(self._lock)

    def _open(self) -> None:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is using the state in {self.folder}") from None
        remove_drafts(self.folder, STATE_FILE)
        if not self._path.exists():
            return
        try:
            self.summary = Summary.from_bytes(data := self._path.read_bytes())
            content = encoding.decode(data)
            identity, self.kept = content["run"], content["kept"]
        except (InputError, OSError, KeyError) as error:
            reason = "it is a summary, but no state" if isinstance(error, KeyError) else error
            raise InputError(f"cannot open {self._path}: {reason}") from error
        ours, theirs = (
            {"job": each["job"], **each["options"]} for each in (self._identity, identity)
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
