"""Each stream's window as a unit vector about its mean, so that a correlation is a product."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from motherlode.sketches import buffers
from motherlode.sketches.kernel import Array, inline, kernel

# Sums may be taken in any order, which lets them use vector instructions.
_summing = numba.njit(nogil=True, _nrt=False, fastmath={"reassoc", "contract"}, forceinline=True)
_strict = numba.njit(nogil=True, _nrt=False, fastmath=False, forceinline=True)


class Query(NamedTuple):
    window: int  # in steps
    max_lag: int
    bar: float
    negative: bool  # whether a correlation of -bar or less counts too
    least_values: int  # that a stream must have in a window
    counts_events: bool  # a step without a value is then 0, not the value before
    skips_gaps: bool  # or it is left out of each of that stream's pairs


class Vectors(NamedTuple):
    """The streams that take part in a window."""

    streams: Array
    units: Array
    has_gaps: Array  # that are to be skipped, so that the unit vector will not do
    filled: Array  # scratch for two streams' values

    @classmethod
    def of(cls, streams: int, window: int) -> "Vectors":
        units = buffers.scratch(streams * window, np.float32).reshape(streams, window)
        return cls(
            np.empty(streams, np.int32), units, np.empty(streams, np.bool_), np.empty((2, window))
        )


@inline
def exactly(ours: Array, theirs: Array, query: Query, one: Array, other: Array) -> float:
    ours, theirs = ours[-query.window :], theirs[-query.window :]
    if query.skips_gaps:
        count = 0
        for at in range(query.window):
            one[count], other[count] = ours[at], theirs[at]
            count += not np.isnan(ours[at] + theirs[at])
        if count < max(query.least_values // 2, 3):
            return 0.0
        one, other = one[:count], other[:count]
    else:
        _fill(ours, query, one)
        _fill(theirs, query, other)
    (mean, spread), (its_mean, its_spread), total = _moments(one), _moments(other), 0.0
    for at in range(len(one)):
        total += (one[at] - mean) * (other[at] - its_mean)
    return total / spread / its_spread if spread and its_spread else 0.0


@kernel
def normalize(cells: Array, end: int, query: Query, vectors: Vectors) -> int:
    """Fill the vectors, and return how many streams take part. A constant one does not."""
    count = 0
    for stream in range(len(cells)):
        values = cells[stream, end - query.window : end]
        mean, spread = _moments(values)
        vectors.has_gaps[count] = query.skips_gaps and np.isnan(mean)
        if np.isnan(mean):
            if values_in(values) < query.least_values:
                continue
            _fill(values, query, vectors.filled[0])
            values = vectors.filled[0]
            mean, spread = _moments(values)
        if spread > 1e-14 * abs(mean) * np.sqrt(query.window):
            unit, scale = vectors.units[count], 1 / spread
            for at in range(len(values)):
                unit[at] = (values[at] - mean) * scale
            vectors.streams[count] = stream
            count += 1
    return count


@inline
def values_in(values: Array) -> int:
    count = 0
    for at in range(len(values)):
        count += values[at] == values[at]
    return count


@inline
def _fill(values: Array, query: Query, filled: Array) -> None:
    """A gap takes the value before it; at the start, the first one."""
    last = 0.0
    for value in values[: 0 if query.counts_events else len(values)]:
        if not np.isnan(value):
            last = value
            break
    for at in range(len(values)):
        filled[at] = last if np.isnan(values[at]) else values[at]
        last = 0.0 if query.counts_events else filled[at]


@inline
def _moments(values: Array) -> tuple[float, float]:
    """The mean, and the length of the vector about it."""
    mean = values[0] + _sums_about(values, values[0])[0] / len(values)
    return mean, np.sqrt(_sums_about(values, mean)[1])


@_summing
def _sums_about(values: Array, centre: float) -> tuple[float, float]:
    total = squares = 0.0
    for at in range(len(values)):
        distance = _minus(values[at], centre)
        total += distance
        squares += distance * distance
    return total, squares


@_strict
def _minus(value: float, centre: float) -> float:
    """Apart, so that it keeps its place before the sum."""
    return value - centre


@inline
def product(one: Array, other: Array) -> float:
    """Of float32 vectors, summed in float64 from short runs."""
    total, done = 0.0, 0
    while done + 256 <= len(one):
        total, done = total + product_256(one, other, done), done + 256
    while done + 32 <= len(one):
        total, done = total + product_32(one, other, done), done + 32
    for at in range(done, len(one)):
        total += one[at] * other[at]
    return total


def _fixed_product(length: int) -> Any:
    """The product of so many float32s from an offset on, which the caller knows to exist. The
    compiler would leave a short loop scalar."""

    @intrinsic
    def fixed(_: Any, one: Any, other: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            block, factors = ir.VectorType(ir.FloatType(), length), []
            for kind, array in zip(signature.args[:2], arguments, strict=False):
                start = builder.gep(
                    context.make_array(kind)(context, builder, array).data, arguments[2:]
                )
                factors.append(builder.load(builder.bitcast(start, block.as_pointer()), align=4))
            shape, name = ir.FunctionType(block.element, [block.element, block]), f"v{length}f32"
            add = cgutils.get_or_insert_function(
                builder.module, shape, f"llvm.vector.reduce.fadd.{name}"
            )
            terms = builder.fmul(*factors, flags=("contract",))
            return builder.call(add, [block.element(-0.0), terms], fastmath=("reassoc", "contract"))

        return types.float32(one, other, types.intp), build

    return fixed


product_32, product_256 = _fixed_product(32), _fixed_product(256)
