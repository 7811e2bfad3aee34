"""import: fill the manifest from what is on the machine. No agent's file changes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from reconciler.core.changes import Report
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, LayerId
from reconciler.core.problems import Code, Failure, Fix, Problem, located, raise_all
from reconciler.core.skills import OFF
from reconciler.disk.reading import MAX_FILE_BYTES
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.formats.text import decode
from reconciler.manifest.model import Manifest
from reconciler.manifest.paths import project_layer
from reconciler.ops.editing import EditRequest
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.drafted import Drafted, keep_from_refusers
from reconciler.ops.importing.origins import SkillsCli
from reconciler.ops.importing.plugin_records import PluginRecords
from reconciler.ops.importing.project_switches import take_project_switches
from reconciler.ops.importing.roster import is_installed, with_agents
from reconciler.ops.importing.servers import ServerImport
from reconciler.ops.importing.sharing import Sharing
from reconciler.ops.importing.sightings import Sighting, sightings_of
from reconciler.ops.importing.skill import SkillCopy, SkillImport
from reconciler.ops.importing.skill_intake import SkillIntake
from reconciler.ops.importing.targets import Holdings, Targets
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.taken_secrets import SecretsTakenOut, saving
from reconciler.ops.workspace import AGENT_NAMES
from reconciler.sources.opening import Uncached


def pasted_text(stream: BinaryIO) -> str:
    """What is in a stream, for `Import.text`."""
    with located("stdin"):
        return decode(stream.read(MAX_FILE_BYTES))


@dataclass(frozen=True)
class Import(EditRequest):
    """Take in the whole machine, or `what`: agents, files, folders, and names or globs of servers and skills."""

    what: str | tuple[str, ...] = ()
    text: str | None = None
    """Pasted servers."""
    kind: Kind | None = None
    save_secrets: bool = False
    """Put the values that are taken out into the default agent's `.env`, and not into the private store."""
    literal: tuple[str, ...] = ()
    """What only looks like a secret: `SERVER:FIELD` for a doubtful value, and `SKILL:FILE` for a file."""
    share: bool = False
    """Give it to the agents that lack it too."""

    @property
    def words(self) -> tuple[str, ...]:
        return (self.what,) if isinstance(self.what, str) else self.what

    @property
    def is_everything(self) -> bool:
        return not self.words and self.text is None

    @property
    def command(self) -> str:
        return " ".join(["import", *self.words, *(["-"] if self.text is not None else [])])

    def propose(self, reading: Reading) -> Proposal:
        return _Importing(self, reading).proposal()


