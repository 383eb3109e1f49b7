"""Vectors of `LANES` numbers for kernels, since numba does not vectorise loops this short.

They take arithmetic and comparisons with vectors of their own type, and integers are signed.
LLVM fits the code to any processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.datamodel.models import PrimitiveModel

LANES = 16
# For integers, and for floats.
_ARITHMETIC: dict[Any, Any] = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.rshift: ("ashr", None),
}
_COMPARISONS = {operator.le: "<=", operator.gt: ">"}

intrinsic: Any = extending.intrinsic


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@extending.register_model(_Vector)
class _VectorModel(PrimitiveModel):
    def __init__(self, models: Any, kind: _Vector) -> None:
        super().__init__(models, kind, _of(models.lookup(kind.dtype).get_value_type()))


def _of(element: Any) -> Any:
    return ir.VectorType(element, LANES)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    vector = context.get_value_type(_Vector(signature.args[0].dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """One row of a C-ordered array with `LANES` columns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return _Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, _Vector(array.dtype)), generate


@intrinsic
def repeat(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = _of(args[0].type)(None)
        single = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(single, blank, _of(ir.IntType(32))(None))

    return _Vector(number)(number), generate


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return chosen(condition, chosen, chosen), generate


@intrinsic
def low_half(typing: Any, vector: Any) -> Any:
    """The low 32 bits of 64-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(args[0], _of(ir.IntType(32)))

    return _Vector(types.int32)(vector), generate


@intrinsic
def to_float32(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], _of(ir.FloatType()))

    return _Vector(types.float32)(vector), generate


def _define(operation: Any) -> None:
    @extending.type_callable(operation)
    def infer(context: Any) -> Any:
        def result(first: Any, second: Any) -> Any:
            if isinstance(first, _Vector) and first == second:
                return _Vector(types.boolean) if operation in _COMPARISONS else first
            return None

        return result

    @extending.lower_builtin(operation, _Vector, _Vector)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = isinstance(signature.args[0].dtype, types.Float)
        if operation in _COMPARISONS:
            compare = builder.fcmp_ordered if floats else builder.icmp_signed
            return compare(_COMPARISONS[operation], *args)
        return getattr(builder, _ARITHMETIC[operation][floats])(*args)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define(_operation)
