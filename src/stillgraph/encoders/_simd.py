"""Operations for Numba kernels on a row of 64 floats that stays in vector registers.

Numba keeps an array in memory, where sums over it are three times slower. LLVM splits this type
into whatever vectors the processor has.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic, models, register_model

from stillgraph.encoders.reservoirs import BLOCK_UNITS

_VECTOR, _INT = ir.VectorType(ir.FloatType(), BLOCK_UNITS), ir.IntType(32)
_CACHE_LINE = 64  # bytes

# The types of a call, and what writes its instructions.
_Lowered = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, list], ir.Value]]


class _Row(types.Type):
    pass


_ROW = _Row("row")
register_model(_Row)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> ir.Value:
    """Of row `given[1]` of the C-ordered float32 matrix `given[0]`."""
    start = context.make_array(call.args[0])(context, code, given[0]).data
    return code.gep(code.bitcast(start, _VECTOR.as_pointer()), [given[1]])


@intrinsic
def zeros(_: object) -> _Lowered:
    return _ROW(), lambda *_: _VECTOR(None)


@intrinsic
def load(_: object, matrix: types.Array, row: types.Integer) -> _Lowered:
    def write(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> ir.Value:
        return code.load(_address(context, code, call, given), align=4)

    return _ROW(matrix, types.intp), write


@intrinsic
def store(_: object, matrix: types.Array, row: types.Integer, values: _Row) -> _Lowered:
    def write(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> ir.Value:
        code.store(given[2], _address(context, code, call, given), align=4)
        return context.get_dummy_value()

    return types.void(matrix, types.intp, _ROW), write


@intrinsic
def add_scaled(_: object, total: _Row, factor: types.Float, values: _Row) -> _Lowered:
    """total + factor * values"""

    def write(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> ir.Value:
        first = code.insert_element(_VECTOR(None), given[1], _INT(0))
        repeated = code.shuffle_vector(first, first, ir.VectorType(_INT, BLOCK_UNITS)(None))
        product = code.fmul(repeated, given[2], flags=["contract"])
        return code.fadd(given[0], product, flags=["contract"])

    return _ROW(_ROW, types.float32, _ROW), write


@intrinsic
def prefetch(_: object, matrix: types.Array, row: types.Integer) -> _Lowered:
    """Start to fetch a row into the second-level cache, and do not wait for it."""

    def write(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> ir.Value:
        start = code.bitcast(_address(context, code, call, given), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        fetch = code.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for offset in range(0, 4 * BLOCK_UNITS, _CACHE_LINE):
            code.call(fetch, [code.gep(start, [_INT(offset)]), _INT(0), _INT(2), _INT(1)])
        return context.get_dummy_value()

    return types.void(matrix, types.intp), write
