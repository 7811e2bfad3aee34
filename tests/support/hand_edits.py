"""What users and agents do to a home between two commands. Each does nothing where there is nothing to do it to."""

import io
import shutil

from ruamel.yaml import YAML

from support.git_server import skill
from support.lived_in import LIBRARY, OTHER_HOMES, PROJECTS, SERVER_MAPS

REMOVABLE = (*PROJECTS, LIBRARY, "volume", "stow")
"""Folders that can go away for a while, as on a disk that is not mounted."""
AWAY = "away"
AGENTS_KEY = "tools"


class HandEdits:
    """The edits, for one home."""

    def __init__(self, resident):
        self.resident, self.home, self.marks = resident, resident.home, resident.marks

    def _can_write(self, path):
        """Whether the path does not lead into a folder that is away."""
        real = (self.home / path).resolve()
        return not any(real.is_relative_to(self.home / folder) for folder in self.folders_away())

    # Servers

    def put_server(self, index, name, variant):
        """As an agent's own `mcp add` does, or with None its `mcp remove`: the file is printed anew."""
        place = SERVER_MAPS[index]
        if self._can_write(place.path):
            data = place.load(self.home)
            place.put(self.home, data, name, None if variant is None else self.resident.server(name, variant))
            is_new = not (self.home / place.path).exists()
            place.save(self.home, data)
            if is_new:
                (self.home / place.path).chmod(0o600)

    def edit_server(self, index, name):
        path = SERVER_MAPS[index].path
        if (self.home / path).exists():
            text = self.home.read(path).replace(f"run-{name}", f"run-{name}-{self.marks.plain()}")
            self.home.write(path, text.encode())

    def save_agents_key(self, index, name):
        """The agent saves an approval inside an entry."""
        place = SERVER_MAPS[index]
        data = place.load(self.home)
        if entry := place.entries(self.home, data).get(name):
            entry[AGENTS_KEY] = {self.marks.aside(): {"approval_mode": "approve"}}
            place.save(self.home, data)

    def rewrite_config(self, index):
        """The agent saves a setting of its own."""
        place = SERVER_MAPS[index]
        if (self.home / place.path).exists():
            data = place.load(self.home)
            if place.agent == "dsh":
                data.append({"id": self.marks.plain(), "disabled": True})
            else:
                data[self.marks.plain()] = 1
            place.save(self.home, data)

    def set_variable(self):
        """In the file in which `import` saves secrets."""
        (self.home / ".dsh").mkdir(exist_ok=True)
        with (self.home / ".dsh/.env").open("a") as stream:
            stream.write(f"{self.marks.plain()}=1\n")

    # Skills

    def append_to(self, path):
        """Through any links, as an editor does. A file that is missing is created, if its skill is there."""
        file = self.home / path
        if file.exists() or (file.parent / "SKILL.md").exists():
            with file.open("a") as stream:
                stream.write(f"More {self.marks.plain()}.\n")

    def add_private_file(self, folder):
        if (self.home / folder / "SKILL.md").exists():
            self.home.write(f"{folder}/.env.local", f"TOKEN={self.marks.secret()}\n").chmod(0o600)

    def delete(self, path):
        target = self.home / path
        if target.is_symlink() or target.is_file():
            target.unlink()
        elif target.exists():
            shutil.rmtree(target)

    def put_skill(self, root, name, variant, form):
        if self._can_write(root) and self._can_write("stow"):
            self.delete(f"{root}/{name}")
            self.resident.write_skill(root, name, variant, form)

    def publish(self, name):
        """Someone else's commit to the git source."""
        number = self.marks.number()
        files = {"SKILL.md": skill(name, f"Version {number}.\n"), f"docs/{number % 2}.md": f"{number}\n"}
        changes = {f"skills/{name}": None} | {f"skills/{name}/{file}": text for file, text in files.items()}
        self.resident.upstream.commit(changes)

    # Manifests

    def _edit_manifest(self, folder, change):
        path, editor, text = f"{folder}/skillmcp.yaml", YAML(), io.StringIO()
        if (self.home / path).exists():
            data = editor.load(self.home.read(path))
            change(data)
            editor.width = 10**6
            editor.dump(data, text)
            self.home.write(path, f"{text.getvalue()}# below {self.marks.plain()}\n".encode())

    def put_rule(self, folder, rule):
        self._edit_manifest(folder, lambda data: self.resident.put_rule(folder, data, rule))

    def delete_rules(self, folder, name):
        def delete(data):
            for layer in (data, *(data.get("projects") or {}).values()):
                for section in filter(None, (layer.get("skills"), layer.get("mcp"))):
                    for key in [key for key in section if key.rpartition("/")[2] == name]:
                        del section[key]
                    if not section:
                        section.fa.set_flow_style()

        self._edit_manifest(folder, delete)

    def set_agents(self, folder, agents):
        self._edit_manifest(folder, lambda data: data.update(agents=agents))

    # The machine

    def folders_away(self):
        return [folder for folder in REMOVABLE if (self.home / AWAY / folder).exists()]

    def take_away(self, folder):
        if folder not in self.folders_away() and (self.home / folder).exists():
            (self.home / AWAY / folder).parent.mkdir(parents=True, exist_ok=True)
            (self.home / folder).rename(self.home / AWAY / folder)

    def bring_back(self):
        for folder in self.folders_away():
            (self.home / AWAY / folder).rename(self.home / folder)

    def switch_home(self, variable):
        """Between an agent's usual home and its other one."""
        other = str(self.home / OTHER_HOMES[variable])
        if self.home.env.get(variable) == other:
            del self.home.env[variable]
        else:
            self.home.env[variable] = other
