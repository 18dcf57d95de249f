"""The rows of measured/vendor_ops.csv."""

import csv
from dataclasses import dataclass
from pathlib import Path

from benchmarks.linalg import TensorType


@dataclass(frozen=True)
class Row:
    op: str
    family: str
    chip: str
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    cores: int
    time_us: float

    def __str__(self) -> str:
        return f"{self.op} {self.inputs[0]} on {self.chip}"


def vendor_rows() -> dict[str, Row]:
    with (Path(__file__).parent / "measured" / "vendor_ops.csv").open() as file:
        return {
            row["id"]: Row(
                row["op"],
                row["family"],
                row["chip"],
                _types(row["input_shapes"], row["input_dtypes"]),
                _types(row["output_shapes"], row["output_dtypes"]),
                int(row["cores"]),
                float(row["time_us"]),
            )
            for row in csv.DictReader(file)
        }


def _types(shapes: str, dtypes: str) -> tuple[TensorType, ...]:
    return tuple(
        TensorType(tuple(map(int, shape.split("x"))), dtype.replace("bool", "i1"))
        for shape, dtype in zip(shapes.split(";"), dtypes.split(";"), strict=True)
    )
