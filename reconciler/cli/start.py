"""init and import."""

import os
import sys
from collections.abc import Callable

import click

from reconciler.changes import Edit
from reconciler.claims.contents import generated
from reconciler.cli import options
from reconciler.cli.execute import execute
from reconciler.cli.names import Names
from reconciler.cli.output import say
from reconciler.cli.workspace import MANIFEST, Workspace
from reconciler.disk import MAX_FILE_BYTES, content_of, files_of, read, read_text
from reconciler.engine import files, folders
from reconciler.engine.inventory import Item
from reconciler.engine.plan import Job, make_plan
from reconciler.engine.writes import FileWrite, FolderWrite
from reconciler.errors import Failure, Problem, located, raise_all
from reconciler.formats import dotenv
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY, Frontmatter
from reconciler.formats.text import decode
from reconciler.importer.adoption import OwnFolder
from reconciler.importer.pasted import pasted_servers
from reconciler.importer.servers import Found, ServerImport, found_servers
from reconciler.importer.skills import SkillImport
from reconciler.machine import modules_in
from reconciler.manifest.edit import TEMPLATE, Draft
from reconciler.model import SKILL_FILE
from reconciler.references import required_variables

AGENTS = sorted(modules_in("agents"), key=lambda name: name != "dsh")


@click.command(epilog=options.example("init", "init -f ~/dotfiles/skillmcp.yaml"))
@options.yes
@options.file
def init(yes: bool, file: str | None) -> int:
    """Start a manifest in this folder."""
    workspace = Workspace(file)
    path = workspace.path if workspace.named else os.path.join(workspace.machine.cwd, MANIFEST)
    if os.path.lexists(path):
        raise Failure("a manifest is there already", path, hint="Edit it, or fill it with `skillmcp import`.")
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
def import_(what: str | None, save_secrets: bool, kind: str | None, **rest: object) -> int:
    """Fill the manifest from what is on the machine.

    No agent's file is changed. NAME pulls in one server's hand edit, or one skill.
    """
    editing = options.Editing(**rest)  # type: ignore[arg-type]
    workspace = Workspace(editing.file)
    context, servers = workspace.context, ServerImport(workspace.context)
    layer = workspace.chosen_layer(editing.profile, editing.project, editing.session)
    edits: list[Callable[[Draft], None]] = [servers.write]
    skill_folders: list[FolderWrite] = []
    notes: list[Problem] = []
    if what is None or (what in AGENTS and not kind):
        for agent in [what] if what else AGENTS:
            servers.take(
                found._replace(layer=layer or found.layer)
                for found in _readable(workspace, agent, servers, what)
                if not found.managed
            )
        skills = SkillImport(context, [what] if what else AGENTS, other_tools=what is None)
        edits.append(skills.write)
        notes = skills.notes
    elif what == "-" or (not kind and (os.path.isfile(what) or "." in what or os.sep in what)):
        servers.take(_from_file(workspace, what, layer or workspace.default_layer, editing.project))
    elif found := _named_server(workspace, what, layer, kind):
        servers.take([found], replace=True)
        raise_all(servers.left_out)
    else:
        edit, skill_folders = _named_skill(workspace, what, layer)
        edits.append(edit)

    def edit_all(draft: Draft) -> None:
        for edit in edits:
            edit(draft)

    secrets = _secrets_write(workspace, servers) if save_secrets else []
    job = Job(workspace.path, edit=edit_all, manifest_only=True, files=secrets, folders=skill_folders)
    plan = make_plan(job, workspace.machine)
    warnings = [*servers.left_out, *dict.fromkeys(notes)]
    plan = plan._replace(
        report=plan.report._replace(
            warnings=warnings, notes=[*servers.notes, *_advice(workspace, servers, save_secrets)]
        )
    )
    copied = [f"+ {os.path.join(write.path, name)}" for write in skill_folders for name in write.files]
    saved = [f"+ values for {write.edit.path}" for write in secrets]
    return execute(job, workspace.machine, yes=editing.yes, format=editing.format, plan=plan, diff=copied + saved)


def _readable(workspace: Workspace, agent: str, servers: ServerImport, only: str | None) -> list[Found]:
    try:
        return list(found_servers(workspace.context, agent))
    except Failure as failure:
        if only:
            raise
        servers.left_out += [p._replace(message=f"left out all of {agent}: {p.message}") for p in failure.problems]
        return []


def _from_file(workspace: Workspace, path: str, layer: str, project: str | None) -> list[Found]:
    where = "stdin" if path == "-" else os.path.abspath(path)
    with located(where):
        text = decode(sys.stdin.buffer.read(MAX_FILE_BYTES)) if path == "-" else read_text(where)
    if text is None:
        raise Failure("no such file", where, hint=f"Give a file, -, a name, or one of {', '.join(AGENTS)}.")
    folder = workspace.folder(project) if project else None
    found = [Found(name, server, where, layer, folder) for name, server in pasted_servers(text, where)]
    if not found:
        say(f"{where} defines no servers.", err=True)
    return found


