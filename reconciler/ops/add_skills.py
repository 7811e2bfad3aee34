"""add: skills from a source."""

from collections.abc import Sequence
from dataclasses import dataclass

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import rule_name
from reconciler.engine.sync import ManifestEdit
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import BUILTIN, source_address
from reconciler.manifest.values import left_out
from reconciler.ops.editing import EditRequest
from reconciler.ops.reading import Reading, skill_in_profile
from reconciler.ops.request import Proposal
from reconciler.ops.skill_targets import SkillTarget, parse_skill_target
from reconciler.sources.git.address import split_skill


def are_more_skills(target: str, words: Sequence[str]) -> bool:
    """Whether the words after a target name skills, and are not a server's command."""
    has_skill = [bool(split_skill(word)[1]) for word in (target, *words)]
    return all(word.startswith("@") or (has_skill[0] and has) for word, has in zip(words, has_skill[1:], strict=True))


@dataclass(frozen=True)
class AddSkills(EditRequest):
    """Add a source, and some of its skills or all of them."""

    target: str
    alias: str | None = None
    """The name for a source that is new, or else for the one skill that is added."""
    more: tuple[str, ...] = ()
    """Further targets. `@SKILL` is from the source of the one before it."""

    @property
    def command(self) -> str:
        return " ".join(["add", *(target.partition("?")[0] for target in (self.target, *self.more))])

    def propose(self, reading: Reading) -> Proposal:
        if self.layer.profile:
            raise skill_in_profile()
        layer = reading.chosen_layer(self.layer) or reading.manifest.default_layer
        targets, draft = self._targets(reading), reading.draft(may_start_personal=True)
        keys = [select_skill(draft, layer, _as_the_manifest_has_it(reading, target)) for target in targets]
        is_one_skill = len(keys) == 1 and not is_glob(keys[0])
        is_known = _is_known(reading, targets[0])
        if self.alias and is_known and not is_one_skill and self.alias != targets[0].source:
            message = f"the source is already named {targets[0].source}, and several skills cannot all be {self.alias}"
            raise Failure(Code.USAGE, message, hint="Add the one skill that is to have that name by itself.")
        if self.alias and is_known and is_one_skill:
            value = draft.section(layer, Kind.SKILL)[keys[0]]
            draft.set(
                layer, Kind.SKILL, keys[0], Inline((value if isinstance(value, dict) else {}) | {"as": self.alias})
            )
        return self.proposal(reading, ManifestEdit(draft, keys))

    def _targets(self, reading: Reading) -> list[SkillTarget]:
        first = parse_skill_target(reading, self.target)
        targets = [first if _is_known(reading, first) else first._replace(source=self.alias or first.source)]
        for word in self.more:
            if not word.startswith("@"):
                targets.append(parse_skill_target(reading, word))
                continue
            last = targets[-1] if targets[-1].skill else targets.pop()  # `SOURCE @a` is not all of SOURCE
            targets.append(last._replace(skill=rule_name(word[1:]) or word))
        return targets


def _is_known(reading: Reading, target: SkillTarget) -> bool:
    source = reading.manifest.sources.get(target.source)
    return target.address == BUILTIN or bool(source and source.address == target.address)


def _as_the_manifest_has_it(reading: Reading, target: SkillTarget) -> SkillTarget:
    """Spelled like the rule that the skill has already, if it has one."""
    if not (target.skill and _is_known(reading, target)):
        return target
    name = reading.manifest.installed_name(target.source, target.skill)
    return target._replace(skill=reading.manifest.key_of(target.source, name).rpartition("/")[2])


def select_skill(draft: Draft, layer: LayerId, target: SkillTarget) -> str:
    """Make the draft install the target. Returns the key that does."""
    key = f"{_source_for(draft, target)}/{target.skill or '*'}"
    value = draft.section(layer, Kind.SKILL).get(key)
    if not isinstance(value, dict) or value == left_out():
        draft.switch(layer, Kind.SKILL, key, True)
    return key


def _source_for(draft: Draft, target: SkillTarget) -> str:
    """Several sources may have one address, so the one that was named comes first."""
    declared = draft.section(GLOBAL, Kind.SOURCE).get(target.source)
    if declared and source_address(declared) == target.address:
        return target.source
    return BUILTIN if target.address == BUILTIN else draft.source(target.address, target.source)
