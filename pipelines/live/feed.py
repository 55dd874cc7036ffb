"""Where a run that goes on gets its records."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from motherlode.pipelines.readers.files import File
from motherlode.pipelines.readers.layout import Block, Hints, Layout
from motherlode.pipelines.readers.text.layout import TextLayout


@dataclass(frozen=True)
class Sample(File):
    """The first bytes of a stream, standing in for a file."""

    data: bytes = field(default=b"", compare=False, repr=False)

    @classmethod
    def of(cls, name: str, data: bytes = b"") -> "Sample":
        return cls(name, name, len(data), data)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


class Stretch(Layout):
    """Some records of a text, read as if they were a file."""

    def __init__(
        self,
        whole: TextLayout,
        blocks: Callable[[Sequence[str]], Iterator[Block]],
        file: File | None = None,
    ) -> None:
        self.whole, self._blocks, self.file = whole, blocks, file or whole.file
        self.columns, self.has_fixed_columns = whole.columns, whole.has_fixed_columns

    def types(self) -> dict[str, pa.DataType]:
        return self.whole.types()

    def spelling(self, name: str) -> str:
        return self.whole.spelling(name)

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        return self._blocks(columns)


class Nothing(Layout):
    def __init__(self) -> None:
        self.file, self.columns = Sample.of(""), []

    def blocks(self, part: range | None, columns: Sequence[str]) -> Iterator[Block]:
        return iter(())


class Arrival(NamedTuple):
    source: str  # records of one source come in its order
    layout: Layout  # of the new records alone
    behind: Collection[str] = ()  # the other sources that have records still unread


class Feed(ABC):
    """Its position moves as it gives arrivals, so all must be taken in before that is saved."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.hints = say, Hints()
        self.check: Callable[[Layout], object] = lambda _: None  # refuses a file that does not fit
        self.behind: Collection[str] = ()
        self.is_over = False

    def pass_over(self) -> None:  # noqa: B027
        """Move the position past what a start at the end leaves out."""

    @abstractmethod
    def sample(self) -> File | None:
        """Enough to show the columns, once there is that much."""

    @abstractmethod
    def arrivals(self) -> Iterator[Arrival]:
        """What has come since the last call. It ends when there is no more for now."""

    def remainder(self) -> Iterator[Arrival]:
        """What a stop would lose: records that were read ahead, and cannot be read again."""
        return iter(())

    @abstractmethod
    def wait(self) -> None:
        """A fraction of a second, or until there may be more."""

    def position(self) -> Any:
        """For the state, as JSON."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free files and connections."""
