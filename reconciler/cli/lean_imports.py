"""Less of the MCP SDK, which takes most of a second to import. It changes the whole process, so only its start may ask."""

import sys
from importlib.util import find_spec, module_from_spec


def import_less() -> None:
    """Call it before anything imports the SDK."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # we validate a few of the protocol's hundreds of types
    for package in ("mcp", "mcp.client"):
        _put_off(package)


def _put_off(name: str) -> None:
    """Let a package's modules load without its `__init__`, which imports the SDK's whole server half.

    It still runs if anything asks for one of the package's own names, so another SDK release can only be slower.
    """
    spec = find_spec(name)
    if name in sys.modules or not spec or not spec.loader:
        return
    package, loader = module_from_spec(spec), spec.loader

    def load_after_all(attribute: str) -> object:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_after_all
    sys.modules[name] = package
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