class _Importing:
    """Gathers the edits of one import, and then plans them."""

    def __init__(self, request: Import, saved: Reading) -> None:
        self.request, self.saved = request, saved
        self.layer, self.folder = saved.chosen_layer(request.layer), saved.folder(request.layer.project)
        self.is_for_a_team = not self.layer and saved.manifest.default_layer != GLOBAL
        self.draft, self.reading = saved.draft(may_start_personal=True), saved
        self.holdings = Holdings(saved, self.folder)
        if request.is_everything and not (self.layer or self.is_for_a_team):
            self._take_on_agents()
        self.edit = ManifestEdit(self.draft)
        self.secrets = SecretsTakenOut(self.reading.agents, cautious=True, literal=request.literal)
        self.servers = ServerImport(self.reading, self.secrets)
        self.targets = self._targets()
        self.records = {name: PluginRecords(self.reading, self.reading.agents[name]) for name in self.targets.agents}
        self.warnings: list[Problem] = []
        self.notes: list[Problem] = []

    def _take_on_agents(self) -> None:
        installed = [name for name in AGENT_NAMES if is_installed(self.saved.agents[name])]
        draft = with_agents(self.saved, self.draft, list(filter(self.holdings.is_readable, installed)))
        if draft is not self.draft:
            self.draft, self.reading = draft, Drafted(self.saved, draft)
            self.holdings = Holdings(self.reading, self.folder)

    def _targets(self) -> Targets:
        targets = Targets(self.reading, self.holdings, self.folder, self.request.kind)
        if self.request.is_everything:
            agents = [name for name in AGENT_NAMES if self.holdings.is_readable(name)]
            targets.agents = [name for name in agents if self._is_of_interest(name)]
        if self.request.text is not None:
            if not self.request.text.strip():
                raise Failure(Code.NOT_FOUND, "it is empty", "stdin", hint="Pipe or paste a snippet that has servers.")
            targets.add_text(self.request.text, "stdin")
        for word in self.request.words:
            targets.add(word)
        return targets

    def _is_of_interest(self, agent: str) -> bool:
        """An agent that is not there has no skills, even where it would read another's folder."""
        return agent in self.reading.manifest.agents or is_installed(self.reading.agents[agent])

    # Servers

    def _take_servers(self) -> None:
        found, managed = [*self._servers_of_agents(), *self.targets.pasted], self.reading.manifest.agents
        for one in chain(found, *self.targets.named_servers.values()):
            self.secrets.note_references(one.name, one.server)
        # The first of a name becomes its usual definition, which must be on if any is.
        found.sort(key=lambda one: (one.agent not in managed, not one.server.enabled))
        for one in map(self._placed, found):
            self.servers.take(one, replace=self._may_replace(one))
        for name, candidates in self.targets.named_servers.items():
            self._take_named_server(name, candidates)
        written = self.servers.write(self.draft)
        if not (self.layer or self.is_for_a_team):
            taken = [one for one in self.servers.taken if (one.layer, one.name) in written]
            switches, left_out = take_project_switches(self.reading, self.draft, taken, self.folder)
            written += switches
            self.warnings += left_out
        self.warnings += keep_from_refusers(self.reading, self.draft, set(written))

    def _may_replace(self, found: Candidate) -> bool:
        is_taken_again = found.managed or found.agent not in self.reading.manifest.agents
        has_new_literal = is_taken_again and self.secrets.has_literal(found.name)
        return has_new_literal or self.request.may_replace(found.layer, Kind.SERVER, found.name)

    def _take_named_server(self, name: str, candidates: Sequence[Candidate]) -> None:
        in_layer = [one for one in candidates if one.layer == self.layer]
        refusals = self.servers.take_named(in_layer or list(map(self._placed, candidates)))
        raise_all(refusals if name in self.targets.exact else ())
        self.warnings += refusals

    def _servers_of_agents(self) -> list[Candidate]:
        found = [] if self.request.kind is Kind.SKILL else self.holdings.servers(self.targets.agents)
        found = [one for one in found if not one.managed or self.secrets.has_literal(one.name)]
        if self.is_for_a_team and self.targets.agents:
            message = "this is a project's manifest, so your own servers and skills are left out"
            remedies = (Fix.CHOOSE_MANIFEST.of("FILE"), Fix.IMPORT_INTO_PROJECT.of())
            self.warnings.append(Problem(Code.LEFT_OUT, message, remedies=remedies))
            return [one for one in found if one.layer == self.reading.manifest.default_layer]
        shared = [one for one in found if self._comes_with_a_repository(one)]
        for file in dict.fromkeys(one.where for one in shared):
            self.notes.append(Problem(Code.LEFT_OUT, "left to its repository, which has these servers already", file))
        return [self._as_switched(one) for one in found if one not in shared]

    def _comes_with_a_repository(self, found: Candidate) -> bool:
        """A personal manifest never writes a file that a project tracks."""
        project = self.reading.inputs.projects.of_layer(found.layer)
        is_ours_to_write = found.agent in self.reading.manifest.agents
        is_in_project = bool(project and not project.shared and found.where.startswith(project.path + os.sep))
        is_at_home = bool(project and project.path == self.reading.disk.real(self.reading.machine.home))
        return is_ours_to_write and is_in_project and not is_at_home and self.reading.disk.tracked(found.where)

    def _as_switched(self, found: Candidate) -> Candidate:
        is_off = self.records[str(found.agent)].is_off(Kind.SERVER, found.name)
        return found._replace(server=found.server._replace(enabled=False)) if is_off else found

    def _placed(self, found: Candidate) -> Candidate:
        """In the layer and project that the request chose."""
        project = self.folder if self.request.layer.project else None
        return found._replace(layer=self.layer or found.layer, project=found.project or project)

    # Skills

    def _take_skills(self) -> None:
        targets = self.targets
        is_in_profile = bool(self.layer and self.layer.profile)
        if is_in_profile and (targets.skills or targets.named_skills):
            raise skill_in_profile()
        takes_none = is_in_profile or self.is_for_a_team or self.request.kind is Kind.SERVER
        self._take_skills_of([] if takes_none else targets.agents)
        for copies in targets.named_skills.values():
            self._take_known_skill([copy for copy in copies if copy.layer == self.layer] or copies)

    def _take_skills_of(self, agents: Sequence[str]) -> None:
        wanted = [*self.holdings.skills(agents), *self.targets.skills]
        if wanted or agents:
            self._take_new_skills(wanted, self.layer or self.reading.manifest.default_layer)
        for name in agents:
            in_roots = {seen.skill.name for seen in self.holdings.skills([name])}
            self.warnings += self.records[name].write(self.draft, self.layer or GLOBAL, in_roots)

    def _take_new_skills(self, wanted: Sequence[Sighting], layer: LayerId) -> None:
        reading, intake = self.reading, SkillIntake(self.reading, self.draft, self.request.literal)
        tool = SkillsCli(self.secrets.keeper.skills)
        recorded = list(tool.skills())
        everywhere = self._switched(self.holdings.skills(reading.manifest.agents))
        origins = {one.name: one.address for one in recorded if not one.project}
        intake.take(self._switched(wanted), everywhere, layer, origins)
        in_project = {one.name: one.address for one in recorded if one.project}
        if in_project and self.request.is_everything and not self.layer:
            project = reading.disk.real(reading.machine.cwd)
            seen = [one for agent in reading.agents.managed for one in sightings_of(agent, project)]
            locked = [one for one in seen if one.skill.name in in_project and not reading.disk.tracked(one.skill.path)]
            intake.take(locked, seen, project_layer(reading.manifest, reading.machine, project), in_project)
        if self.targets.exact.intersection(seen.skill.name for seen in wanted) - intake.taken:
            raise_all(intake.left_out)
        self.edit = intake.added_to(self.edit)
        self.warnings += [*tool.notes, *intake.left_out]
        self.notes += intake.notes

    def _switched(self, seen: Sequence[Sighting]) -> list[Sighting]:
        """With what the agents' plugins have switched off."""

        def is_off(one: Sighting) -> bool:
            records = self.records.get(one.agent.name) if one.agent else None
            return bool(records and records.is_off(Kind.SKILL, one.skill.name))

        return [one._replace(state=OFF) if is_off(one) else one for one in seen]

    def _take_known_skill(self, copies: Sequence[SkillCopy]) -> None:
        skill = SkillImport(self.reading, copies, self.request.literal)
        if self.request.share and skill.is_installed:
            return
        overwrite = self.request.may_replace(skill.copy.layer, Kind.SKILL, skill.name)
        self.edit = skill.added_to(self.edit, self.layer or skill.copy.layer, overwrite=overwrite)
        self.notes += skill.notes

    # The plan

    def proposal(self) -> Proposal:
        self._take_servers()
        self._take_skills()
        if self.request.share:
            names = None if self.request.is_everything else set(self.targets.names)
            self.warnings += Sharing(self.reading, self.draft, names).share()
        edit = self.edit._replace(imported=[*self.edit.imported, *self.servers.slots])
        secrets_file, saved = str(self.secrets.keeper.variables.secrets_file), list[str]()
        if self.request.save_secrets:
            writes, saved = saving(self.reading, secrets_file, self.secrets.to_save)
            edit = edit._replace(files=writes)
        else:
            edit = self.secrets.store_in(edit)
        plan = plan_save(self.saved, self.secrets.without_unneeded(self.reading, edit), Uncached.SKIP)
        # The next plan will say the rest. Here only what bears on the import is of use.
        warnings = [*self.holdings.warnings, *self.targets.warnings, *self.servers.left_out, *self.warnings]
        notes = [*self.notes, *self.servers.notes, *self.servers.next_steps(plan.manifest, saved)]
        report = Report(
            changes=plan.report.changes,
            warnings=list(dict.fromkeys(warnings)),
            notes=[*dict.fromkeys(notes), *self._how_to_share(plan.manifest)],
        )
        return Proposal(
            self.request,
            self.saved.workspace,
            plan._replace(report=report),
            saved_variables=[(name, os.path.realpath(secrets_file)) for name in saved],
            doubts=self.secrets.doubts,
        )

    def _how_to_share(self, manifest: Manifest) -> list[Problem]:
        if self.request.share or not _narrowed(manifest) - _narrowed(self.saved.manifest):
            return []
        message = "servers and skills are kept to the agents that have them now"
        return [Problem(Code.REWORDED, message, remedies=(Fix.SHARE.of(),))]


def _narrowed(manifest: Manifest) -> set[tuple[LayerId, Kind, str]]:
    """The definitions that some of the manifest's agents lack."""
    getting: dict[tuple[LayerId, Kind, str], set[str]] = {}
    for kind in LAYERED_KINDS:
        for rule in (rule for rule in manifest.rules(kind) if rule.defines and not rule.leaves_out):
            getting.setdefault((rule.layer, kind, rule.name), set()).update(rule.agents or manifest.agents)
    return {key for key, agents in getting.items() if not agents.issuperset(manifest.agents)}
