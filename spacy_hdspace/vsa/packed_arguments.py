"""Passing a tuple of many arrays to a kernel at the cost of one array.

On every call, Numba determines the type of each array in an argument and converts it. For the
text kernel that takes several times as long as classifying a short text. A packed argument is
converted once.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from .jit import compile_buffer_kernel

_BUFFER_SIZE = 8192
# A buffer's only field is named after the type that it holds. Its dtype is therefore part of the
# kernel's signature, and a kernel that was cached for another layout is never used.
_types_by_field_name: dict[str, types.Type] = {}

type _Implementation = tuple[Signature, Callable[..., ir.Value | None]]


class PackedArgument[T](NamedTuple):
    """`buffer` holds pointers into `value`, so it is valid only while this object is alive."""

    value: T
    buffer: np.ndarray


def pack_argument[T](value: T) -> PackedArgument[T]:
    """Convert a tuple of arrays and numbers to the form that `unpack_argument` reads."""
    value_type = numba.typeof(value)
    field_name = f"type_{zlib.crc32(str(value_type).encode())}"
    _types_by_field_name[field_name] = value_type
    buffer = np.zeros(1, [(field_name, "u8", _BUFFER_SIZE // 8)])
    _write_argument(value, buffer)
    return PackedArgument(value, buffer)


@compile_buffer_kernel
def _write_argument(value: tuple, buffer: np.ndarray) -> None:
    _store_value(value, buffer)


def _get_value_pointer(
    context: BaseContext, builder: ir.IRBuilder, buffer_type: types.Array, buffer: ir.Value
) -> ir.Value:
    value_type = context.get_value_type(_get_packed_type(buffer_type))
    if context.get_abi_sizeof(value_type) > _BUFFER_SIZE:
        raise TypeError(f"A packed argument must take at most {_BUFFER_SIZE} bytes.")
    data = context.make_array(buffer_type)(context, builder, buffer).data
    return builder.bitcast(data, value_type.as_pointer())


def _get_packed_type(buffer_type: types.Array) -> types.Type:
    [field_name] = buffer_type.dtype.fields
    return _types_by_field_name[field_name]


@intrinsic
def _store_value(_: Context, value: types.Type, buffer: types.Array) -> _Implementation:
    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]
    ) -> None:
        builder.store(arguments[0], _get_value_pointer(context, builder, buffer, arguments[1]))

    return types.void(value, buffer), generate_code


@intrinsic
def unpack_argument(_: Context, buffer: types.Array) -> _Implementation:
    """Return the value in a `PackedArgument.buffer`. Only a buffer kernel can call this."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.load(_get_value_pointer(context, builder, buffer, arguments[0]))

    return _get_packed_type(buffer)(buffer), generate_code
