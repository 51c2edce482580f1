"""Every method, one to a file. Importing a file registers its method; files named `_*` hold what a family shares."""

from importlib import import_module
from pkgutil import iter_modules

from tcomplete.errors import UsageError, unknown
from tcomplete.solver.method import REGISTRY, Method


def catalogue(task: str) -> dict[str, type[Method]]:
    """The methods of a task by name, `auto` first."""
    for module in iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}")
    return dict(sorted(REGISTRY[task].items(), key=lambda item: (item[0] != "auto", item[0])))


def find(task: str, name: str) -> type[Method]:
    methods = catalogue(task)
    if name.lower() in methods:
        return methods[name.lower()]
    for other in REGISTRY:
        if name.lower() in REGISTRY[other]:
            raise UsageError(f"{name} is a method of {other}, not of {task}; choose from {', '.join(methods)}")
    raise unknown(f"{task} method", name, methods)
