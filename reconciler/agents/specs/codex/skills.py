"""Codex's skills. It ignores a skill's flags, and reads a policy in agents/openai.yaml instead."""

import os
from contextlib import suppress

from reconciler.agents.skills import AgentSkills
from reconciler.core.problems import Failure
from reconciler.core.skills import ON, USER_ONLY, File, Flags, Skill
from reconciler.disk.skill_files import content_of, files_of, read_file
from reconciler.formats import tree, yaml_edit
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml

_POLICY = "agents/openai.yaml"
_IMPLICIT = ("policy", "allow_implicit_invocation")


class CodexSkills(AgentSkills):
    """Keeps a skill from Codex's model, or opens it, by the policy in a copy."""

    def state_by_files(self, skill: Skill) -> Flags:
        is_barred = _bars_model(_policy_of(skill))
        return super().state_by_files(skill) & (USER_ONLY if is_barred else ON)

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return flags.model and super().can_link(skill, flags)

    def opened_to_model(self, skill: Skill) -> Skill | None:
        if not _bars_model(_policy_of(skill)):
            return None
        return skill._replace(listed=lambda: _with_policy(files_of(skill), implicit=True))

    def adapted(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        files = super().adapted(files, flags)
        return files if flags.model else _with_policy(files, implicit=False)


def _policy_of(skill: Skill) -> File | None:
    return skill.listed().get(_POLICY) if skill.listed else read_file(os.path.join(str(skill.target), _POLICY))


def _bars_model(policy: File | None) -> bool:
    with suppress(Failure):  # a file that cannot be parsed sets no policy
        return bool(policy and tree.dig(Yaml(decode(content_of(policy)), any_tag=True).data, _IMPLICIT) is False)
    return False


def _with_policy(files: dict[str, File], *, implicit: bool) -> dict[str, File]:
    old = files.get(_POLICY)
    document = Yaml(decode(content_of(old)) if old else "", any_tag=True)
    tree.dig(document.data, _IMPLICIT)  # refuses a file of another shape
    wanted = tree.edited(document.data or {}, {_IMPLICIT: implicit}, {})
    return files | {_POLICY: File.of_text(yaml_edit.rewrite(document, wanted, {}), like=old)}
