"""PyYAML, imported without compiling the patterns of its Python parser. That is half of its import, and we use libyaml."""

import re
import sys
from functools import cached_property
from typing import Any

_compile = re.compile


class _LazyPattern:
    """Stands for a pattern, and compiles it when it is first used."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._arguments, self._options = arguments, options

    @cached_property
    def _compiled(self) -> object:
        return _compile(*self._arguments, **self._options)

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._compiled, name)


def _compile_unless_pyyamls(*arguments: Any, **options: Any) -> object:
    """Another thread, or a module that PyYAML imports, may be compiling too."""
    is_pyyamls = sys._getframe(1).f_globals.get("__package__") == "yaml"
    return (_LazyPattern if is_pyyamls else _compile)(*arguments, **options)


vars(re)["compile"] = _compile_unless_pyyamls
try:
    import yaml as yaml
finally:
    vars(re)["compile"] = _compile
