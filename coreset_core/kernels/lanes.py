"""Eight float64 values that stay in vector registers.

LLVM vectorises a loop only through memory, which makes a nearest-centre search three times slower.
With this type a kernel keeps its accumulators in registers, on whatever the CPU offers.
"""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from coreset_core.arrays import Floats

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)

if TYPE_CHECKING:

    class Lanes:
        def __add__(self, other: "Lanes") -> "Lanes": ...
        def __sub__(self, other: "Lanes") -> "Lanes": ...
        def __mul__(self, other: "Lanes") -> "Lanes": ...

    def splat(value: float) -> Lanes: ...
    def load(array: Floats, offset: int) -> Lanes: ...
    def store(array: Floats, offset: int, lanes: Lanes) -> None: ...
    def where_less(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes: ...
    def total(lanes: Lanes) -> float: ...

else:

    class _LanesType(types.Type):
        pass

    _LANES = _LanesType("lanes")

    @register_model(_LanesType)
    class _LanesModel(models.PrimitiveModel):
        def __init__(self, manager: Any, kind: Any) -> None:
            super().__init__(manager, kind, _VECTOR)

    def _define(symbol: Callable[..., Any], instruction: str) -> None:
        type_callable(symbol)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
        lower_builtin(symbol, _LANES, _LANES)(
            lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=["contract"])
        )

    _define(operator.add, "fadd")
    _define(operator.sub, "fsub")
    _define(operator.mul, "fmul")

    def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())

    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        """The value in every lane."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        return _LANES(types.float64), emit

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        """Eight neighbours of a C array, from a flat offset."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args), align=8)

        return _LANES(array, types.intp), emit

    @intrinsic
    def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            builder.store(args[2], _address(context, builder, signature, args), align=8)
            return context.get_dummy_value()

        return types.none(array, types.intp, _LANES), emit

    @intrinsic
    def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

        return _LANES(_LANES, _LANES, _LANES, _LANES), emit

    @intrinsic
    def total(_: Any, lanes: Any) -> Any:
        """The sum of the lanes."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            terms = [builder.extract_element(args[0], ir.IntType(32)(i)) for i in range(WIDTH)]
            while len(terms) > 1:
                half = len(terms) // 2
                terms = [builder.fadd(a, b) for a, b in zip(terms, terms[half:], strict=False)]
            return terms[0]

        return types.float64(_LANES), emit
