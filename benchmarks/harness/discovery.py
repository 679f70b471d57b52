"""Discovery of the modules in `benchmarks.experiments`."""

import importlib
import pkgutil
from types import ModuleType

from benchmarks import experiments


def list_experiments() -> list[str]:
    """Return the experiment names in alphabetical order, without importing the modules."""
    return sorted(module.name for module in pkgutil.iter_modules(experiments.__path__))


def import_experiment(name: str) -> ModuleType:
    return importlib.import_module(f"{experiments.__name__}.{name}")
