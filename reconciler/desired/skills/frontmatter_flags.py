"""The two flags in a skill's own frontmatter, as its author left them and as they will be.

Take a skill whose author set neither flag. Another manifest has set `user-invocable: false`. This manifest has set
`disable-model-invocation: true` before, and its rule for that is now gone. Then:

| Method | Gives |
|---|---|
| `skill.metadata.flags` | off, as the file stands |
| `authors` | on |
| `without_ours` | model only |
| `once_applied` | model only, unless this plan calls `set` |
"""

from functools import cached_property

from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Label
from reconciler.core.skills import SKILL_FILE, File, Files, Flags, Skill
from reconciler.core.slots import FLAGS, Role, Slot
from reconciler.disk.skill_files import content_of
from reconciler.formats.frontmatter import FLAG_KEYS, MODEL_KEY, USER_KEY, Frontmatter, flags_of, keys_for
from reconciler.formats.text import decode
from reconciler.formats.tree import settled
from reconciler.observed.inputs import Inputs


class FrontmatterFlags:
    """Reads through the flags that manifests have set, and sets new ones."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self._ownership = inputs, inputs.ownership
        self._to_be_set: dict[str, Flags] = {}
        """By file, what this plan sets."""

    @cached_property
    def _keys_ever_set(self) -> list[str]:
        """The two flags, and any agent's own key."""
        recorded = (slot.selector[0] for slot in self._ownership.records if slot.format == FLAGS)
        return list(dict.fromkeys([*FLAG_KEYS, *recorded]))

    def authors_keys(self, skill: Skill) -> dict[str, object]:
        """What to put back to undo every manifest's flags in the skill's file. None removes a key."""
        marked = skill.metadata.marked_key
        keys: dict[str, object] = {marked: None} if marked else {}
        if skill.file in self._ownership.flagged_files:
            for key in self._keys_ever_set:
                if self._ownership.still_set(slot := Slot(FLAGS, skill.file, (key,))):
                    keys[key] = self.inputs.snapshot.document(slot).recall(self._ownership.records[slot].previous)
        return keys

    def as_authored(self, skill: Skill, files: Files) -> dict[str, File]:
        """The skill's files without the flags that manifests have set, which are no part of it."""
        keys = {} if skill.metadata.problem or SKILL_FILE not in files else self.authors_keys(skill)
        if not keys:
            return dict(files)
        text = Frontmatter(decode(content_of(files[SKILL_FILE]))).rewrite(keys)
        return {**files, SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}

    def authors(self, skill: Skill) -> Flags:
        """The flags as they were before any manifest, on any machine, touched them."""
        now = skill.metadata.flags
        keys = {} if skill.metadata.problem else self.authors_keys(skill)
        return flags_of({MODEL_KEY: not now.model, USER_KEY: now.user} | settled(keys)) if keys else now

    def without_ours(self, skill: Skill) -> Flags:
        """The flags as they would be if this manifest had set none."""
        if skill.file not in self._ownership.flagged_files or skill.metadata.problem:
            return skill.metadata.flags
        return flags_of({key: self._ownership.without_our_switch(slot) for key, slot in _slots(skill).items()})

    def once_applied(self, skill: Skill) -> Flags:
        return self._to_be_set.get(skill.file) or self.without_ours(skill)

    def set(self, claims: Claims, label: Label, skill: Skill, flags: Flags) -> None:
        """Claim whichever keys it takes to give the skill's own file these flags."""
        authors, present = self.authors(skill), self.without_ours(skill)
        # A key that another manifest or machine has set goes back to the author's value.
        put_back = settled(self.authors_keys(skill))
        keys = {key: put_back.get(key) for key in keys_for(flags, present)} | keys_for(flags, authors)
        for key, value in keys.items():
            claims.add(_slots(skill)[key], Claim(label, value, Role.SWITCH, str(flags)))
        if keys:
            self._to_be_set[skill.file] = flags


def _slots(skill: Skill) -> dict[str, Slot]:
    return {key: Slot(FLAGS, skill.file, (key,)) for key in FLAG_KEYS}
