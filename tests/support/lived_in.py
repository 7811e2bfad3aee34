"""Generated homes that had a life before skillmcp."""

import os
from functools import cache
from typing import NamedTuple

import yaml
from hypothesis import strategies as st

from support.config_files import ServerMap
from support.git_server import Repository, skill

AGENTS = ("dsh", "claude", "codex", "cursor", "gemini", "cline", "copilot", "kimi", "opencode", "qwen")
_HOMES = {agent: f".{agent}" for agent in AGENTS} | {"kimi": ".kimi-code", "opencode": ".config/opencode"}
_PROJECT_FOLDERS = _HOMES | {"copilot": ".github", "opencode": ".opencode"}
_PROJECT_FILES = {
    "codex": "config.toml",
    "opencode": "opencode.json",
    **dict.fromkeys(("copilot", "cursor", "kimi"), "mcp.json"),
    **dict.fromkeys(("gemini", "qwen"), "settings.json"),
}
SERVERS = ("db", "docs", "hub", "web")
SKILLS = ("deploy", "lint", "notes", "pdf")
REPOSITORY, PLAIN_PROJECT = PROJECTS = ("code/api", "code/site")
DOTFILES, LIBRARY = "dotfiles", "library"
OTHER_HOMES = {"CLAUDE_CONFIG_DIR": "other/claude", "DSH_HOME": "other/dsh"}

SERVER_MAPS = (
    ServerMap("dsh", ".dsh/cordis.patch.yml"),
    ServerMap("claude", ".claude.json"),
    ServerMap("codex", ".codex/config.toml"),
    ServerMap("cursor", ".cursor/mcp.json"),
    ServerMap("gemini", ".gemini/settings.json"),
    ServerMap("cline", ".cline/data/settings/cline_mcp_settings.json"),
    ServerMap("copilot", ".copilot/mcp-config.json"),
    ServerMap("kimi", ".kimi-code/mcp.json"),
    ServerMap("opencode", ".config/opencode/opencode.json"),
    ServerMap("qwen", ".qwen/settings.json"),
    ServerMap("dsh", "other/dsh/cordis.patch.yml"),
    ServerMap("claude", "other/claude/.claude.json"),
    ServerMap("claude", ".claude.json", project=REPOSITORY),
    ServerMap("claude", f"{REPOSITORY}/.mcp.json"),
    *(
        ServerMap(agent, f"{project}/{_PROJECT_FOLDERS[agent]}/{file}")
        for project in PROJECTS
        for agent, file in _PROJECT_FILES.items()
    ),
)
SKILL_ROOTS = (
    *(f"{folder}/skills" for folder in (*_HOMES.values(), ".agents")),
    *(f"{folder}/skills" for folder in OTHER_HOMES.values()),
    *(f"{project}/{folder}/skills" for project in PROJECTS for folder in _PROJECT_FOLDERS.values()),
)
LINKS = {
    ".dsh": "dotfiles/dsh",
    ".claude": "dotfiles/claude",
    ".codex": "volume/codex",
    ".gemini/skills": "dotfiles/skills",
    ".cursor/mcp.json": "dotfiles/cursor/mcp.json",
    ".claude.json": "volume/claude.json",
}
"""Config folders and files that may be links, and where they lead."""
HARD_LINKS = (".dsh/cordis.patch.yml", ".codex/config.toml", ".gemini/settings.json")
SECOND_NAME = "second-name"
SKILL_FORMS = ("folder", "folder", "link", "stowed")
SKILL_EXTRAS = ("dotenv", "private file", "private folder", "credential", "outside link", "script", "user only")
VARIANTS = (0, 0, 1, 2)
OFFERED = {"lib": SKILLS[:2], "up": SKILLS[2:]}
"""The skills of the folder source, and those of the git source."""
RULES = (
    *(("mcp", name, variant) for name in SERVERS for variant in VARIANTS),
    *(("skills", name, value) for name in SKILLS for value in ("off", {"model": "off"})),
    *(
        ("skills", f"{source}/{name}", value)
        for source in OFFERED
        for name in (*OFFERED[source], "*")
        for value in ("on", "on", {"model": "off"})
    ),
)
"""A section of a manifest, a key, and a value or a server's variant."""