def _named_server(workspace: Workspace, name: str, layer: str | None, kind: str | None) -> Found | None:
    """Of the agents' entries with this name, one that no longer says what the manifest says."""
    if kind == "skill":
        return None
    agents = dict.fromkeys([*workspace.manifest.agents, *AGENTS])
    named = [
        f
        for agent in agents
        for f in _readable(workspace, agent, ServerImport(workspace.context), None)
        if f.name == name and layer in (None, f.layer)
    ]

    def differs(found: Found) -> bool:
        trial = ServerImport(workspace.context)
        trial.take([found], replace=True)
        return bool(trial.entries or trial.left_out)

    if kind and not named:
        raise Failure(f"no agent has a server {name}", hint="See `skillmcp list`.")
    return next(filter(differs, sorted(named, key=lambda found: not found.managed)), named[0] if named else None)


def _named_skill(
    workspace: Workspace, name: str, layer: str | None
) -> tuple[Callable[[Draft], None], list[FolderWrite]]:
    names, context, own = Names(workspace, layer, AGENTS), workspace.context, OwnFolder(workspace.context)
    names.kinds(name, "skill")
    items = [
        item
        for item in names.present
        if item.skill and item.name == name and item.origin != "stub" and layer in (None, item.layer)
    ]

    def is_news(item: Item) -> bool:
        """Not ours, or ours and edited."""
        assert item.slot
        record = context.records.get(item.slot)
        return (
            not record
            or folders.found_state(context.disk, item.slot.path, folders.file_names(record.state)) != record.state
        )

    if not items:
        raise Failure(f"no agent has a skill {name}", hint="See `skillmcp list`.")
    item = next(filter(is_news, sorted(items, key=lambda one: one.slot not in context.records)), items[0])
    assert item.skill
    if problem := item.skill.head.problem:
        raise_all([problem])
    mine = next(
        (s for s in names.offered if s.head.name == name and s.source == own.source.name and s.target != s.file), None
    )
    path, content = str(mine.target) if mine else os.path.join(own.path, name), files_of(item.skill)
    if item.slot in context.records and (
        origin := next((s for s in names.offered if (s.head.name, s.source) == (name, item.origin)), None)
    ):
        # The flags in a generated copy are the manifest's doing, not part of the skill.
        theirs = Frontmatter(decode(content_of(files_of(origin)[SKILL_FILE]))).data
        text = Frontmatter(decode(content_of(content[SKILL_FILE]))).rewrite(
            {key: theirs.get(key) for key in (MODEL_KEY, USER_KEY)}
        )
        content[SKILL_FILE] = generated(text)
    found = folders.found_state(context.disk, path, content)
    writes = [] if found == folders.wanted_state(content) else [FolderWrite(path, content, found)]
    rivals = names.sources_of(name)
    return lambda draft: own.select(draft, layer or item.layer, name, rivals), writes


def _secrets_write(workspace: Workspace, servers: ServerImport) -> list[FileWrite]:
    path = os.path.realpath(os.path.join(workspace.machine.folder("DSH_HOME", "~/.dsh"), ".env"))
    text = read_text(path)
    values = {name: value for name, value in servers.variables.to_save.items() if not dotenv.read(text or "").get(name)}
    if not values:
        return []
    if workspace.disk.tracked(path):
        raise Failure(
            "git tracks this file, so no secret is saved in it",
            path,
            hint="Untrack it, or import without --save-secrets.",
        )
    with located(path):
        return [
            FileWrite(Edit(path, read(path), dotenv.with_values(text or "", values).encode(), True), True, mode=0o600)
        ]


def _advice(workspace: Workspace, servers: ServerImport, saved: bool) -> list[Problem]:
    dsh, advice = workspace.context.agent("dsh"), []
    stored = servers.variables.to_save if saved else {}
    needed = {name for server in servers.entries.values() for name in required_variables(server)}
    if unset := sorted(name for name in needed if name not in stored and not dsh.variables().get(name)):
        can_save = not saved and servers.variables.to_save.keys() & set(unset)
        advice.append(
            Problem(
                f"variables to set: {', '.join(unset)}",
                hint="`skillmcp import --save-secrets` stores their values for dsh." if can_save else dsh.unset_hint,
            )
        )
    if servers.with_literals:
        options = " ".join(f"--overwrite {name}" for name in dict.fromkeys(servers.with_literals))
        advice.append(
            Problem(
                "some entries on this machine hold values where the manifest has references",
                hint=f"Replace them with `skillmcp apply {options}`.",
            )
        )
    return advice
