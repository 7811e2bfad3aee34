"""Codex ignores a skill's flags, and reads agents/openai.yaml instead."""

import os
from contextlib import suppress

from reconciler.claims.contents import generated
from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE, File, Skill
from reconciler.disk import content_of
from reconciler.formats import tree, yaml_edit
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml

POLICY = "agents/openai.yaml"
_IMPLICIT = ("policy", "allow_implicit_invocation")


def is_plain(skill: Skill) -> bool:
    """Codex skips a SKILL.md that is a link or starts with a BOM."""
    return not skill.metadata.bom and skill.file == os.path.join(str(skill.target), SKILL_FILE)


def bars_model(policy: File | None) -> bool:
    with suppress(Failure):  # a file that cannot be parsed sets no policy
        return bool(policy and tree.dig(Yaml(decode(content_of(policy)), any_tag=True).data, _IMPLICIT) is False)
    return False


def with_policy(files: dict[str, File], *, implicit: bool) -> dict[str, File]:
    document = Yaml(decode(content_of(files[POLICY])) if POLICY in files else "", any_tag=True)
    tree.dig(document.data, _IMPLICIT)  # refuses a file of another shape
    wanted = tree.edited(document.data or {}, {_IMPLICIT: implicit}, {})
    return files | {POLICY: generated(yaml_edit.rewrite(document, wanted, {}))}
