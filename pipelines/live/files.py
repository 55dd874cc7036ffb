"""Files that grow, and folders that gain files."""

import dataclasses
import glob
import os
import re
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from motherlode.pipelines.live.feed import Arrival, Feed, Nothing, Stretch
from motherlode.pipelines.live.rotation import Ledger, Seen, beside
from motherlode.pipelines.live.tail import STALLED_AFTER, Cursor, Tail, stamp, stretch_of
from motherlode.pipelines.readers.files import File, expand
from motherlode.pipelines.readers.formats import BY_SUFFIX
from motherlode.pipelines.readers.layout import Block, Layout, Place
from motherlode.pipelines.readers.source import Split
from motherlode.pipelines.readers.text.layout import Cut, TextLayout
from motherlode.sketches.encoding import damage_named
from motherlode.sketches.errors import InputError

_MOST_HELD = 64
_SETTLING = 1.0  # seconds that a file which is of use only whole must lie unchanged
_LOOK_AHEAD = 64


class FileFeed(Feed):
    def __init__(
        self,
        paths: Sequence[str],
        position: Any,
        say: Callable[[str], None],
        *,
        is_live: bool,
        is_ours: Callable[[str], bool],
        skips: bool = False,
    ) -> None:
        """`is_ours` picks the run's own outputs; `skips` passes over what is there at the start."""
        super().__init__(say)
        self._paths, self._is_live, self._is_ours = (
            list(map(os.path.expanduser, paths)),
            is_live,
            is_ours,
        )
        for path in self._paths:
            if not (os.path.exists(path) or position or glob.has_magic(path)):
                raise InputError(f"no file matches {path}")
        with damage_named("the state"):
            self._ledger = Ledger((Cursor(*fields) for fields in position or ()), is_live, say)
        self._passed = {path: seen.status for path, seen in self._look().items()} if skips else {}
        self._refused = dict[str, Any]()  # each file's stamp when it was
        self._looking = 0.0  # how long that last took

    def pass_over(self) -> None:
        for tail, seen in self._due():
            with suppress(InputError):  # it is told of when its turn comes
                if tail.cursor.path in self._passed:
                    list(self._read(tail, seen))

    def sample(self) -> File | None:
        for seen in self._look().values():
            try:
                if seen.is_input and Tail(Cursor("", "")).open(
                    seen.file, self.hints, _age(seen.status) > STALLED_AFTER
                ):
                    return seen.file
            except InputError:
                if _age(seen.status) > _SETTLING:
                    raise
        return None

    def arrivals(self) -> Iterator[Arrival]:
        due = self._due()
        young = [tail.cursor.origin for tail, seen in due if self._must_rest(seen)][:_LOOK_AHEAD]
        names = [tail.cursor.origin for tail, _ in due]
        for number, (tail, seen) in enumerate(due):
            others = names[number + 1 : number + 1 + _LOOK_AHEAD] + young
            self.behind = [names[number], *others]
            try:
                for layout, cut in self._read(tail, seen):
                    whole = (
                        stretch_of(layout, cut)
                        if cut and isinstance(layout, TextLayout)
                        else layout
                    )
                    yield Arrival(names[number], whole, others)
            except InputError as error:
                self._refuse(tail, seen, error)
        self.behind, self.is_over = young, not self._is_live
        self._release_the_quiet()

    def splits(self, size: int) -> list[Split]:
        """All that is new, for any engine to read. The driver only finds where records end."""
        found: list[tuple[Layout, range | None]] = []
        for tail, seen in self._due():
            start, first = tail.cursor.offset, None
            for layout, cut in self._read(tail, seen):
                if not (cut and isinstance(layout, TextLayout)):
                    found += [(layout, part) for part in layout.splits(size)]
                    continue
                stop = tail.cursor.offset
                if first and not (layout.stream.is_seekable and stop - start > size):
                    found.pop()
                else:
                    start, first = stop - cut.end, cut.place
                found.append(
                    (Stretch(layout, partial(_blocks, layout, range(start, stop), first)), None)
                )
        found = found or [(Nothing(), None)]  # a first split gives the columns' types
        return [
            Split(number, layout.file, layout, part) for number, (layout, part) in enumerate(found)
        ]

    def loose_ends(self) -> list[str]:
        loose = [
            tail
            for tail in self._ledger.tails
            if tail.has_loose_end and tail.cursor.offset and tail.was_read
        ]
        return [
            f"{tail.name}, line {tail.cursor.line}, may be half written, and is not counted yet"
            for tail in loose
        ] + [f"{path} could not be read" for path in self._refused]

    def wait(self) -> None:
        """Looking at a large folder takes a while, so it is done less often."""
        time.sleep(min(max(0.2, 100 * self._looking), 5))

    def position(self) -> Any:
        return [dataclasses.astuple(tail.cursor) for tail in self._ledger.tails]

    def close(self) -> None:
        for tail in self._ledger.tails:
            tail.release()

    def _look(self) -> dict[str, Seen]:
        found, real = dict[str, Seen](), set[tuple[int, int]]()
        folders = tuple(
            os.path.join(os.path.abspath(path), "") for path in self._paths if os.path.isdir(path)
        )

        def note(names: Any, is_input: bool) -> None:
            for name in names:
                with suppress(OSError):  # it may have gone since it was listed
                    seen = Seen.at(name, is_input)
                    identity = seen.status.st_dev, seen.status.st_ino
                    if (
                        stat.S_ISREG(seen.status.st_mode)
                        and identity not in real
                        and not self._is_ours(seen.file.path)
                    ):
                        found[seen.file.path] = seen
                        real.add(identity)

        note((name for path in self._paths for name in expand(path)), True)
        named = {*found, *map(os.path.abspath, self._paths)}
        origins = {tail.cursor.origin for tail in self._ledger.tails} & named
        note(beside(path for path in origins if not path.startswith(folders)), False)
        return found

    def _due(self) -> list[tuple[Tail, Seen | None]]:
        started = time.process_time()
        self._ledger.forget()
        due = [
            (tail, seen)
            for tail, seen in self._ledger.match(self._look(), self.hints)
            if not seen or tail.has_loose_end or stamp(seen.status) != tuple(tail.cursor.seen)
            if not seen or self._refused.get(seen.file.path) != stamp(seen.status)
        ]
        self._looking = 0 if due else time.process_time() - started
        return due

    def _must_rest(self, seen: Seen | None) -> bool:
        """Whether a file may be a table, an archive or a copy that is not whole yet."""
        if not (seen and self._is_live and _age(seen.status) < _SETTLING):
            return False
        is_table = BY_SUFFIX.get(seen.file.suffix) in ("parquet", "arrow")
        return bool(
            is_table or seen.file.compression or re.search(r"\.\w+[.-]\d+$", seen.file.path)
        )

    def _read(self, tail: Tail, seen: Seen | None) -> Iterator[tuple[Layout, Cut | None]]:
        """A text's new records, or another format's whole file."""
        cursor, passed = tail.cursor, self._passed.pop(tail.cursor.path, None)
        is_young = self._is_live and seen and not passed and _age(seen.status) < _SETTLING
        if not passed and self._must_rest(seen):
            return
        if seen and not cursor.offset and self._ledger.is_copy(seen, self.hints):
            return
        file, status = tail.hold() if self._is_live or not seen else seen[:2]
        if seen and status.st_ino != seen.status.st_ino:  # rotated since it was seen
            return tail.release()
        file, status = (
            (dataclasses.replace(file, size=passed.st_size), passed) if passed else (file, status)
        )
        is_settled = not self._is_live or _age(status) > STALLED_AFTER
        layout = tail.open(file, self.hints, is_settled) if cursor.is_text else None
        if layout:
            self.check(layout)
            self._refused.pop(cursor.path, None)
        if isinstance(layout, TextLayout):
            cuts = tail.cuts(file, status, self.hints, self.say)
            yield from ((layout, cut) for cut in cuts if not passed)
        elif layout and seen and not is_young:
            tail.release()
            layout, cursor.is_text, tail.has_loose_end = (
                tail.open(seen.file, self.hints, True),
                False,
                False,
            )
            for chunk, _ in cursor.chunks(seen.file, self.hints, 0):
                cursor.advance(chunk)
            yield from [(layout, None)] if layout and not passed else ()
        elif is_settled or not cursor.is_text:
            tail.has_loose_end = False
        cursor.has_grown |= bool(cursor.offset and cursor.seen) and status.st_size > cursor.seen[1]
        cursor.seen, tail.was_read = stamp(status), True
        if (
            sum(each.descriptor is not None for each in self._ledger.tails[-2 * _MOST_HELD :])
            > _MOST_HELD
        ):
            self._release_the_quiet()
        return None

    def _refuse(self, tail: Tail, seen: Seen | None, error: InputError) -> None:
        """A file that is still being written may yet turn out sound."""
        if not self._is_live:
            raise error
        tail.release()
        if seen and _age(seen.status) > _SETTLING:
            self._refused[seen.file.path] = stamp(seen.status)
            self.say(f"{error}; the file is left until it changes")

    def _release_the_quiet(self) -> None:
        """Keep open the files that changed last, which are those that may be rotated."""
        held = [
            (tail.hold()[1], tail) for tail in self._ledger.tails if tail.descriptor is not None
        ]
        for rank, (status, tail) in enumerate(sorted(held, key=lambda pair: -pair[0].st_mtime)):
            is_spent = not status.st_nlink or (
                not tail.cursor.path and _age(status) > 30 * STALLED_AFTER
            )
            if rank >= _MOST_HELD // 2 or (is_spent and stamp(status) == tuple(tail.cursor.seen)):
                tail.release()


def _blocks(
    layout: TextLayout, part: range, first: Place, columns: Sequence[str]
) -> Iterator[Block]:
    return (layout.block(cut, columns) for cut in layout.cut(layout.stream.chunks(part), first))


def _age(status: os.stat_result) -> float:
    return abs(time.time() - status.st_mtime)
