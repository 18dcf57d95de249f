"""The least that a kernel must move and multiply, whatever its schedule: what its roofline is drawn from."""

from typing import NamedTuple

from xdsl.ir import SSAValue

from ascfuse.analysis.graph import axis_sizes
from ascfuse.dialects import asc
from ascfuse.sizes import Size, product, total


class Work(NamedTuple):
    buffers: tuple[tuple[Size, Size], ...]
    """For each buffer that the kernel touches, the bytes of its views and its own. The lesser must move."""
    flops: Size
    """On the cube."""
    cube_type: str


def work_of(kernel: asc.KernelOp) -> Work:
    template = kernel.templates[0]
    sizes = axis_sizes(template)
    viewed: dict[SSAValue, list[Size]] = {}
    flops, cube_type = 0, "f16"
    for op in template.body.block.ops:
        if isinstance(op, asc.ViewOp):
            viewed.setdefault(op.memory, []).append(product(sizes[axis] for axis in asc.axes_of(op.tensor)))
        elif isinstance(op, asc.CubeOp):
            flops += 2 * product(sizes[axis] for axis in asc.axes_of(op.result) + op.summed[1])
            cube_type = asc.dtype_of(op.operands[0])
    buffers = []
    for buffer, views in viewed.items():
        width = asc.element_bytes(asc.dtype_of(buffer))
        buffers.append((total(views) * width, product(asc.shape_of(buffer)) * width))
    return Work(tuple(buffers), flops, cube_type)
