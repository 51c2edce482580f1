"""Every method, in a file of its name. Importing the file registers it. Files named `_*` hold what a family shares."""

from importlib import import_module
from pkgutil import iter_modules

from tcomplete.errors import UsageError, unknown
from tcomplete.solver.method import REGISTRY, Method

_FILES = [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]


def catalogue(task: str) -> dict[str, type[Method]]:
    """The methods of a task by name, `auto` first."""
    for file in _FILES:
        import_module(f"{__name__}.{file}")
    return dict(sorted(REGISTRY[task].items(), key=lambda item: (item[0] != "auto", item[0])))


def find(task: str, name: str) -> type[Method]:
    """One method, without the cost of importing the others."""
    key = name.lower()
    if (file := f"auto_{task}" if key == "auto" else key.replace("-", "_")) in _FILES:
        import_module(f"{__name__}.{file}")
    if key in REGISTRY[task] or key in catalogue(task):
        return REGISTRY[task][key]
    names = catalogue(task)
    for other in REGISTRY:
        if key in REGISTRY[other]:
            raise UsageError(f"{name} is a method of {other}, not of {task}; choose from {', '.join(names)}")
    raise unknown(f"{task} method", name, names)
