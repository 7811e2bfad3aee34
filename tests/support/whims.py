"""Random steps for a walk, chosen so that most make sense in the home as it then is."""

import os
import re
from collections import Counter

from support.hand_edits import REMOVABLE
from support.heirlooms import servers_and_skills
from support.lived_in import (
    AGENTS,
    DOTFILES,
    LIBRARY,
    OFFERED,
    OTHER_HOMES,
    PROJECTS,
    RULES,
    SERVER_MAPS,
    SERVERS,
    SKILL_FORMS,
    SKILL_ROOTS,
    SKILLS,
    VARIANTS,
)
from support.readers import read_yaml
from support.snapshots import JOURNAL

_COMMANDS = Counter(apply=3, undo=5, import_name=4, import_all=2, switch=3, switch_off_and_on=2, remove=3, edit=2)
_COMMANDS.update(["update", "destroy", "add_server", "add_skills", "move", "move", "forget", "new", "purge"])
_EDITS = Counter(edit_manifest=3, touch_server=4, touch_skill=4, change_machine=2)
_OVERWRITE = "--overwrite '*'"


class Whims:
    """Takes steps by `dice`, a `random.Random`, and counts in `tally` how each fared."""

    def __init__(self, walk, tally):
        self.walk, self.home, self.tally = walk, walk.home, tally
        self.dice, self.folder = None, DOTFILES
        self.last_name = None

    def run_a_command(self):
        """On one of the manifests. One that is missing is started first, and one that does not plan is often mended."""
        folders = [one for one in (DOTFILES, *self.walk.life.manifests) if (self.home / one).exists()]
        self.folder = self.folder if self.folder in folders and self.chance(0.5) else self.pick(*folders)
        if not (self.home / self.folder / "skillmcp.yaml").exists():
            self.command(self.pick("init", "init", "import"))
        if (errors := self.walk.runner.plan_errors(self.folder)) and self.chance(0.8):
            self.mend(errors)
        getattr(self, self.pick(*_COMMANDS.elements()))()

    def edit_by_hand(self):
        getattr(self, self.pick(*_EDITS.elements()))()

    def command(self, *parts):
        line = " ".join(filter(None, parts))
        self.tally[line.split()[0], self.walk.command(self.folder, line)] += 1

    def by_hand(self, *arguments):
        self.walk.by_hand(*arguments)
        self.tally["hand edits", "made"] += 1

    # Choosing

    def pick(self, *options):
        return self.dice.choice(options)

    def chance(self, probability):
        return self.dice.random() < probability

    def maybe(self, words, probability=0.5):
        return words if self.chance(probability) else ""

    def name_among(self, names):
        """Often the same as last time: trouble comes from many steps on one thing."""
        if self.last_name not in names or self.chance(0.3):
            life = self.walk.life
            familiar = [thing[1] for thing in (*life.servers, *life.skills) if thing[1] in names and self.chance(0.8)]
            self.last_name = self.pick(*familiar or sorted(names) or SERVERS)
        return self.last_name

    def declared(self):
        """The names that the manifest has rules for."""
        path = f"{self.folder}/skillmcp.yaml"
        data = read_yaml(self.home.read(path)) if (self.home / path).exists() else {}
        layers = filter(None, [data, *(data.get("projects") or {}).values()])
        keys = {key for layer in layers for section in ("skills", "mcp") for key in layer.get(section) or ()}
        names = {key.rpartition("/")[2] for key in keys}
        names |= {name for source in OFFERED if f"{source}/*" in keys for name in OFFERED[source]}
        return {name for name in names if name.isalpha()}

    def present(self, places=(*SERVER_MAPS, *SKILL_ROOTS)):
        """The place and name of each server or skill there."""
        return sorted((key for key in servers_and_skills(self.home) if key[0] in places and key[1].isalpha()), key=str)

    def one_present(self, places):
        present = self.present(places) or [(places[0], SKILLS[0])]
        name = self.name_among({name for _, name in present})
        return self.pick(*(key for key in present if key[1] == name))

    def name(self, *, declared=0.6):
        names = self.declared() if self.chance(declared) else None
        return self.name_among(names or {name for _, name in self.present()})

    def layer(self, probability=0.3):
        if self.folder in PROJECTS:
            return ""
        return self.maybe(f"--project ~/{self.pick(*PROJECTS)}", probability)

    def overwrite(self):
        return self.maybe(_OVERWRITE, 0.6)

    def editing(self):
        """The options of a command that edits the manifest."""
        return "--no-apply" if self.chance(0.1) else self.overwrite()

    def entries(self):
        """The numbers in the journal, newest first."""
        names = os.listdir(self.home / JOURNAL) if (self.home / JOURNAL).exists() else []
        return sorted((int(name.partition("-")[0]) for name in names if name[0].isdigit()), reverse=True)

    # Commands

    def apply(self):
        if self.chance(0.5):
            self.edit_manifest()
        self.command("apply", self.overwrite())

    def update(self):
        if not (self.home / self.folder / "skillmcp.lock").exists():
            self.command("add UPSTREAM", self.overwrite())
        self.by_hand("publish", self.name_among(OFFERED["up"]))
        self.command("update", self.overwrite())

    def destroy(self):
        self.command("destroy", self.overwrite())

    def switch(self):
        name = self.pick("'*'", "'d*'") if self.chance(0.25) else self.name()
        flag = self.maybe("--model", 0.4) if name not in SERVERS else ""
        self.command(self.pick("disable", "disable", "enable"), name, flag, self.layer(), self.editing())

    def switch_off_and_on(self):
        name, layer = self.name(), self.layer()
        self.command("disable", name, layer, self.overwrite())
        if self.chance(0.3):
            self.edit_by_hand()
        if (self.home / self.folder).exists():
            self.command("enable", name, layer, self.overwrite())

    def add_server(self):
        name = self.name_among(SERVERS)
        if name == "docs":
            definition = ["--url https://example.com/run-docs", self.maybe("-H 'Authorization: Bearer SECRET'")]
        else:
            definition = [self.maybe(f"--env {name.upper()}_TOKEN=SECRET"), f"-- run-{name}"]
        self.command("add", name, self.layer(), self.editing(), *definition)

    def add_skills(self):
        name = self.name_among(SKILLS)
        source = f"~/{LIBRARY}" if name in OFFERED["lib"] else "UPSTREAM"
        self.command("add", source + self.maybe(f"@{name}"), self.layer(), self.overwrite())

    def remove(self):
        self.command("remove", self.name(), self.layer(0.1), self.editing())

    def move(self):
        self.command("move", self.name(declared=1), self.layer(0.8), self.maybe("--copy", 0.3), self.editing())

    def forget(self):
        self.command("forget", self.name(declared=1))

    def new(self):
        self.command("new", self.name_among([*SKILLS, "fresh", "newer"]), "-d About.", self.layer(), self.overwrite())

    def edit(self):
        self.command("edit", self.name(declared=0.8), self.overwrite())

    def import_all(self):
        self.command("import", self.maybe(self.pick(*AGENTS)), self.maybe("--save-secrets", 0.7), self.layer(0.1))

    def import_name(self):
        self.last_name = self.pick(self.last_name, None)
        name = self.name(declared=0)
        self.command("import", name, self.maybe("--save-secrets", 0.7), self.maybe(_OVERWRITE, 0.3))
        if self.chance(0.6):
            self.command("apply", self.overwrite())

    def undo(self):
        if not self.entries():
            self.apply()
        number = self.maybe(str(self.pick(*self.entries()[1:3], *self.entries() or [1])), 0.75)
        self.command("undo", number, self.overwrite())

    def purge(self):
        self.command(
            "history --purge", self.maybe(f"--keep {self.pick(1, 2, 3)}", 0.7), self.maybe(f"-f ~/{self.folder}")
        )

    # What happens in between

    def mend(self, errors):
        if self.walk.hand_edits.folders_away():
            self.by_hand("bring_back")
        for name in sorted({*re.findall(r"\w+", errors)} & {*SERVERS, *SKILLS}):
            self.by_hand("delete_rules", self.folder, name)
        if self.walk.runner.plan_errors(self.folder):
            self.by_hand("delete_rules", self.folder, "*")

    def edit_manifest(self):
        if self.chance(0.6):
            name = self.name_among([*SERVERS, *SKILLS, "*"])
            rule = self.pick(*(rule for rule in RULES if rule[1].endswith(name)))
            self.by_hand("put_rule", self.folder, (self.pick(None, None, *PROJECTS), *rule))
        elif self.chance(0.5):
            self.by_hand("delete_rules", self.folder, self.name(declared=1))
        else:
            self.by_hand("set_agents", self.folder, self.dice.sample(AGENTS, self.pick(1, 2, 3, 5, 10)))

    def touch_server(self):
        place, name = self.one_present(SERVER_MAPS)
        index = SERVER_MAPS.index(place)
        edits = [("edit_server", index, name), ("save_agents_key", index, name)] * 2
        edits += [("rewrite_config", index), ("put_server", index, name, None), ("set_variable",)]
        edits += [("put_server", self.pick(index, *range(5)), self.name_among(SERVERS), self.pick(*VARIANTS))]
        self.by_hand(*self.pick(*edits))

    def touch_skill(self):
        root, name = self.one_present(SKILL_ROOTS)
        folder = f"{self.pick(root, root, root, root, LIBRARY, f'{self.folder}/skills')}/{name}"
        edits = [("append_to", f"{folder}/{file}") for file in ("SKILL.md", "SKILL.md", "docs/guide.md", "extra.md")]
        edits += [("delete", folder), ("delete", f"{folder}/docs"), ("add_private_file", folder)]
        edits += [("put_skill", root, self.name_among(SKILLS), self.pick(*VARIANTS), self.pick(*SKILL_FORMS))]
        self.by_hand(*self.pick(*edits))

    def change_machine(self):
        if self.walk.hand_edits.folders_away():
            self.by_hand("bring_back")
        elif self.chance(0.6):
            self.by_hand("take_away", self.pick(*REMOVABLE))
        else:
            self.by_hand("switch_home", self.pick(*OTHER_HOMES))
