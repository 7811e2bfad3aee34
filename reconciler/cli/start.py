"""init and import."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.execute import carry_out, execute
from reconciler.cli.names import Names, skill_in_profile
from reconciler.cli.output import say
from reconciler.cli.workspace import Workspace, network
from reconciler.core.changes import Label, Patterns
from reconciler.core.layers import GLOBAL
from reconciler.core.machine import modules_in
from reconciler.core.problems import Code, Failure, Problem, located, raise_all
from reconciler.disk import MAX_FILE_BYTES, read_text
from reconciler.engine import files, folders
from reconciler.engine.plan import Job, make_plan
from reconciler.engine.writes import FileWrite, FolderWrite
from reconciler.formats.text import decode
from reconciler.importer.adoption import SkillAdoption, copies_of
from reconciler.importer.found import Found, in_agent, in_file
from reconciler.importer.servers import ServerImport
from reconciler.importer.skills import SkillImport
from reconciler.manifest.edit import TEMPLATE, Draft
from reconciler.manifest.layers import MANIFEST

AGENTS = sorted(modules_in("agents"), key=lambda name: name != "dsh")


@click.command(epilog=options.example("init", "init -f ~/dotfiles/skillmcp.yaml"))
@click.option("-y", "--yes", is_flag=True, expose_value=False, help="Accepted, but not needed: nothing is asked.")
@options.file
def init(file: str | None) -> int:
    """Start a manifest in this folder."""
    workspace = Workspace(file)
    path = workspace.path if workspace.named else os.path.join(workspace.machine.cwd, MANIFEST)
    if os.path.lexists(path):
        raise Failure(
            Code.USAGE, "a manifest is there already", path, hint="Edit it, or fill it with `skillmcp import`."
        )
    files.replace(path, TEMPLATE.encode())
    say(f"Created {path}\nFill it by hand or with `skillmcp import`, then run `skillmcp plan`.")
    return 0


@click.command(
    "import",
    epilog=options.example("import", "import claude --save-secrets", "import - --yes < snippet.json", "import github"),
)
@click.argument("what", metavar="[AGENT|FILE|-|NAME]", required=False, shell_complete=options.completing("names"))
@click.option("--save-secrets", is_flag=True, help="Store the values that became references in dsh's .env.")
@options.kind
@options.editing
def import_(what: str | None, save_secrets: bool, kind: str | None, **editing: Any) -> int:
    """Fill the manifest from what is on the machine.

    No agent's file is changed. NAME pulls in one server's hand edit, or one skill. With --overwrite NAME,
    what is found replaces what the manifest has under that name.
    """
    run = _Import(options.Editing(**editing))
    if what and kind:
        run.name(what, kind)
    elif what is None or what in AGENTS:
        run.scan(what)
    elif what == "-" or "." in what or os.sep in what or os.path.isfile(what):
        run.file(what)
    else:
        run.name(what, None)
    return run.finish(save_secrets)


class _Import:
    """Gathers edits from a scan, a file or a name, and then plans them."""

    def __init__(self, editing: options.Editing) -> None:
        self.editing = editing
        self.workspace = workspace = Workspace(editing.file)
        self.context = workspace.context
        self.layer = workspace.chosen_layer(editing.profile, editing.project, editing.session)
        self.folder = workspace.folder(editing.project)
        self.servers = ServerImport(self.context)
        self.edits: list[Callable[[Draft], None]] = [self.servers.write]
        self.folders: list[FolderWrite] = []
        self.warnings: list[Problem] = []
        self.takes_edits = bool(editing.overwrite)
        """Whether what it imports may be a hand edit of something managed."""

    def scan(self, agent: str | None) -> None:
        """One agent, or all of them and the other tools' records."""
        found = in_agent(self.context, agent, self.folder) if agent else self._in_readable_agents(AGENTS)
        servers = [one for one in found if not one.managed]
        team = None if self.layer or self.workspace.default_layer == GLOBAL else self.workspace.default_layer
        if team:
            hint = "Import those into a personal manifest with -f, or take one with `skillmcp import NAME --project .`."
            self.warnings.append(
                Problem(
                    Code.USAGE, "this is a project's manifest, so your own servers and skills are left out", hint=hint
                )
            )
            self._take(one for one in servers if one.layer == team)
        else:
            self._take(servers)
            self._take_skills([agent] if agent else AGENTS, other_tools=not agent)

    def file(self, path: str) -> None:
        where = "stdin" if path == "-" else os.path.abspath(path)
        with located(where):
            text = decode(sys.stdin.buffer.read(MAX_FILE_BYTES)) if path == "-" else read_text(where)
        if text is None:
            raise Failure(
                Code.USAGE, "no such file", where, hint=f"Give a file, -, a name, or one of {', '.join(AGENTS)}."
            )
        found = list(in_file(self.context, text, where, self.workspace.default_layer))
        if not found:
            self.warnings.append(Problem(Code.USAGE, "it defines no servers", where))
        self._take(found)

    def name(self, name: str, kind: str | None) -> None:
        self.takes_edits = True
        agents = list(dict.fromkeys([*self.workspace.manifest.agents, *AGENTS]))
        servers = [] if kind == "skill" else [f for f in self._in_readable_agents(agents) if f.name == name]
        copies = [] if kind == "mcp" else list(copies_of(self.context, name, agents, self.folder))
        if servers and copies:
            raise Failure(Code.USAGE, f"{name} is both a skill and a server", hint="Add --skill or --server.")
        if servers:
            self.servers.take_edit([f for f in servers if f.layer == self.layer] or list(map(self._placed, servers)))
            raise_all(self.servers.left_out)
        elif copies:
            copies = [copy for copy in copies if copy.layer == self.layer] or copies
            self._adopt(SkillAdoption(self.context, copies, Names(self.workspace).offered))
        else:
            raise_all(self.warnings)  # it may be in a file that cannot be read
            raise Names(self.workspace).unknown(name, kind)

    def _in_readable_agents(self, agents: Iterable[str]) -> Iterator[Found]:
        for agent in agents:
            try:
                yield from in_agent(self.context, agent, self.folder)
            except Failure as failure:
                self.warnings += [p._replace(message=f"left out all of {agent}: {p.message}") for p in failure.problems]

    def _placed(self, found: Found) -> Found:
        project = self.folder if self.editing.project else None
        return found._replace(layer=self.layer or found.layer, project=found.project or project)

    def _overwrites(self, layer: str, kind: str, name: str) -> bool:
        return any(Patterns(self.editing.overwrite)(Label(agent, layer, kind, name)) for agent in ("", *AGENTS))

    def _take(self, servers: Iterable[Found]) -> None:
        for found in map(self._placed, servers):
            self.servers.take(found, replace=self._overwrites(found.layer, "mcp", found.name))

    def _take_skills(self, agents: list[str], *, other_tools: bool) -> None:
        def edit(draft: Draft) -> None:
            dsh_home = self.workspace.dsh.home.folder
            skills = SkillImport(self.context, agents, dsh_home, other_tools=other_tools, layer=self.layer or GLOBAL)
            skills.write(draft)
            self.warnings += skills.notes

        if not self.editing.profile:  # a profile holds only servers
            self.edits.append(edit)

    def _adopt(self, adoption: SkillAdoption) -> None:
        if self.editing.profile:
            raise skill_in_profile()
        self.edits.append(lambda draft: adoption.select(draft, self.layer))
        if content := adoption.files(overwrite=self._overwrites(adoption.copy.layer, "skill", adoption.name)):
            found = folders.found_state(self.context.disk, adoption.path, {*content, *adoption.deleted})
            if found != folders.wanted_state(content):
                self.folders.append(FolderWrite(adoption.path, content, found))

    def _edit(self, draft: Draft) -> None:
        for edit in self.edits:
            edit(draft)

    def finish(self, save_secrets: bool) -> int:
        machine = self.workspace.machine
        env_file = os.path.realpath(self.workspace.dsh.env_file)
        edit, saved = self.servers.variables.saved_in(env_file, self.context.disk) if save_secrets else (None, [])
        secrets = [FileWrite(edit, True, mode=0o600)] if edit else []
        job = Job(self.workspace.path, edit=self._edit, manifest_only=True, files=secrets, folders=self.folders)
        plan = make_plan(job, machine)
        report = plan.report._replace(
            warnings=[*self.servers.left_out, *dict.fromkeys(self.warnings)],
            notes=[*self.servers.notes, *self.servers.advice(plan.context.manifest, saved)],
        )
        lines = [
            f"{'+' if edit.before is None else '-' if edit.after is None else '~'} {machine.short(edit.path)}"
            for write in self.folders
            for edit in write.edits()
        ]
        lines += [f"+ {name}=*** in {machine.short(env_file)}" for name in saved]
        plan = plan._replace(report=report)
        status = execute(job, machine, yes=self.editing.yes, format=self.editing.format, plan=plan, diff=lines)
        if self.takes_edits:
            # Otherwise an edit that was imported would still be a conflict the next time that its entry changes.
            with suppress(Failure):  # the next plan reports whatever is in the way
                following = Job(self.workspace.path, network=network(offline=True), hold=True)
                carry_out(make_plan(following, machine), following)
        return status
