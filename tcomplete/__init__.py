"""Restore photos, hyperspectral cubes and videos by low-rank tensor completion and tensor robust PCA."""

from importlib import import_module
from typing import TYPE_CHECKING

from tcomplete.errors import InputError, TcompleteError, UsageError

if TYPE_CHECKING:
    from tcomplete.api import Result, denoise, restore

__all__ = ["InputError", "Result", "TcompleteError", "UsageError", "denoise", "restore"]

# Loaded on first use, so that `tcomplete --help` starts without NumPy.
_HOMES = {"Result": "api", "denoise": "api", "restore": "api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tcomplete' has no attribute {name!r}")
    return getattr(import_module(f"tcomplete.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
