"""The options that `classify`, `cluster` and `outliers` share."""

from dataclasses import dataclass
from typing import Any, ClassVar

from motherlode.pipelines.options.base import (
    Names,
    columns_option,
    empty_is_null,
    flag_name,
    option,
    path,
)
from motherlode.pipelines.options.streams import LiveOptions
from motherlode.sketches.errors import InputError


def categorical_option() -> Any:
    return columns_option("columns whose numbers are names, such as ports")


@dataclass(kw_only=True)
class ModelOptions(LiveOptions):
    unused: ClassVar[tuple[str, ...]] = ("seed",)
    for_learning: ClassVar[tuple[str, ...]] = ("columns", "ignore", "save")
    columns: Names = columns_option("learn from these (default: all that fit)")
    ignore: Names = columns_option("or from all but these")
    keep: Names = columns_option("columns to carry into each record's row")
    model: str | None = option(None, "apply this saved model, and learn nothing", "SAVED", path)
    null: Names = empty_is_null()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.for_learning if self.model else ():
            if getattr(self, name) != getattr(type(self), name):
                raise InputError(f"--model learns nothing, so it takes no {flag_name(name)}")
