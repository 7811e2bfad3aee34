"""use: make a manifest the one that commands find, by a link at the personal path or a pointer beside it."""

from collections.abc import Iterator
from dataclasses import dataclass

from reconciler.core.claims import Claims
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import Link
from reconciler.desired.skills.content import links_available
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.engine.planner import Planner
from reconciler.engine.stores.folder import Probe
from reconciler.engine.writes import FileWrite, FolderWrite, own_file_write
from reconciler.manifest.model import MANIFEST
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace, personal_path, pointer_path, readable_default


@dataclass(frozen=True)
class Use(Request):
    """`path` is a manifest, or its folder. With `replace`, a manifest at the personal path gives way, with a backup."""

    path: str
    replace: bool = False

    command = "use"
    is_about_found_manifest = False

    def redirected(self, workspace: Workspace) -> Workspace:
        return workspace.naming(self.path or ".")

    def propose(self, reading: Reading) -> Proposal:
        reading.require_manifest()
        planner = Planner(reading, reading.manifest, Claims())
        personal = reading.disk.real_parent(personal_path(reading.machine))
        if readable_default(reading.machine) != reading.path:
            self._require_room(personal)
            if links_available(reading.machine):
                planner.own_folders.append(_link(reading, personal))
            else:
                planner.own_files += _pointer(reading, personal)
        return Proposal(self, reading.workspace, planner.finish()).saying(notes=_what_to_know(reading, personal))

    def _require_room(self, personal: str) -> None:
        if look.isdir(personal):
            raise Failure(Code.ALREADY_EXISTS, "a folder is in the way", personal, hint="Move it away.")
        if _is_a_manifest(personal) and not self.replace:
            message, remedies = "a manifest is there already", [Fix.REPLACE_MANIFEST.of()]
            raise Failure(Code.ALREADY_EXISTS, message, personal, hint="Move it away", remedies=remedies)


def _is_a_manifest(personal: str) -> bool:
    return look.lexists(personal) and not look.islink(personal)


def _link(reading: Reading, personal: str) -> FolderWrite:
    probe, label = Probe(), Label("", GLOBAL, Kind.SOURCE, MANIFEST)
    found = probe.state(reading.disk, personal)
    return FolderWrite(personal, label, Link(reading.path), found, probe, precious=_is_a_manifest(personal), own=True)


def _pointer(reading: Reading, personal: str) -> Iterator[FileWrite]:
    """A manifest at the personal path would win over the pointer, so it goes."""
    if look.islink(personal):
        message = "this account may not make symbolic links, so it could not put this one back"
        raise Failure(Code.UNSUPPORTED, message, personal, hint="Remove the link, and run the command again.")
    path, text = pointer_path(reading.machine), f"{reading.machine.short(reading.path)}\n"
    if read(path) != text.encode():
        yield own_file_write(path, read(path), text.encode())._replace(precious=False)
    if look.lexists(personal):
        yield own_file_write(personal, read(personal), None)._replace(precious=True)


def is_link_to_manifest(label: Label) -> bool:
    """Whether a step of the journal is about the link that `use` makes."""
    return not label.agent and label.name == MANIFEST


def _what_to_know(reading: Reading, personal: str) -> list[Problem]:
    machine, earlier = reading.machine, readable_default(reading.machine)
    notes = []
    named = machine.env.get("SKILLMCP_MANIFEST")
    if named and reading.workspace.naming(named).manifest != reading.path:
        notes.append(Problem(Code.OVERRIDDEN, "SKILLMCP_MANIFEST names another manifest, and wins", hint="Unset it."))
    if earlier and earlier not in (reading.path, personal) and earlier in reading.ledger.manifests:
        message = f"what {machine.short(earlier)} has applied stays in the agents' files, and this manifest does not manage it"
        notes.append(Problem(Code.OTHER_MANIFEST, message, remedies=(Fix.DESTROY_OTHER.of(machine.short(earlier)),)))
    return notes
