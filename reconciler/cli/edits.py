"""Edits of the manifest that several commands make."""

import os
from collections.abc import Callable

from reconciler.cli.names import SECTIONS, Names
from reconciler.cli.workspace import Workspace
from reconciler.core.layers import GLOBAL
from reconciler.manifest.edit import Draft, left_out
from reconciler.manifest.load import BUILTIN
from reconciler.sources.gather import kind_of, refuse_credentials
from reconciler.sources.git.address import split_skill
from reconciler.sources.kinds import folder


def skill_source(workspace: Workspace, target: str) -> tuple[str, str, str | None]:
    """The address, a name for it, and the skill, from `SOURCE[@SKILL]` or a known source's `SOURCE/SKILL`."""
    refuse_credentials(target)
    sources = {BUILTIN: BUILTIN} | {name: source.address for name, source in workspace.manifest.sources.items()}
    location, skill = (target, None) if os.path.isdir(target) else split_skill(target)
    known, _, rest = location.partition("/")
    is_repository = any(address.partition("#")[0] == location for address in sources.values())
    # `owner/repo@skill` is a repository even where a source is named after the owner.
    if known in sources and "/" not in rest and not (rest and (skill or is_repository or "#" in rest)):
        return sources[known], known, skill or rest or None
    address, proposed = kind_of(location).declared(location, workspace.manifest, workspace.machine)
    return address, next((name for name, other in sources.items() if other == address), proposed), skill


def skill_edit(address: str, name: str, skill: str | None, layer: str) -> tuple[Callable[[Draft], None], list[str]]:
    def edit(draft: Draft) -> None:
        source = BUILTIN if address == BUILTIN else draft.source(address, name)
        key = f"{source}/{skill or '*'}"
        entry = draft.section(layer, "skills").get(key)
        if not isinstance(entry, dict) or entry == left_out():
            draft.switch(layer, "skills", key, True)

    return edit, [f"{name}/{skill or '*'}"]


def removal(names: Names, name: str, kind: str, layer: str | None) -> Callable[[Draft], None] | None:
    """The edit that takes a name out of the manifest, or None if the manifest does not speak of it."""
    entries = [rule for rule in names.entries(name, kind) if layer in (None, rule.layer)]
    globbed = names.globbed(name, layer) if kind == "skill" else {}

    def edit(draft: Draft) -> None:
        for where, key in globbed:
            draft.set(where, "skills", key, left_out())
        for rule in entries:
            if (rule.layer, rule.key) not in globbed:
                draft.remove(rule.layer, SECTIONS[kind], rule.key)
        keys = [key for one in names.manifest.layers for key in draft.section(one.name, "skills")]
        unused = {rule.source for rule in entries} - {key.rpartition("/")[0] for key in keys}
        for source in names.manifest.sources.values():
            declared = source.name in draft.section(GLOBAL, "sources")
            if source.name in unused and declared and not folder.accepts(source.address):
                draft.remove(GLOBAL, "sources", source.name)

    return edit if entries or globbed else None
