"""A Kafka topic. Its offsets are kept in the state, with the summary, and never in a group."""

import configparser
import importlib.util
import logging
import operator
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from motherlode.pipelines.live.feed import Arrival, Feed
from motherlode.pipelines.live.messages import Messages
from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.formats import open_layout
from motherlode.sketches.errors import InputError

_TIMEOUT = 15  # seconds
_MESSAGES = 1 << 16
_LOOK_EVERY = 60  # seconds, for new partitions
_QUIET = logging.getLogger("motherlode.kafka")
_QUIET.addHandler(logging.NullHandler())
_QUIET.propagate = False


def parse_address(address: str) -> tuple[str, str]:
    """The brokers and the topic."""
    if not (parts := re.fullmatch(r"kafka://([^/@]+)/([\w.-]+)", address)):
        raise InputError(
            "a topic's address is like kafka://host:9092/topic; a login goes in --kafka-config"
        )
    return parts[1], parts[2]


def read_settings(path: str | None) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        with open(path or "/dev/null", encoding="utf-8-sig") as file:
            parser.read_string(f"[kafka]\n{file.read()}")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (configparser.Error, UnicodeError):  # the cause would quote a line, and so a password
        raise InputError(f"{path} must hold lines like security.protocol=SASL_SSL") from None
    return dict(parser["kafka"])


class KafkaFeed(Feed):
    def __init__(
        self,
        address: str,
        settings: str | None,
        position: Any,
        say: Callable[[str], None],
        skips: bool,
    ) -> None:
        if not importlib.util.find_spec("confluent_kafka"):
            raise InputError(
                'reading Kafka needs an extra; in the checkout: pip install ".[kafka]"'
            )
        import confluent_kafka as kafka

        super().__init__(say)
        self._kafka, self._address, (brokers, self._topic) = kafka, address, parse_address(address)
        self._offsets = {int(part): int(offset) for part, offset in position or ()}  # of the next
        self._assigned, self._unread = set[int](), set[int]()
        self._fetched: list[Any] = []
        self._messages: Messages | None = None
        self._trouble, self._looked = "", time.monotonic()
        ours = {
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
        }
        usual = {
            "group.id": "motherlode",
            "bootstrap.servers": brokers,
            "fetch.queue.backoff.ms": 20,
        }
        try:
            self._consumer = kafka.Consumer(
                {**usual, **read_settings(settings), **ours, "error_cb": self._note_trouble},
                logger=_QUIET,
            )
        except kafka.KafkaException as error:
            raise InputError(f"Kafka refused its settings: {error.args[0].str()}") from None
        try:
            self._assign(skips)
        except kafka.KafkaException as error:
            self._consumer.poll(0)
            self.close()
            raise InputError(
                f"cannot read {address}: {self._trouble or error.args[0].str()}"
            ) from None

    def sample(self) -> File | None:
        self._fetch(0.2)
        values = [each.value() for each in self._fetched[:1000] if not each.error()]
        sample = Messages.sample(self._address, values, self.hints) if any(values) else None
        is_all_bad = sample and not any(open_layout(sample, self.hints).columns)
        return None if is_all_bad and len(values) < 1000 else sample

    def arrivals(self) -> Iterator[Arrival]:
        if time.monotonic() - self._looked > _LOOK_EVERY:
            self._looked = time.monotonic()
            try:
                self._assign(skips=False)
            except self._kafka.KafkaException as error:
                self._note_trouble(error.args[0])
        while self._fetch(0):
            fetched, self._fetched = self._fetched, []
            parts = list(map(operator.methodcaller("partition"), fetched))
            for part in sorted(set(parts)):
                own = [each for each, home in zip(fetched, parts, strict=True) if home == part]
                yield from self._arrive(part, own, set(parts))
        self.behind = list(map(str, self._unread))

    def wait(self) -> None:
        self._fetch(0.2)

    def position(self) -> Any:
        return sorted(self._offsets.items())

    def close(self) -> None:
        self._consumer.close()

    def _arrive(self, part: int, fetched: list[Any], alongside: set[int]) -> Iterator[Arrival]:
        events = list(filter(None, map(operator.methodcaller("error"), fetched)))
        records = [each for each in fetched if not each.error()] if events else fetched
        behind = [
            str(other) for other in self._unread | {each for each in alongside if each > part}
        ]
        self._unread.add(part)
        if (last := fetched[-1].error()) and last.code() == self._kafka.KafkaError._PARTITION_EOF:
            self._unread.discard(part)
        self.behind = behind
        if records:
            self._offsets[part], self._trouble = records[-1].offset() + 1, ""
            values = list(map(operator.methodcaller("value"), records))
            self._messages = self._messages or Messages.like(self._address, values, self.hints)
            if self._messages:
                name = f"{self._address}, partition {part}"
                yield Arrival(
                    str(part),
                    self._messages.stretch(name, values, "offset", lambda at: records[at].offset()),
                    behind,
                )
        for event in events:
            if event.code() == self._kafka.KafkaError._AUTO_OFFSET_RESET:
                self._consumer.incremental_unassign([self._kafka.TopicPartition(self._topic, part)])
                self._assigned.discard(part)
                self._assign(skips=False)
            elif event.code() != self._kafka.KafkaError._PARTITION_EOF:
                self._unread.discard(part)
                self._note_trouble(event)

    def _fetch(self, patience: float) -> Sequence[Any]:
        if not self._fetched and (first := self._consumer.poll(patience)) is not None:
            self._fetched = [first, *self._consumer.consume(_MESSAGES, 0.02)]
        elif len(self._fetched) < _MESSAGES and patience:
            self._fetched += self._consumer.consume(_MESSAGES, patience) if self._fetched else []
        return self._fetched

    def _assign(self, skips: bool) -> None:
        """Start on the partitions that are new."""
        topic = self._consumer.list_topics(self._topic, _TIMEOUT).topics[self._topic]
        if topic.error:
            raise self._kafka.KafkaException(topic.error)
        for part in sorted(topic.partitions.keys() - self._assigned):
            low, high = self._consumer.get_watermark_offsets(
                self._kafka.TopicPartition(self._topic, part), _TIMEOUT
            )
            offset = self._offsets.setdefault(part, high if skips else low)
            if offset > high:
                raise InputError(
                    f"partition {part} of {self._address} ends at offset {high:,}, and the state has "
                    f"read up to {offset:,}; the topic was made anew, so start a new --state"
                )
            if offset < low:
                self.say(
                    f"partition {part}: Kafka deleted offsets {offset:,} to {low - 1:,} unread"
                )
            self._consumer.incremental_assign(
                [self._kafka.TopicPartition(self._topic, part, max(offset, low))]
            )
            self._assigned.add(part)
            self._unread |= {part} if max(offset, low) < high else set()

    def _note_trouble(self, error: Any) -> None:
        """The client tries again by itself, so once is enough."""
        if self._assigned and not self._trouble:
            self.say(f"{self._address}: {error.str()}; trying again")
        self._trouble = self._trouble or error.str()
