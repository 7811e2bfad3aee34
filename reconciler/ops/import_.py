"""import: fill the manifest from what is on the machine. No agent's file changes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import BinaryIO

from reconciler.core.changes import Report
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, LayerId
from reconciler.core.problems import Code, Failure, Fix, Problem, located, raise_all
from reconciler.core.skills import OFF
from reconciler.core.slots import Slot
from reconciler.disk import look
from reconciler.disk.reading import MAX_FILE_BYTES
from reconciler.engine.sync import ManifestEdit, plan_save
from reconciler.formats.text import decode
from reconciler.manifest.model import Manifest
from reconciler.manifest.paths import project_layer
from reconciler.ops.editing import EditRequest
from reconciler.ops.importing.agent_contents import AgentContents
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.denials import of_denials
from reconciler.ops.importing.drafted import Drafted
from reconciler.ops.importing.found_skills import FoundSkill, plugins_left_out
from reconciler.ops.importing.group_exceptions import InUse, keep_on
from reconciler.ops.importing.hand_switches import HandSwitches
from reconciler.ops.importing.installed_agents import with_agents
from reconciler.ops.importing.new_skills import NewSkills
from reconciler.ops.importing.origins import SkillsCli
from reconciler.ops.importing.plugin_records import PluginRecords
from reconciler.ops.importing.project_switches import take_project_switches
from reconciler.ops.importing.refusals import Refusals, drop_refusing_agents
from reconciler.ops.importing.servers import ServerImport
from reconciler.ops.importing.sharing import Sharing
from reconciler.ops.importing.skill_edit import EditedCopy, SkillEdit
from reconciler.ops.importing.skill_parts import Privacy
from reconciler.ops.importing.skill_settings import SkillSettings
from reconciler.ops.importing.targets import Targets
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
        if reading.text is None:  # an import decides for itself which further agents a new manifest gets
            reading.manifest = reading.empty_manifest
        refused = Refusals()
        while True:  # a fresh start leaves no rule and no secret of a server that is left out
            importing = _Importing(self, reading, refused)
            if not (further := importing.take_servers()):
                return importing.proposal()
            refused |= further


class _Importing:
    """One import under way: it gathers the edits, and then plans them."""

    def __init__(self, request: Import, saved: Reading, refused: Refusals) -> None:
        self.request, self.saved = request, saved
        self.layer, self.folder = saved.chosen_layer(request.layer), saved.folder(request.layer.project)
        self.teams_layers = [project.layer.id for project in saved.inputs.projects.present if project.shared]
        self.is_for_a_team = bool(self.teams_layers) and not self.layer
        self.draft, self.reading = saved.draft(may_start_personal=True), saved
        self.contents = AgentContents(saved, self.folder)
        takes_all = request.is_everything and not (self.layer or self.is_for_a_team)
        lacks_default_agents = saved.text is None and set(saved.installed_agents).isdisjoint(saved.manifest.agents)
        if takes_all or lacks_default_agents:
            self._take_on_agents()
        self.joined = [agent for agent in self.reading.manifest.agents if agent not in saved.manifest.agents]
        self.edit = ManifestEdit(self.draft)
        self.secrets = SecretsTakenOut(self.reading.agents, cautious=True, literal=request.literal)
        self.servers = ServerImport(self.reading, self.secrets, refused)
        self.switches = HandSwitches(self.reading, self.draft, self.layer)
        self.targets = self._targets()
        self.records = {name: PluginRecords(self.reading, self.reading.agents[name]) for name in self.targets.agents}
        self.warnings: list[Problem] = []
        self.notes: list[Problem] = []

    def _take_on_agents(self) -> None:
        installed = self.saved.installed_agents
        readable = list(filter(self.contents.is_readable, installed))
        draft = with_agents(self.saved, self.draft, installed if self.saved.text is None and not readable else readable)
        if draft is not self.draft:
            self.draft, self.reading = draft, Drafted(self.saved, draft)
            self.contents = AgentContents(self.reading, self.folder)

    def _targets(self) -> Targets:
        targets = Targets(self.reading, self.contents, self.folder, self.request.kind, self.layer)
        if self.request.is_everything:
            agents = [name for name in AGENT_NAMES if self.contents.is_readable(name)]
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
        return agent in self.reading.manifest.agents or agent in self.saved.installed_agents

    # Servers

    def take_servers(self) -> Refusals:
        """Returns those that could not be written back to the agents that they were found in."""
        found, managed = [*self._servers_of_agents(), *self.targets.pasted], self.reading.manifest.agents
        for one in chain(found, *self.targets.named_servers.values()):
            self.secrets.note_references(one.name, one.server)
        # The first of a name becomes its usual definition, which must be on if any is.
        found.sort(key=lambda one: (one.agent not in managed, not one.server.enabled))
        for one in map(self._placed, found):
            self.servers.take(one, replace=self._may_replace(one))
        for name, candidates in self.targets.named_servers.items():
            self._take_named_server(name, candidates)
        refusals = self._write_servers()
        self.warnings += refusals.values()
        taken = {(one.agent, (one.layer, one.name)) for one in self.servers.taken}
        return {key: problem for key, problem in refusals.items() if key in taken}

    def _write_servers(self) -> Refusals:
        written, managed = self.servers.write(self.draft), self.reading.manifest.agents
        for one in self._named_servers_of_ours():
            self.switches.of_server(one, has_other_edit=not one.as_applied and self.servers.is_news(one))
        if not (self.layer or self.is_for_a_team):
            taken = [one for one in self.servers.taken if (one.layer, one.name) in written]
            switches, left_out = take_project_switches(self.reading, self.draft, taken, self.folder)
            written += switches
            self.warnings += left_out
        self.warnings += of_denials(self.reading, self.servers.taken, written, self.folder)
        running = [one for one in self.servers.taken if one.agent in managed and not one.managed]
        running += self.contents.servers(self.joined)
        in_use = [InUse(one.layer, Kind.SERVER, one.name, str(one.agent)) for one in running if one.server.enabled]
        self.warnings += keep_on(self.saved, self.draft, in_use)
        if not self.request.save_secrets:
            self.secrets.declare_in(self.draft)  # a secret takes the bridge, which not every server can
        return drop_refusing_agents(self.reading, self.draft, set(written))

    def _named_servers_of_ours(self) -> Iterator[Candidate]:
        managed = self.reading.manifest.agents
        for candidates in self.targets.named_servers.values():
            in_layer = [one for one in candidates if one.layer == self.layer]
            yield from (one for one in in_layer or candidates if one.managed and one.agent in managed)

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
        found = [] if self.request.kind is Kind.SKILL else self.contents.servers(self.targets.agents)
        found = [one for one in found if not one.managed or self.secrets.has_literal(one.name)]
        if self.is_for_a_team and self.targets.agents:
            message = "this is a team's manifest, so your own servers and skills are left out"
            remedies = (Fix.CHOOSE_MANIFEST.of("FILE"), Fix.IMPORT_INTO_PROJECT.of())
            self.warnings.append(Problem(Code.LEFT_OUT, message, remedies=remedies))
            return [one for one in found if one.layer in self.teams_layers]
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

    def _entries_like_pasted(self) -> list[Slot]:
        """Where an agent has the very server that a snippet defines, the next apply should find no conflict."""
        pasted = {(one.layer, one.name): one.server._replace(extra={}) for one in self.servers.taken if not one.slot}
        found = self.contents.servers(self.reading.manifest.agents) if pasted else []
        return [
            one.slot for one in found if one.slot and one.server._replace(extra={}) == pasted.get((one.layer, one.name))
        ]

    # Skills

    def _take_skills(self) -> None:
        targets = self.targets
        is_in_profile = bool(self.layer and self.layer.profile)
        if is_in_profile and (targets.skills or targets.edits):
            raise skill_in_profile()
        takes_none = is_in_profile or self.is_for_a_team or self.request.kind is Kind.SERVER
        agents = [] if takes_none else targets.agents
        for layer, found in targets.named_copies:
            self.switches.of_skill(layer, found)
        if agents or targets.skills:
            self._take_new_skills(agents)
        for name in agents:
            in_roots = {seen.skill.name for seen in self.contents.skills([name])}
            self.warnings += self.records[name].write(self.draft, self.layer or GLOBAL, in_roots)
            self.warnings += plugins_left_out(self.reading.disk, self.reading.agents[name])
        for copy in targets.edits.values():
            self._take_edit(copy)

    @cached_property
    def _privacy(self) -> Privacy:
        """Once the servers have been taken."""
        return Privacy(self.request.literal, self.secrets.known_values)

    def _take_new_skills(self, agents: Sequence[str]) -> None:
        new = NewSkills(self.reading, self.draft, self._privacy, self.joined)
        tool = SkillsCli(self.secrets.keeper.skills)
        recorded = list(tool.skills())
        wanted = [*self.contents.skills(agents), *self.targets.skills.get(GLOBAL, ())]
        everywhere = self._switched(self.contents.skills(self.reading.manifest.agents))
        origins = {one.name: one.address for one in recorded if not one.project}
        new.take(self._switched(wanted), everywhere, self.layer or self.reading.manifest.default_layer, origins)
        self._take_skills_of_projects(new, {one.name: one.address for one in recorded if one.project})
        asked_for = {one.skill.name for found in self.targets.skills.values() for one in found}
        if self.targets.exact.intersection(asked_for) - new.names:
            raise_all(new.left_out)
        self.edit = new.added_to(self.edit)
        self.warnings += [*tool.notes, *new.left_out]
        self.notes += new.notes
        self._keep_states(new, everywhere)

    def _take_skills_of_projects(self, new: NewSkills, recorded: dict[str, str]) -> None:
        """Those that were named, and those that another tool's lock in this folder has `recorded`."""
        reading, wanted = self.reading, {layer: found for layer, found in self.targets.skills.items() if layer.project}
        here = project_layer(reading.manifest, reading.machine, reading.machine.cwd)
        if recorded and self.request.is_everything and not self.layer:
            locked = (one for one in self._skills_in(here) if one.skill.name in recorded)
            wanted[here] = [one for one in locked if not reading.disk.tracked(one.skill.path)]
        for layer, found in wanted.items():
            new.take(found, self._skills_in(layer), self.layer or layer, recorded if layer == here else {})

    def _skills_in(self, layer: LayerId) -> list[FoundSkill]:
        managed = self.reading.agents.managed
        return [one for where, one in self.targets.in_projects if where == layer and one.agent in managed]

    def _keep_states(self, new: NewSkills, everywhere: Sequence[FoundSkill]) -> None:
        """Against groups that are off, and in the projects that have settings of their own."""
        settings = SkillSettings(self.reading, new.taken.get(GLOBAL, ()), self.folder)
        settings.write(self.draft)
        if self.request.is_everything:
            settings.note_skills_of_projects(new.names)
        self.notes += settings.notes
        on = [(one.skill.name, one.agent.name) for one in everywhere if one.agent and one.loads and one.state != OFF]
        of_joined = [InUse(GLOBAL, Kind.SKILL, name, agent) for name, agent in on if agent in self.joined]
        self.warnings += keep_on(self.saved, self.draft, [*new.in_use, *of_joined])

    def _switched(self, seen: Sequence[FoundSkill]) -> list[FoundSkill]:
        """With what the agents' plugins have switched off."""

        def is_off(one: FoundSkill) -> bool:
            records = self.records.get(one.agent.name) if one.agent else None
            return bool(records and records.is_off(Kind.SKILL, one.skill.name))

        return [one._replace(state=OFF) if is_off(one) else one for one in seen]

    def _take_edit(self, copy: EditedCopy) -> None:
        skill = SkillEdit(self.reading, copy, self._privacy)
        overwrite = self.request.may_replace(skill.copy.layer, Kind.SKILL, skill.name)
        self.edit = skill.added_to(self.edit, self.layer or skill.copy.layer, overwrite=overwrite)
        self.notes += skill.notes

    # The plan

    def proposal(self) -> Proposal:
        """Once the servers have been taken."""
        self._take_skills()
        if self.request.share:
            names = None if self.request.is_everything else set(self.targets.names)
            readable = list(filter(self.contents.is_readable, self.reading.manifest.agents))
            sharing = Sharing(self.reading, self.draft, names, readable)
            self.warnings += sharing.share()
            self.notes += sharing.notes
        imported = [*self.edit.imported, *self.servers.slots, *self._entries_like_pasted()]
        edit = self.edit._replace(imported=imported, unreadable=self.contents.unreadable)
        secrets_file, saved = str(self.secrets.keeper.variables.secrets_file), list[str]()
        if self.request.save_secrets:
            writes, saved = saving(self.reading, secrets_file, self.secrets.to_save)
            edit = edit._replace(files=writes)
        else:
            edit = self.secrets.store_in(edit)
        plan = plan_save(self.saved, self.secrets.without_unneeded(self.reading, edit), Uncached.SKIP)
        # The next plan will say the rest. Here only what bears on the import is of use.
        warnings = [*self.contents.warnings, *self.targets.warnings, *self.servers.left_out, *self.warnings]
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
            saved_variables=[(name, look.realpath(secrets_file)) for name in saved],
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
