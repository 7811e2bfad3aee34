"""Where credentials sit in text. Masking, the manifest's warnings and `import` all ask here.

A text is cut into pieces by the grammars that carry credentials (`connections`, `commands`, `literals`, `prose`). Each
piece has a role, from its place or its name (`names`), and is judged by that and by its shape (`shapes`): a credential
for certain, plainly harmless, or else doubtful. `scanner` runs that loop, and `definitions` starts it for a server.

The text can be long and hostile, so every pattern takes time in proportion to its length. Each module loads on first
use, since a plan with nothing to show needs none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

ADDRESS_HINT = "Remove them, and set GITHUB_TOKEN or GITLAB_TOKEN, add the host to ~/.netrc, or use an ssh address."

_MODULES = {
    "in_address": "addresses",
    "find": "definitions",
    "in_data": "definitions",
    "in_extra": "definitions",
    "in_key": "definitions",
    "in_variable": "definitions",
    "is_known_setting": "definitions",
    "literal_parts": "definitions",
    "is_secret_file": "file_names",
    "in_file": "files",
    "in_source_text": "files",
    "secret_name": "names",
    "Finding": "pieces",
    "replace": "pieces",
    "is_placeholder": "placeholders",
    "in_comment": "scanner",
    "in_prose": "scanner",
    "is_jargon": "words",
}

if TYPE_CHECKING:
    from reconciler.core.credentials.addresses import in_address as in_address
    from reconciler.core.credentials.definitions import find as find
    from reconciler.core.credentials.definitions import in_data as in_data
    from reconciler.core.credentials.definitions import in_extra as in_extra
    from reconciler.core.credentials.definitions import in_key as in_key
    from reconciler.core.credentials.definitions import in_variable as in_variable
    from reconciler.core.credentials.definitions import is_known_setting as is_known_setting
    from reconciler.core.credentials.definitions import literal_parts as literal_parts
    from reconciler.core.credentials.file_names import is_secret_file as is_secret_file
    from reconciler.core.credentials.files import in_file as in_file
    from reconciler.core.credentials.files import in_source_text as in_source_text
    from reconciler.core.credentials.names import secret_name as secret_name
    from reconciler.core.credentials.pieces import Finding as Finding
    from reconciler.core.credentials.pieces import replace as replace
    from reconciler.core.credentials.placeholders import is_placeholder as is_placeholder
    from reconciler.core.credentials.scanner import in_comment as in_comment
    from reconciler.core.credentials.scanner import in_prose as in_prose
    from reconciler.core.credentials.words import is_jargon as is_jargon
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return globals()[name]
