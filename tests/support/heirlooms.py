"""The servers and skills that a home had before skillmcp, which `destroy` must leave there."""

import os

from support.config_files import leaves
from support.hand_edits import AGENTS_KEY
from support.lived_in import DOTFILES, SERVER_MAPS, SKILL_ROOTS


def servers_and_skills(home):
    """By place and name, each server's entry and each skill's files."""
    found = {}
    for place in SERVER_MAPS:
        for name, entry in place.servers(home).items():
            found[place, name] = {keys: leaf for keys, leaf in leaves(entry).items() if keys[0] != AGENTS_KEY}
    for root in filter(lambda root: (home / root).is_dir(), SKILL_ROOTS):
        for skill in (home / root).iterdir():
            if os.path.lexists(skill / "SKILL.md") or skill.is_symlink():
                found[root, skill.name] = _files(skill)
    return found


def _files(skill):
    """What each link says, and each file's bytes and mode."""
    files = {".": os.readlink(skill)} if skill.is_symlink() else {}
    for folder, folders, names in os.walk(skill, followlinks=True):
        for path in (os.path.join(folder, name) for name in (*folders, *names)):
            name = os.path.relpath(path, skill)
            if os.path.islink(path):
                files[f"{name} (link)"] = os.readlink(path)
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    files[name] = (file.read(), oct(os.stat(path).st_mode))
    return files


def _switches(thing):
    """What holds a server or a skill back."""
    text = thing.get("SKILL.md", (b"",))[0]
    flags = {flag for flag in (b"disable-model-invocation: true", b"user-invocable: false") if flag in text}
    return flags | {key for key, off in ((("enabled",), False), (("disabled",), True)) if thing.get(key) is off}


class Heirlooms:
    """Follows what becomes of them. Each is known by its place and its name."""

    def __init__(self, home):
        self._home = home
        self._originals = servers_and_skills(home)
        self._users_own = set(self._originals)
        """Wherever the user has ever put or edited something."""
        self._adopted = set()
        self._forgotten_names = set()

    def note_hand_edit(self, before, after):
        """`before` and `after` are from `servers_and_skills`."""
        for key in {*before, *after}:
            if before.get(key) != after.get(key):
                self._originals.pop(key, None)
                self._users_own.add(key)

    def give_up(self, name):
        self._originals = {key: original for key, original in self._originals.items() if key[1] != name}

    def note_command(self, words, changes):
        """For one that succeeded, with the changes that it showed."""
        adoptions = [change for change in changes if change["action"] == "adopt"]
        names = {change["name"] for change in adoptions if not change["path"].endswith("SKILL.md")}
        if words[0] == "import":
            names.update(words[1:2])
        if names:
            self._adopted |= {key for key in servers_and_skills(self._home) if key[1] in names}
        if words[0] == "forget":
            self._forgotten_names.add(words[1])
            self.give_up(words[1])

    def note_purge(self):
        """Those that are now only in the journal may be gone."""
        now = servers_and_skills(self._home)
        self._originals = {key: original for key, original in self._originals.items() if now.get(key) == original}

    def check_after_destroy(self):
        now = servers_and_skills(self._home)
        for key, original in self._originals.items():
            assert key in now, f"gone after destroy: {key}"
            assert _switches(now[key]) <= _switches(original), f"off after destroy: {key}"
            # One that was adopted stays as it was last updated.
            assert key in self._adopted or now[key] == original, f"changed after destroy: {key}"
        for place, name in now.keys() - self._users_own:
            is_forgotten = any(forgotten in name for forgotten in self._forgotten_names)
            assert is_forgotten or self._is_beside_the_manifest(place, name), f"left after destroy: {place, name}"

    def _is_beside_the_manifest(self, place, name):
        """An agent's root may be a link to the folder in which `new` and `import` put the user's own skills."""
        own = self._home / DOTFILES / "skills" / name
        return place in SKILL_ROOTS and (self._home / place).resolve() == own.parent and not own.is_symlink()
