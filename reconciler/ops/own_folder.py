"""The folder source beside the manifest, into which `new`, `edit` and `import` put skills."""

import os
from collections.abc import Iterable

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import SKILL_FILE, Files
from reconciler.disk import look
from reconciler.engine.writes import FolderWrite, own_folder_write
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Layer
from reconciler.manifest.values import agents_of, left_out, switch_value
from reconciler.ops.membership import replace_member
from reconciler.ops.reading import Reading
from reconciler.sources.kinds.folder import is_folder_address

_USUAL = "./skills"


class OwnFolder:
    """`./skills`, unless the manifest has only some other folder of skills beside it."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._manifest = reading, reading.manifest
        beside = [source.address for source in self._manifest.sources.values() if self._is_beside(source.address)]
        self.address = min(beside, key=lambda address: self._real(address) != self._real(_USUAL), default=_USUAL)
        self.path = self._real(self.address)

    def _real(self, address: str) -> str:
        return self._reading.disk.real(self._reading.machine.path(address, self._manifest.folder))

    def _is_beside(self, address: str) -> bool:
        if not is_folder_address(address) or address.startswith("~"):
            return False
        path = self._reading.machine.path(address, self._manifest.folder)
        return within(path, self._manifest.folder) and not look.exists(os.path.join(path, SKILL_FILE))

    def new_skill(self, name: str, files: Files) -> FolderWrite:
        """The write that creates a skill here."""
        path = os.path.join(self.path, name)
        write = None if look.lexists(path) else own_folder_write(self._reading.disk, path, name, files)
        if not write:
            raise Failure(Code.ALREADY_EXISTS, "this skill exists already", path, remedies=[Fix.EDIT.of(name)])
        self.require_unplaced(path)
        return write

    def require_unplaced(self, path: str) -> None:
        """An agent's root may be a link to this folder, and what is installed there is no skill of the user's."""
        if record := self._reading.inputs.ownership.placed.get(path):
            message = f"{record.label} is installed at this very path, by {record.owner}"
            raise Failure(
                Code.CLASH, message, path, hint="Have that manifest forget it, and it becomes a skill of your own."
            )

    def take_over(self, draft: Draft, name: str, rivals: Iterable[str]) -> bool:
        """Give this folder's skill all that the manifest says of those sources' skills. Returns whether it said anything."""
        source = draft.source(self.address, "mine")
        others = sorted(set(rivals) - {source})
        replaced = [
            _replace(draft, layer, name, self._manifest.key_of(rival, name), self._manifest.key_of(source, name))
            for layer in self._manifest.layers
            for rival in others
        ]
        return any(replaced)

    def select(self, draft: Draft, layer: LayerId, name: str, value: object) -> None:
        """Make the manifest take this folder's skill in this layer, with this value."""
        source = draft.source(self.address, "mine")
        key = self._manifest.key_of(source, name)
        covered = {one.id for one in self._manifest.layers if _installs(one, source, name)}
        if layer in covered and value == switch_value(True):
            return
        draft.set(layer, Kind.SKILL, key, value)
        if GLOBAL in covered and layer not in covered:
            draft.set_if_absent(GLOBAL, Kind.SKILL, key, switch_value(False))

    def installs(self, layer: LayerId, name: str) -> bool:
        """Whether this layer of the saved manifest would take a skill of this name from here."""
        sources = (source.name for source in self._manifest.sources.values() if source.address == self.address)
        return any(_installs(self._manifest.layer(layer), source, name) for source in sources)


def _installs(layer: Layer, source: str, name: str) -> bool:
    strongest = next((rule for rule in layer.skills.matching(name, source) if rule.source), None)
    return bool(strongest and strongest.on is not False and not strongest.leaves_out)


def _replace(draft: Draft, layer: Layer, name: str, theirs: str, key: str) -> bool:
    """Give `key` whatever this layer says of the rival's skill. Returns whether it says anything."""
    values = draft.section(layer.id, Kind.SKILL)
    is_member = replace_member(draft, layer, theirs, key)
    rules = layer.skills.written.matching(name, theirs.rpartition("/")[0])
    if values.get(theirs) == left_out() or not any(rule.source for rule in rules):
        return is_member
    # A switch for some agents must go on beating the new rule, and cannot stand in for it.
    is_for_some = agents_of(values.get(name)) is not None
    stays_ahead = is_for_some and (theirs not in values or list(values).index(theirs) < list(values).index(name))
    rules = [rule for rule in rules if not (is_for_some and rule.key == name)]
    if theirs in values:
        draft.move(Kind.SKILL, (layer.id, theirs), (layer.id, key))
    if rules[0].key != theirs:  # the new rule comes last, so it must say what the strongest one says
        draft.set(layer.id, Kind.SKILL, key, values[rules[0].key])
    moved = draft.section(layer.id, Kind.SKILL).get(key)
    if isinstance(moved, dict) and moved.get("as") == key.rpartition("/")[2]:  # the fork bears that name itself
        options = Inline({option: value for option, value in moved.items() if option != "as"})
        draft.set(layer.id, Kind.SKILL, key, options if options or layer.skills.has_groups else switch_value(True))
    if any(rule.source and is_glob(rule.name) for rule in rules):
        draft.set(layer.id, Kind.SKILL, theirs, left_out())
    if stays_ahead:
        draft.move_last(layer.id, Kind.SKILL, name)
    return True
