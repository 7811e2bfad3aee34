"""What `add TARGET` means: a server by its command or address, a server of the registry, or skills."""

from collections.abc import Sequence

from reconciler.ops.add import AddFromRegistry, AddServer, is_registry_name
from reconciler.ops.add_skills import AddSkills, are_more_skills


def request_to_add(
    target: str, words: Sequence[str] = (), url: str | None = None, alias: str | None = None
) -> AddServer | AddFromRegistry | AddSkills:
    """The caller sets its layer and further options, with `dataclasses.replace`."""
    if url or not are_more_skills(target, words):
        return AddServer(target, tuple(words), url)
    if is_registry_name(target) and not words:
        return AddFromRegistry(target, alias)
    return AddSkills(target, alias, tuple(words))
