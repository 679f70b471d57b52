"""LLVM intrinsics that process LANES labels at once. Only kernels can call them.

Numba does not keep a short array in vector registers across the iterations of a loop. All arrays
must be C-contiguous, and no index is checked.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

# 16 float32 values are one cache line.
LANES = 16

_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)

type _Implementation = tuple[Signature, Callable[..., None]]


class _Emitter:
    """Generates code for the arguments (entries, start, end, weights, column, values)."""

    def __init__(
        self,
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        self.builder = builder
        self.start = arguments[1]
        self.end = arguments[2]
        self.column = arguments[4]
        self.entries, self.weights, self.values = (
            context.make_array(signature.args[index])(context, builder, arguments[index])
            for index in (0, 3, 5)
        )

    def get_lane_pointer(self, data: ir.Value, row_start: ir.Value | None = None) -> ir.Value:
        index = self.column if row_start is None else self.builder.add(row_start, self.column)
        return self.builder.bitcast(self.builder.gep(data, [index]), _VECTOR.as_pointer())

    @contextmanager
    def loop_over_entries(self) -> Iterator[tuple[ir.Value, ir.Value]]:
        """Yield a pointer to each entry's weights, and its value in every lane."""
        builder = self.builder
        fields = builder.bitcast(self.entries.data, _INT32.as_pointer())
        row_size = builder.extract_value(self.weights.shape, 1)
        with cgutils.for_range(builder, self.end, start=self.start) as loop:
            entry = builder.gep(fields, [builder.add(loop.index, loop.index)])
            row_start = builder.mul(builder.sext(builder.load(entry), row_size.type), row_size)
            value = builder.bitcast(builder.load(builder.gep(entry, [_INT32(1)])), ir.FloatType())
            lanes = builder.insert_element(_VECTOR(None), value, _INT32(0))
            lanes = builder.shuffle_vector(lanes, lanes, ir.VectorType(_INT32, LANES)(None))
            yield self.get_lane_pointer(self.weights.data, row_start), lanes


@intrinsic(prefer_literal=True)
def multiply_lanes(
    _: Context,
    entries: types.Array,
    start: types.Integer,
    end: types.Integer,
    weights: types.Array,
    column: types.Integer,
    products: types.Array,
    block_count: types.IntegerLiteral,
) -> _Implementation:
    """Multiply the sparse vector `entries[start:end]` by `block_count` times LANES columns.

    The result is written to `products`, from `column` on. `block_count` must be a constant.
    """

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence
    ) -> None:
        emitter = _Emitter(context, builder, signature, arguments)
        blocks = list(map(_INT32, range(block_count.literal_value)))
        totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in blocks]
        with emitter.loop_over_entries() as (pointer, value):
            for block, total in zip(blocks, totals):
                term = builder.fmul(builder.load(builder.gep(pointer, [block]), align=4), value)
                builder.store(builder.fadd(builder.load(total), term), total)
        output = emitter.get_lane_pointer(emitter.values.data)
        for block, total in zip(blocks, totals):
            builder.store(builder.load(total), builder.gep(output, [block]), align=4)

    index = types.intp
    return types.void(entries, index, index, weights, index, products, block_count), generate_code


@intrinsic
def add_to_lanes(
    _: Context,
    entries: types.Array,
    start: types.Integer,
    end: types.Integer,
    weights: types.Array,
    column: types.Integer,
    factors: types.Array,
) -> _Implementation:
    """Add the sparse vector `entries[start:end]` to LANES columns of `weights`.

    For each column it is multiplied by that column's value in `factors`.
    """

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence
    ) -> None:
        emitter = _Emitter(context, builder, signature, arguments)
        lanes = builder.load(emitter.get_lane_pointer(emitter.values.data), align=4)
        with emitter.loop_over_entries() as (pointer, value):
            total = builder.fadd(builder.load(pointer, align=4), builder.fmul(lanes, value))
            builder.store(total, pointer, align=4)

    return types.void(entries, types.intp, types.intp, weights, types.intp, factors), generate_code


@intrinsic
def prefetch_element(_: Context, array: types.Array, index: types.Integer) -> _Implementation:
    """Start loading `array.flat[index]` into the CPU cache. An index out of range is harmless."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence
    ) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        # The flags mean: for reading, into all cache levels, as data.
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.intp), generate_code
