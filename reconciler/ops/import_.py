"""import: fill the manifest from what is on the machine. No agent's file changes."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, TypeVar

from reconciler.core.changes import Report
from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Code, Failure, Fix, Problem, located, raise_all
from reconciler.disk.reading import MAX_FILE_BYTES, read_text
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.formats.text import decode
from reconciler.ops.editing import EditRequest
from reconciler.ops.importing.candidates import Candidate, in_agent, in_text
from reconciler.ops.importing.servers import ServerImport
from reconciler.ops.importing.skill import SkillCopy, SkillImport, copies_of
from reconciler.ops.importing.skill_scan import SkillScan
from reconciler.ops.names import Names, both_kinds
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.taken_secrets import SecretsTakenOut, saving
from reconciler.ops.workspace import AGENT_NAMES
from reconciler.sources.opening import Uncached

_Found = TypeVar("_Found")


def pasted_text(stream: BinaryIO) -> str:
    """What is in a stream, for `Import.text`."""
    with located("stdin"):
        return decode(stream.read(MAX_FILE_BYTES))


@dataclass(frozen=True)
class Import(EditRequest):
    """Take in everything, or `what`: an agent, a file, or the name of one server or skill."""

    what: str | None = None
    text: str | None = None
    """Pasted servers, instead of `what`."""
    kind: Kind | None = None
    save_secrets: bool = False
    """Put the values that are taken out into the default agent's `.env`, and not into the private store."""
    literal: tuple[str, ...] = ()
    """What only looks like a secret: `SERVER:FIELD` for a doubtful value, and `SKILL:FILE` for a file."""

    @property
    def command(self) -> str:
        return " ".join(filter(None, ["import", self.what or (self.text and "-")]))

    def propose(self, reading: Reading) -> Proposal:
        run, what = _Importing(self, reading), self.what
        if self.text is not None:
            run.take_text(self.text, "stdin")
        elif what is None or (what in AGENT_NAMES and not self.kind):
            run.take_agents([what] if what else AGENT_NAMES)
        elif not self.kind and run.means_a_file(what):
            run.take_file(reading.machine.path(what))
        else:
            run.take_name(what)
        return run.proposal()


