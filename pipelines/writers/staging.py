"""Files that workers write out of sight, and that the driver puts in place once all are whole.

No store replaces several files at once. So a folder holds `_UNFINISHED` while that goes on, which
our readers refuse, and `_SUCCESS` afterwards, which schedulers and Spark's users wait for.
"""

import os
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from motherlode.pipelines.readers.names import SUCCESS, UNFINISHED
from motherlode.pipelines.stores import is_remote, store_of
from motherlode.pipelines.stores.store import draft_of, failure_named


@dataclass(frozen=True)
class Staging:
    output: str  # as the user knows it
    folder: str

    @classmethod
    def beside(cls, output: str, run_id: str = "") -> "Staging":
        """In a folder, or next to a file; on a disk, in the nearest folder that exists already."""
        inner = f"{output}parts" if output.endswith(("/", os.sep)) else output
        folder = draft_of(within_reach(inner), run_id)
        with failure_named(output):
            store_of(folder).make_folder(folder)
        return cls(output, folder)

    @contextmanager
    def new_file(self) -> Iterator[tuple[str, Any]]:
        """Under a name of its own, so that a retried task disturbs no other."""
        name = uuid.uuid4().hex
        with failure_named(self.output), store_of(self.folder).create(self.path(name)) as sink:
            yield name, sink

    def open(self, name: str) -> Any:
        with failure_named(self.output):
            return store_of(self.folder).open(self.path(name))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def publish(self, drafts: Mapping[str, str], stale: Collection[str] = ()) -> None:
        """`drafts` are names, by the paths that they take. `stale` files are an earlier run's."""
        store, is_folder = store_of(self.folder), self.output.endswith(("/", os.sep))
        success, unfinished = (os.path.join(self.output, name) for name in (SUCCESS, UNFINISHED))
        with failure_named(self.output):
            for folder in {self.output * is_folder, *map(os.path.dirname, drafts)} - {""}:
                store.make_folder(folder)
            if is_folder:
                with store.create(unfinished):
                    pass
                store.remove(success)
            store.each(lambda target: store.move(self.path(drafts[target]), target), drafts)
            store.each(store.remove, set(stale) - set(drafts))
            if is_folder:
                store.move(unfinished, success)

    def close(self) -> None:
        with suppress(OSError):  # it is hidden, and the error that ends the run matters more
            store_of(self.folder).remove(self.folder)


def within_reach(path: str) -> str:
    """A path with its name, in the nearest of its folders that exists. In a bucket, all do."""
    if is_remote(path):
        return path
    real = Path(os.path.realpath(path))
    return str(next(folder for folder in real.parents if folder.exists()) / real.name)
