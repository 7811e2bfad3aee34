"""The settings of our plugin, as `scope.mjs` reads them and as a plan words them."""

from collections.abc import Iterator
from typing import Any

from reconciler.disk import within

SCOPE_ID = "skillmcp_scope"
Config = dict[str, Any]


def _table(config: Config, profile: str | None) -> Config:
    return (config.get("profiles") or {}).get(profile) or config


def settings_at(config: Config, profile: str | None, folder: str | None) -> Config:
    """What a plugin does for an agent in this folder, decided as `scope.mjs` decides it."""
    table = _table(config, profile)
    projects: dict[str, Config] = table.get("projects") or {}
    if folder in projects:
        return projects[folder]
    holding = [path for path in projects if folder and within(folder, path)]
    return projects[max(holding, key=len)] if holding else table


def hidden_at(config: Config, profile: str | None, folder: str | None) -> set[str]:
    return set(settings_at(config, profile, folder).get("hide") or ())


def effects(config: Config) -> set[str]:
    usual = set(_effects(config))
    said = set(usual)
    for profile in config.get("profiles") or ():
        own = set(_effects(_table(config, profile)))
        said.update(f"in profile {profile}, {effect}" for effect in own - usual)
        said.update(f"in profile {profile}, lacks the rule that {effect}" for effect in usual - own)
    return said


def _effects(table: Config) -> Iterator[str]:
    usually, shown = hidden_at(table, None, None), set()
    for path, project in (table.get("projects") or {}).items():
        here = hidden_at(table, None, path)
        yield from (f"hides {name} in {path}" for name in here - usually)
        yield from (f"keeps {name} to {path}" for name in usually - here)
        shown |= usually - here
        if project.get("skills"):
            yield f"mounts the skills of {path}"
    yield from (f"hides {name} everywhere" for name in usually - shown)
