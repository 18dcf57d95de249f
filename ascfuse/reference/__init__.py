"""What a program means: its input evaluated with NumPy, by code that shares nothing with the importer.

Floats are computed in f64, and rounded only at explicit casts and at results.
"""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascfuse.dialects import asc
from ascfuse.errors import Error
from ascfuse.reference.comparison import Comparison, compare, narrowest_cast
from ascfuse.reference.functions import evaluate_function
from ascfuse.reference.graphs import evaluate_graph
from ascfuse.reference.inputs import draw
from ascfuse.reference.scalars import numpy_type

__all__ = ["Comparison", "compare", "draw", "evaluate", "narrowest_cast"]


def evaluate(function: Operation, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The results of a `func.func` in linalg on tensors, or of an `asc.graph` at any stage."""
    with np.errstate(all="ignore"):
        if isinstance(function, asc.GraphOp):
            return evaluate_graph(function, inputs)
        if not isinstance(function, FuncOp):
            raise Error("the reference evaluates linalg and asc, but not what they are lowered to", function)
        results = zip(evaluate_function(function, inputs), function.function_type.outputs, strict=True)
        return tuple(np.array(value, numpy_type(type), order="C") for value, type in results)
