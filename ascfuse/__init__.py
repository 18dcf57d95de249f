"""A fusion compiler for Huawei Ascend NPUs."""

from ascfuse.errors import Error

__version__ = "0.1.0"
__all__ = ["Error"]