class Life(NamedTuple):
    """What a home holds. Things with one name and one variant are equal, wherever they lie."""

    servers: list
    """Triples of an index in SERVER_MAPS, a name and a variant."""
    skills: list
    """Quadruples of a root, a name, a variant and a form."""
    extras: dict
    """By skill, what it has beside its text."""
    links: list
    hard_link: str | None
    manifests: dict
    """By folder, its agents and its rules, or None while it has no manifest."""
    exports_secrets: bool


def _mostly_global(places, how_many_global):
    return st.sampled_from(places[:how_many_global]) | st.sampled_from(places)


variants = st.sampled_from(VARIANTS)
_agent_lists = (
    st.just(list(AGENTS)) | st.just(list(AGENTS[:3])) | st.lists(st.sampled_from(AGENTS), min_size=1, unique=True)
)
_rules = st.builds(lambda layer, rule: (layer, *rule), st.sampled_from([None, None, *PROJECTS]), st.sampled_from(RULES))
_manifests = st.tuples(_agent_lists, st.lists(_rules, max_size=3))


@st.composite
def lives(draw):
    # Few names, so that many steps meet on one thing.
    servers, skills = (draw(st.lists(st.sampled_from(names), min_size=1, max_size=3)) for names in (SERVERS, SKILLS))
    server = st.tuples(_mostly_global(range(len(SERVER_MAPS)), len(AGENTS)), st.sampled_from(servers), variants)
    one_skill = st.tuples(
        _mostly_global(SKILL_ROOTS, len(AGENTS) + 1), st.sampled_from(skills), variants, st.sampled_from(SKILL_FORMS)
    )
    second = draw(st.sampled_from(["work", REPOSITORY]))
    return Life(
        servers=draw(st.lists(server, min_size=3, max_size=10, unique_by=lambda one: one[:2])),
        skills=draw(st.lists(one_skill, min_size=2, max_size=6, unique_by=lambda one: one[:2])),
        extras={name: draw(st.lists(st.sampled_from(SKILL_EXTRAS), max_size=3, unique=True)) for name in SKILLS},
        links=draw(st.lists(st.sampled_from([".dsh", *LINKS]), max_size=3, unique=True)),
        hard_link=draw(st.sampled_from([*HARD_LINKS, None])),
        manifests={folder: draw(st.one_of(_manifests, _manifests, st.none())) for folder in (DOTFILES, second)},
        exports_secrets=draw(st.sampled_from([True, True, False])),
    )


