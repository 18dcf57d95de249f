"""The `asc` dialect: AutoFuse's AscGraph, from the imported graph to the tiled kernels."""

from xdsl.ir import Dialect

from ascfuse.dialects.asc.attributes import (
    ATTRIBUTES,
    BITS,
    FLOATS,
    AxesAttr,
    BufferType,
    NumberAttr,
    Queue,
    QueueAttr,
    SizeAttr,
    SizesAttr,
    TensorType,
    axes_of,
    buffer_type,
    dtype_of,
    element_bytes,
    shape_of,
    tensor_type,
)
from ascfuse.dialects.asc.cube import CUBE_OPS, CubeOp
from ascfuse.dialects.asc.elementwise import ELEMENTWISE, ConvertOp, ElementwiseOp, elementwise
from ascfuse.dialects.asc.structure import AxisOp, CheckOp, DataOp, GraphOp, KernelOp, TemplateOp, WorkspaceOp
from ascfuse.dialects.asc.tensor_ops import (
    BroadcastOp,
    ConcatOp,
    ConstantOp,
    GatherOp,
    IndexOp,
    LoadOp,
    ReduceOp,
    SizeOp,
    SplitOp,
    StoreOp,
    TransposeOp,
    ValueOp,
    ViewOp,
)
from ascfuse.dialects.asc.tiling import ChoiceOp, LetOp

ASC = Dialect(
    "asc",
    [
        *(GraphOp, KernelOp, TemplateOp, AxisOp, CheckOp, WorkspaceOp, DataOp, LetOp, ChoiceOp),
        *(LoadOp, StoreOp, GatherOp, ConstantOp, SizeOp, IndexOp),
        *(BroadcastOp, TransposeOp, ReduceOp, ConcatOp, SplitOp),
        *ELEMENTWISE.values(),
        *CUBE_OPS,
    ],
    ATTRIBUTES,
)
