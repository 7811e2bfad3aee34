"""use: make a manifest the one that commands find, by a link at the personal path."""

from dataclasses import dataclass

from reconciler.core.claims import Claims
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import Link
from reconciler.desired.skills.content import links_available
from reconciler.disk import look
from reconciler.engine.planner import Planner
from reconciler.engine.stores.folder import Probe
from reconciler.engine.writes import FolderWrite
from reconciler.manifest.model import MANIFEST
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace, personal_path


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
        if reading.disk.real(personal) != reading.path:
            planner.own_folders.append(self._link(reading, personal))
        return Proposal(self, reading.workspace, planner.finish()).saying(notes=_what_to_know(reading, personal))

    def _link(self, reading: Reading, personal: str) -> FolderWrite:
        if not links_available(reading.machine):
            hint = "Apply it once by its path, and commands find it from then on, or set SKILLMCP_MANIFEST."
            raise Failure(Code.UNSUPPORTED, "this account may not make symbolic links", personal, hint=hint)
        if look.isdir(personal):
            raise Failure(Code.ALREADY_EXISTS, "a folder is in the way", personal, hint="Move it away.")
        is_a_manifest = look.lexists(personal) and not look.islink(personal)
        if is_a_manifest and not self.replace:
            hint = "Move it away"
            raise Failure(
                Code.ALREADY_EXISTS,
                "a manifest is there already",
                personal,
                hint=hint,
                remedies=[Fix.REPLACE_MANIFEST.of()],
            )
        probe, label = Probe(), Label("", GLOBAL, Kind.SOURCE, MANIFEST)
        found = probe.state(reading.disk, personal)
        return FolderWrite(personal, label, Link(reading.path), found, probe, precious=is_a_manifest, own=True)


def is_link_to_manifest(label: Label) -> bool:
    """Whether a step of the journal is about the link that `use` makes."""
    return not label.agent and label.name == MANIFEST


def _what_to_know(reading: Reading, personal: str) -> list[Problem]:
    machine, earlier = reading.machine, reading.disk.real(personal)
    notes = []
    named = machine.env.get("SKILLMCP_MANIFEST")
    if named and reading.workspace.naming(named).manifest != reading.path:
        notes.append(Problem(Code.OVERRIDDEN, "SKILLMCP_MANIFEST names another manifest, and wins", hint="Unset it."))
    if earlier not in (reading.path, personal) and earlier in reading.ledger.manifests:
        message = f"what {machine.short(earlier)} has applied stays in the agents' files, and this manifest does not manage it"
        notes.append(Problem(Code.OTHER_MANIFEST, message, remedies=(Fix.DESTROY_OTHER.of(machine.short(earlier)),)))
    return notes
