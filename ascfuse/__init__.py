"""A fusion compiler for Huawei Ascend NPUs. Start at `compile`."""

from typing import TYPE_CHECKING

from ascfuse.errors import Error

if TYPE_CHECKING:
    from ascfuse.api import Program, compile

__version__ = "0.1.0"
__all__ = ["Error", "Program", "compile"]


def __getattr__(name: str) -> object:
    """Loads the compiler at its first use, so that importing one part of the package does not load them all."""
    if name not in __all__:
        raise AttributeError(f"module 'ascfuse' has no attribute '{name}'")
    from ascfuse import api

    return getattr(api, name)