class _Importing:
    """Gathers edits from agents, a file or a name, and then plans them."""

    def __init__(self, request: Import, reading: Reading) -> None:
        self.request, self.reading, self.manifest = request, reading, reading.manifest
        self.layer, self.folder = reading.chosen_layer(request.layer), reading.folder(request.layer.project)
        self.edit = ManifestEdit(reading.draft(may_start_personal=True))
        self.secrets = SecretsTakenOut(reading.agents, cautious=True, literal=request.literal)
        self.servers = ServerImport(reading, self.secrets)
        self.warnings: list[Problem] = []
        self.notes: list[Problem] = []

    def take_agents(self, names: Sequence[str]) -> None:
        """With all of them, other tools' records too."""
        found = self._in_readable_agents(names) if len(names) > 1 else in_agent(self.reading, names[0], self.folder)
        servers = [one for one in found if not one.managed]
        if not self.layer and self.manifest.default_layer != GLOBAL:
            message = "this is a project's manifest, so your own servers and skills are left out"
            remedies = (Fix.CHOOSE_MANIFEST.of("FILE"), Fix.IMPORT_INTO_PROJECT.of())
            self.warnings.append(Problem(Code.LEFT_OUT, message, remedies=remedies))
            self._take_servers(one for one in servers if one.layer == self.manifest.default_layer)
            return
        self._take_servers(servers)
        if not (self.layer and self.layer.profile):  # a profile holds only servers
            scan = SkillScan(self.reading, self.edit.draft, self.layer or GLOBAL)
            scan.take(names, with_shared_tools=len(names) > 1)
            self.warnings += scan.notes

    def means_a_file(self, word: str) -> bool:
        """A server's name can have a dot or a slash too."""
        if os.path.isfile(self.reading.machine.path(word)):
            return True
        looks_like_a_path = "." in word or os.sep in word
        return looks_like_a_path and all(one.name != word for one in self._in_readable_agents(AGENT_NAMES))

    def take_file(self, path: str) -> None:
        text = read_text(path)
        if text is None:
            hint = f"Give a file, -, a name, or one of {', '.join(AGENT_NAMES)}."
            raise Failure(Code.NOT_FOUND, "no such file", path, hint=hint)
        self.take_text(text, path)

    def take_text(self, text: str, where: str) -> None:
        found = in_text(self.reading, text, where)
        if not found:
            self.warnings.append(Problem(Code.NO_EFFECT, "it defines no servers", where))
        self._take_servers(found)

    def take_name(self, name: str) -> None:
        kind, agents = self.request.kind, list(dict.fromkeys([*self.manifest.agents, *AGENT_NAMES]))
        servers = [] if kind is Kind.SKILL else [one for one in self._in_readable_agents(agents) if one.name == name]
        copies = (
            [] if kind is Kind.SERVER else list(self._from_readable(agents, partial(copies_of, self.reading, name)))
        )
        if servers and copies:
            raise both_kinds(name)
        if servers:
            self.servers.take_named(
                [one for one in servers if one.layer == self.layer] or list(map(self._placed, servers))
            )
            raise_all(self.servers.left_out)
            self.servers.write(self.edit.draft)
        elif copies:
            self._take_skill([copy for copy in copies if copy.layer == self.layer] or copies)
        else:
            raise_all(self.warnings)  # it may be in a file that cannot be read
            raise Names(self.reading).unknown(name, kind)

    def _in_readable_agents(self, names: Iterable[str]) -> Iterator[Candidate]:
        return self._from_readable(names, partial(in_agent, self.reading))

    def _from_readable(self, names: Iterable[str], find: Callable[[str, str], Iterable[_Found]]) -> Iterator[_Found]:
        """What `find(agent, folder)` gives for each of these agents. One broken file does not stop the others."""
        for name in names:
            try:
                yield from find(name, self.folder)
            except Failure as failure:
                self.warnings += [problem.prefixed(f"left out all of {name}") for problem in failure.problems]

    def _placed(self, found: Candidate) -> Candidate:
        """In the layer and project that the request chose."""
        project = self.folder if self.request.layer.project else None
        return found._replace(layer=self.layer or found.layer, project=found.project or project)

    def _take_servers(self, servers: Iterable[Candidate]) -> None:
        for found in map(self._placed, servers):
            has_literal = any(key.startswith(f"{found.name}:") for key in self.request.literal)
            may_replace = self.request.may_replace(found.layer, Kind.SERVER, found.name)
            self.servers.take(found, replace=has_literal or may_replace)
        self.servers.write(self.edit.draft)

    def _take_skill(self, copies: Sequence[SkillCopy]) -> None:
        if self.layer and self.layer.profile:
            raise skill_in_profile()
        skill = SkillImport(self.reading, copies, self.request.literal)
        overwrite = self.request.may_replace(skill.copy.layer, Kind.SKILL, skill.name)
        self.edit = skill.added_to(self.edit, self.layer or skill.copy.layer, overwrite=overwrite)
        self.notes += skill.notes

    def proposal(self) -> Proposal:
        secrets_file = str(self.secrets.keeper.variables.secrets_file)
        writes, saved = (
            saving(self.reading, secrets_file, self.secrets.to_save) if self.request.save_secrets else ([], [])
        )
        edit = self.edit._replace(files=writes, imported=[*self.edit.imported, *self.servers.slots])
        if not self.request.save_secrets:
            edit = self.secrets.store_in(edit)
        plan = plan_save(self.reading, edit, Uncached.SKIP)
        # The next plan will say the rest. Here only what bears on the import is of use.
        report = Report(
            changes=plan.report.changes,
            warnings=[*self.servers.left_out, *dict.fromkeys(self.warnings)],
            notes=[*self.notes, *self.servers.notes, *self.servers.next_steps(plan.manifest, saved)],
        )
        return Proposal(
            self.request,
            self.reading.workspace,
            plan._replace(report=report),
            saved_variables=[(name, os.path.realpath(secrets_file)) for name in saved],
            doubts=self.secrets.doubts,
        )
