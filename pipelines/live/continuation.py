"""What a run takes over from earlier ones, and whether it follows its input."""

import os
import re
import stat
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from threading import Event
from typing import Any

from motherlode.pipelines.live.feed import Feed, Sample
from motherlode.pipelines.live.files import FileFeed
from motherlode.pipelines.live.state import State
from motherlode.pipelines.live.stopping import stop_on_signals
from motherlode.pipelines.options.base import WRITTEN
from motherlode.pipelines.options.streams import LiveOptions
from motherlode.pipelines.readers.files import STANDARD_INPUT, File, find_files
from motherlode.pipelines.stores import absolute, is_remote
from motherlode.pipelines.writers.output import is_folder
from motherlode.sketches.errors import InputError
from motherlode.sketches.moments.morris import MorrisCounter

_TOPIC = re.compile(r"(kafka|pubsub)://")


class Continuation(ExitStack):
    """A live run goes on until it is stopped. One with `--state` alone reads what is new, and ends."""

    def __init__(
        self,
        job: str,
        paths: list[str],
        options: LiveOptions,
        say: Callable[[str], None],
        only_checks: bool = False,
    ) -> None:
        """A table in memory has no `paths`."""
        super().__init__()
        self.options, self.paths, self.say = options, paths, say
        self.stop, self.has_sample = Event(), False
        self.topic = next(filter(_TOPIC.match, self.paths), None)
        self.pipe = next(filter(_is_pipe, self.paths), None)
        self.follows = bool(options.follow or self.topic)
        self.is_on_cluster = self.follows and options.engine != "local"
        self._check_call()
        with ExitStack() as undone:
            undone.push(self)
            self.state: State | None = None
            if options.state:
                self.state = State(options.state, job, options.identity(), not only_checks)
                self.callback(self.state.close)
            self.kept: dict[str, Any] = self.state.kept if self.state else {}
            # The positions of a first run that started at the end, and got no further.
            self._started_at = self.kept.get("started_at")
            if self.state and "started_at" in self.kept:
                self.kept, self.state.summary = {}, None
            self._check_state()
            # Once a live run has written rows that add up, later runs must add to them.
            self.is_live = bool(self.follows or self.kept.get("adds_rows") or self._is_piped())
            is_left_shut = (self.is_on_cluster and "://" in self.paths[0]) or (
                only_checks and self.is_live and (self.topic or self.pipe)
            )
            self.feed = None if is_left_shut else self._open_feed()
            undone.pop_all()
        if self.is_live:
            stop_on_signals(self, self.stop)

    @property
    def set_aside_path(self) -> str | None:
        options = self.options
        if options.state and not options.bad_records:
            return os.path.join(options.state, "set-aside.jsonl")
        return options.bad_records or (
            options.output and f"{absolute(options.output)}.set-aside.jsonl"
        )

    @cached_property
    def ours(self) -> tuple[str, ...]:
        """What this run writes, and must then not read, each with a slash at its end."""
        options = self.options
        paths = filter(
            None, [*(getattr(options, name, None) for name in WRITTEN), self.set_aside_path]
        )
        return tuple(os.path.join(absolute(each), "") for each in paths)

    def is_ours(self, path: str) -> bool:
        return f"{path}/".startswith(self.ours)

    def others(self, files: list[File]) -> list[File]:
        """Those that this run does not write itself."""
        if not (kept := [file for file in files if not self.is_ours(file.path)]):
            raise InputError(f"{files[0].name} is also an output; write to another path")
        return kept

    def sample(self) -> list[File]:
        """A live input's first file or lines. Only a first run waits for them, to learn the columns."""
        if self.feed and self._skips:
            self.feed.pass_over()
            if self.state:  # the columns are not known yet, so any summary stands in
                self.state.commit(MorrisCounter(), started_at=self.positions())
        if self.feed and not (self.topic and self.kept):
            waits = 0
            while (
                not (file := self.feed.sample())
                and self.follows
                and not (self.kept or self.stop.is_set())
            ):
                if (waits := waits + 1) == 10:
                    self.say(f"waiting for the first record of {', '.join(self.paths)}")
                self.feed.wait()
            self.has_sample = bool(file)
            return [file or Sample.of(self.paths[0])]
        if self.topic or self.pipe:
            return [Sample.of(self.paths[0])]
        self.has_sample = True
        return find_files(self.paths)

    def positions(self) -> dict[str, Any]:
        """Those of this run's feed, and of any other that the state has read."""
        own = self.feed and self.feed.position()
        return self.kept.get("positions", {}) | ({self._feed_name(): own} if own else {})

    @property
    def _skips(self) -> bool:
        return self.options.start == "end" and not self.kept and self._started_at is None

    def _is_piped(self) -> bool:
        """Whether windows can go out as they close, while a pipe's writer goes on."""
        options, is_alone = self.options, bool(self.pipe) and not self.paths[1:]
        if not is_alone or (self.pipe == STANDARD_INPUT and stat.S_ISREG(os.fstat(0).st_mode)):
            return False
        return (
            options.has_windows and options.engine == "local" and is_folder(options.output or "/")
        )

    def _check_call(self) -> None:
        options = self.options
        if self.follows and (not self.paths or ((self.topic or self.pipe) and self.paths[1:])):
            raise InputError("a live run reads files and folders, or else one pipe or one topic")
        if options.start == "end" and not self.follows:
            raise InputError("--start end needs --follow")
        growing = [*self.paths, options.state or "", options.bad_records or ""]
        if self.is_on_cluster:
            self._check_for_cluster()
        elif self.follows and (path := next(filter(is_remote, growing), None)):
            raise InputError(
                f"a live run on this machine cannot follow or add to {path}; "
                "leave out --follow, and schedule runs with --state"
            )
        if (self.topic or "").startswith("pubsub") and options.engine != "beam":
            raise InputError("Pub/Sub is read by --engine beam")

    def _check_state(self) -> None:
        state, engine = self.options.state, self.options.engine
        if self.kept.get("adds_rows") and (not self.paths or engine != "local"):
            raise InputError(
                f"the state in {state} is that of a live run; go on with files, on --engine local"
            )
        if self.kept and self.kept.get("engine") != (engine if self.is_on_cluster else None):
            kind = "was" if "engine" in self.kept else "was not"
            raise InputError(f"{state} {kind} made by a live run on Spark; give another --state")

    def _check_for_cluster(self) -> None:
        options = self.options
        if self.pipe or any(map(os.path.isfile, self.paths)):
            raise InputError(
                f"--engine {options.engine} reads each file once, as it arrives in a folder; "
                "a growing file or a pipe needs --engine local"
            )
        if options.start == "end" and not (self.topic or "").startswith("kafka"):
            raise InputError(f"on --engine {options.engine}, --start end is for Kafka only")
        if options.state and options.engine == "beam":
            raise InputError("Beam's runner keeps the state of a live job; leave out --state")
        if self.topic and not re.fullmatch(r"\w+://[^/@]+/[\w.~+%-]+", self.topic):
            raise InputError(
                "an address is like kafka://host:9092/topic, or pubsub://project/subscription"
            )

    def _feed_name(self) -> str:
        if any(map(is_remote, self.paths)):
            return "objects"
        return f"topic {self.topic.rpartition('/')[2]}" if self.topic else "files"

    def _open_feed(self) -> Feed | None:
        options = self.options
        position = self.kept.get("positions", self._started_at or {}).get(self._feed_name())
        skips = self._skips
        feed: Feed
        if self.topic:
            from motherlode.pipelines.live.kafka import KafkaFeed

            feed = KafkaFeed(self.topic, options.kafka_config, position, self.say, skips)
        elif self.pipe and self.is_live:
            from motherlode.pipelines.live.pipe import PipeFeed

            feed = PipeFeed(find_files([self.pipe])[0], self.say)
        elif self.pipe and self.state and self.paths[1:]:
            raise InputError("with --state, give files or else one pipe")
        elif self.state and any(map(is_remote, self.paths)):
            from motherlode.pipelines.live.objects import ObjectFeed

            if not all(map(is_remote, self.paths)):
                raise InputError("with --state, give files or else objects")
            feed = ObjectFeed(self.paths, position, self.say, self.is_ours)
        elif self.paths and not self.pipe and (self.state or self.follows):
            feed = FileFeed(
                self.paths,
                position,
                self.say,
                is_live=self.follows,
                is_ours=self.is_ours,
                skips=skips,
            )
        else:
            return None
        self.callback(feed.close)
        return feed


def _is_pipe(path: str) -> bool:
    return path == STANDARD_INPUT or (
        os.path.exists(path) and not os.path.isdir(path) and not stat.S_ISREG(os.stat(path).st_mode)
    )
