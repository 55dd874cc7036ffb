"""How kernels are compiled and cached, and the machine instructions they share.

A kernel releases the GIL and allocates nothing: its caller passes every array. That spares
reference counting in the loops and most of Numba's start-up.
"""

import functools
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, types
from numba.extending import intrinsic

Array = np.ndarray[Any, Any]
U64 = np.uint64
I64: Any = np.int64  # to Numba, the same type as `int`

COMPILING = logging.getLogger("motherlode.compiling")
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}


@functools.cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]


def _inlined_sources(function: Any) -> set[str]:
    """The files of a function and of every compiled function it names, at any depth."""
    files = {function.__code__.co_filename}
    for name in function.__code__.co_names:
        callee = getattr(function.__globals__.get(name), "py_func", function)
        if callee is not function:
            files |= _inlined_sources(callee)
    return files


class _Cache(caching.FunctionCache):
    """Numba's disk cache, which alone would keep a kernel whose callee in another file changed."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        files = {__file__} | _inlined_sources(self._py_func)
        digests = tuple(sorted(_digest(file) for file in files if os.path.exists(file)))
        return super()._index_key(signature, codegen), digests, numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first imports all of Numba's compiler, which only a miss needs.
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
            # Two processes that compile at once may file their code under one name.
            if compiled is not None and compiled.signature.args == tuple(signature):
                return compiled
        COMPILING.info("compiling %s", self._py_func.__name__)
        return None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call from Python, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        COMPILING.debug("no folder to cache %s in", function.__name__)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """A step of a kernel: callable from kernels only, and compiled into them."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [offset]), pointee.as_pointer())


@intrinsic
def load_word(_: Any, data: Any, offset: Any) -> Any:
    """The eight bytes at a flat offset, little-endian. The caller knows that they exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _address(context, builder, signature, arguments, ir.IntType(64)), align=1
        )

    return types.uint64(data, offset), build


@intrinsic
def store_word(_: Any, data: Any, offset: Any, word: Any) -> Any:
    """Write eight bytes at a flat offset, with no multiplication by a row's length."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(64))
        builder.store(arguments[2], address, align=1)
        return context.get_dummy_value()

    return types.void(data, offset, types.uint64), build


@intrinsic
def copy_32_bytes(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """target[to:to + 32] = source[start:start + 32]. The caller knows that both exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 32)
        reading = signature.replace(args=signature.args[2:])
        loaded = builder.load(_address(context, builder, reading, arguments[2:], block), align=1)
        builder.store(loaded, _address(context, builder, signature, arguments, block), align=1)
        return context.get_dummy_value()

    return types.void(target, to, source, start), build


@intrinsic
def copy_masked(_: Any, target: Any, to: Any, source: Any, start: Any, masks: Any, at: Any) -> Any:
    """Copy 16 bytes, keeping the bits of masks[at:at + 2] and setting those of the next two words."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(64), 2)
        written, read, mask = (
            _address(
                context, builder, signature.replace(args=signature.args[n:]), arguments[n:], block
            )
            for n in (0, 2, 4)
        )
        tag = builder.gep(mask, [ir.IntType(64)(1)])
        value, kept, added = (builder.load(address, align=1) for address in (read, mask, tag))
        builder.store(builder.or_(builder.and_(value, kept), added), written, align=1)
        return context.get_dummy_value()

    return types.void(target, to, source, start, masks, at), build


@intrinsic
def match_64_bytes(_: Any, data: Any, offset: Any, byte: Any) -> Any:
    """A word whose bit i says that data[offset + i] is this byte. All 64 must exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 64)
        loaded = builder.load(_address(context, builder, signature, arguments, block), align=1)
        wanted = context.cast(builder, arguments[2], signature.args[2], types.uint8)
        first = builder.insert_element(block(None), wanted, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", loaded, spread), ir.IntType(64))

    return types.uint64(data, offset, byte), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask the processor for the array's element at a flat offset, ahead of its use."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, i32 = (
            _address(context, builder, signature, arguments, ir.IntType(8)),
            ir.IntType(32),
        )
        shape = ir.FunctionType(ir.VoidType(), [address.type, i32, i32, i32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [address, i32(0), i32(3), i32(1)])
        return context.get_dummy_value()

    return types.void(array, offset), build


@intrinsic
def wide_product(_: Any, left: Any, right: Any) -> Any:
    """The low and high words of a 128-bit product; a signed factor keeps its sign."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        factors = [
            (builder.sext if kind.signed else builder.zext)(value, wide)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        product = builder.mul(*factors)
        words = builder.trunc(product, word), builder.trunc(builder.lshr(product, wide(64)), word)
        return context.make_tuple(builder, signature.return_type, words)

    return numba.types.UniTuple(types.uint64, 2)(left, right), build


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """How many low bits of a word are zero; 64 for zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), build


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), build


@intrinsic
def masked_sum(_: Any, values: Any, offset: Any, word: Any) -> Any:
    """The sum of the floats at offset + i for each bit i of a word. All 64 must exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        block = ir.VectorType(double, 64)
        loaded = builder.load(_address(context, builder, signature, arguments, block), align=1)
        mask = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        shape = ir.FunctionType(double, [double, block])
        add = cgutils.get_or_insert_function(
            builder.module, shape, "llvm.vector.reduce.fadd.v64f64"
        )
        chosen = builder.select(mask, loaded, block(None))
        return builder.call(add, [double(0), chosen], fastmath=("reassoc",))

    return types.float64(values, offset, types.uint64), build
