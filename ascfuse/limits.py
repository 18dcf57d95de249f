"""The largest input that ascfuse takes. Each limit is far above real models, and is checked while parsing."""

FILE_BYTES = 1 << 30
"""Of MLIR text, weights included."""

CONSTANT_BYTES = 1 << 30
"""Of one constant, once a splat is expanded."""

OPS = 200_000
"""In one module, those in scalar bodies included."""

RANK = 16
"""Of a tensor or memref."""

NESTING = 48
"""Of regions, attributes, types and locations inside one another."""

EXPRESSION_TOKENS = 512
"""In one affine map."""

NUMBER_DIGITS = 400
"""In one literal."""

INTEGER_BITS = 1024
"""Of an integer type. Kernels take at most 64."""

AXES = 64
"""Of one tensor or buffer in `asc` IR, where reshapes have split the dimensions."""

SIZE_TERMS = 1024
"""Of one size in `asc` IR, or of the product of a shape, once it is multiplied out."""

SIZE_FACTORS = 64
"""Of one such term."""

SIZE_NESTING = 64
"""Of brackets in a size, and of axes that are split or merged from one another."""
