"""What a file's name says: whether it is data, and the columns that its folders stand for."""

import functools
import os
import re
from urllib.parse import unquote

from motherlode.sketches.errors import InputError

SUCCESS, UNFINISHED = "_SUCCESS", "_UNFINISHED"
_MARKERS = (SUCCESS, UNFINISHED, "_temporary", "_metadata", "_common_metadata", "_spark_metadata")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_marker(name: str) -> bool:
    """Hidden files, and what Spark and Hadoop leave beside their data."""
    return name.startswith(".") or name in _MARKERS or name.endswith("_$folder$")


def unfinished(folder: str) -> InputError:
    return InputError(
        f"{folder} is being replaced, or a run was killed while it did that; let it end or rerun it"
    )


@functools.lru_cache(1024)
def partition_of(folder: str) -> dict[str, str | None]:
    """Hive's `key=value` folders as columns. The values are text, as written."""
    pairs = (re.fullmatch(r"([^=]+)=(.*)", name) for name in folder.split(os.sep))
    return {
        unquote(pair[1]): None if pair[2] == _HIVE_NULL else unquote(pair[2])
        for pair in pairs
        if pair
    }