class Resident:
    """The user, who writes servers, skills and manifests by hand, with a mark in each."""

    def __init__(self, home, life, marks):
        self.home, self.life, self.marks = home, life, marks
        self._plain = cache(lambda *_key: marks.plain())
        self._private = cache(lambda *_key: marks.private())
        self._secret = cache(lambda *_key: marks.secret())
        self.upstream = Repository(home.path.with_name("upstream.git"))

    def move_in(self):
        home, life = self.home, self.life
        self.upstream.commit({f"skills/{name}/SKILL.md": skill(name) for name in OFFERED["up"]})
        for folder in (*PROJECTS, *life.manifests, *OTHER_HOMES.values(), "volume"):
            (home / folder).mkdir(parents=True, exist_ok=True)
        for repository in (DOTFILES, REPOSITORY):
            home.git(repository, "init", "-q", "--template=")
        home.write(f"{REPOSITORY}/.git/info/exclude", f"# above {self.marks.plain()}\n")
        for path in life.links:
            self._link_config(path)
        self._write_config_files()
        for name in OFFERED["lib"]:
            self.write_skill(LIBRARY, name, 0, "folder")
        if life.exports_secrets:
            home.env |= {f"{name.upper()}_TOKEN": self._secret(name, 0) for name in SERVERS}
        for root, name, variant, form in life.skills:
            self.write_skill(root, name, variant, form)
        for folder, content in life.manifests.items():
            if content:
                self._write_manifest(folder, *content)

    def _link_config(self, path):
        if path.endswith(".json"):
            self.home.write(LINKS[path], "{}\n")
        else:
            (self.home / LINKS[path]).mkdir(parents=True)
        self._link(path, LINKS[path])

    def _link(self, path, target):
        """Relative, as stow makes them."""
        link = self.home / path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(self.home / target, link.parent.resolve()))

    def _write_config_files(self):
        home = self.home
        for index, name, variant in self.life.servers:
            place = SERVER_MAPS[index]
            data = place.load(home)
            place.put(home, data, name, self.server(name, variant))
            place.save(home, data)
        for place in SERVER_MAPS:
            if (home / place.path).exists() or place.path == self.life.hard_link:
                place.save(home, place.load(home), comment=self.marks.aside)
                (home / place.path).chmod(0o644 if place.agent == "cursor" else 0o600)
        if self.life.hard_link:
            (home / SECOND_NAME).hardlink_to(home / self.life.hard_link)

    def server(self, name, variant, *, declared=False):
        """A definition. Variant 2 has no secret; the others have a literal one or, if `declared`, a reference."""
        variable, mark = f"{name.upper()}_TOKEN", self._plain(name, variant)
        secret = f"${{{variable}}}" if declared else self._secret(name, variant)
        if name == "docs":
            definition = {"url": f"https://{mark}.example.com/run-docs"}
            credential = {"headers": {"Authorization": f"Bearer {secret}"}}
        else:
            definition, credential = (
                {"command": f"run-{name}", "args": [mark if variant == 1 else f"/srv/{mark}.db"]},
                {"env": {variable: secret}},
            )
        return definition if variant == 2 else definition | credential

    def write_skill(self, root, name, variant, form):
        """A real folder, a link to one, or a folder with a link for each thing in it."""
        path = f"{root}/{name}"
        folder = path if form == "folder" else f"stow/{self.marks.number()}/{name}"
        self._fill_skill(folder, name, variant)
        if form == "link":
            self._link(path, folder)
        elif form == "stowed":
            for inner in sorted(os.listdir(self.home / folder)):
                self._link(f"{path}/{inner}", f"{folder}/{inner}")

    def _fill_skill(self, folder, name, variant):
        home, extras, key = self.home, self.life.extras[name], (name, variant)
        keys = "disable-model-invocation: true\n" if "user only" in extras else ""
        home.skill(folder, keys, body=f"Body {self._plain(*key)}.\n")
        home.write(f"{folder}/docs/guide.md", f"Guide {self._plain(*key, 'guide')}.\n")
        if "script" in extras:
            home.write(f"{folder}/run.sh", f"echo {self._plain(*key, 'script')}\n").chmod(0o755)
        if "dotenv" in extras:
            home.write(f"{folder}/.env", f"TOKEN={self._secret(*key, 'dotenv')}\n").chmod(0o600)
        if "private file" in extras:
            home.write(f"{folder}/docs/diary.md", f"{self._private(*key, 'file')}\n").chmod(0o600)
        if "private folder" in extras:
            home.write(f"{folder}/drafts/one.md", f"{self._private(*key, 'folder')}\n").parent.chmod(0o700)
        if "credential" in extras:
            home.write(f"{folder}/account.json", f'{{"token": "{self._secret(*key, "account")}"}}\n')
        if "outside link" in extras:
            home.write(f"vault/{name}", f"{self._private(name, 'vault')}\n").chmod(0o600)
            self._link(f"{folder}/shared.txt", f"vault/{name}")

    def put_rule(self, folder, data, rule):
        """Into the data of the manifest in this folder. A team's has only its own project."""
        project, section, key, value = rule
        if section == "mcp":
            value = self.server(key, value, declared=True)
        elif "/" in key:
            sources = {"lib": f"~/{LIBRARY}", "up": self.upstream.path.as_uri()}
            source = key.partition("/")[0]
            _inner(data, "sources")[source] = sources[source]
        layer = data
        if folder == REPOSITORY or project:
            layer = _inner(_inner(data, "projects"), "." if folder == REPOSITORY else f"~/{project}")
        _inner(layer, section)[key] = dict(value) if isinstance(value, dict) else value

    def _write_manifest(self, folder, agents, its_rules):
        data = {"version": 1, "agents": agents}
        if folder == REPOSITORY:
            data["projects"] = {".": {}}
        for rule in its_rules:
            self.put_rule(folder, data, rule)
        lines = yaml.safe_dump(data, sort_keys=False).splitlines()
        commented = [f"{line} # in {self.marks.plain()}" if line.endswith("'on'") else line for line in lines]
        self.home.write(f"{folder}/skillmcp.yaml", "\n".join([f"# above {self.marks.plain()}", *commented, ""]))


def _inner(data, key):
    if not data.get(key):
        data[key] = {}
    return data[key]
