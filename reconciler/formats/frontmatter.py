"""A skill's frontmatter: what it says, whether it is valid, and splices into it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF, SKILL_NAME, Flags, LoadCheck, SkillMetadata, plain_name
from reconciler.formats.text import decode, line_end_hint
from reconciler.formats.yaml_read import Yaml

MODEL_KEY, USER_KEY = "disable-model-invocation", "user-invocable"
FLAG_KEYS = (MODEL_KEY, USER_KEY)
NO_FRONTMATTER = "it does not start with a `---` line"
_FENCES = re.compile(r"\ufeff?---\r?\n(.*?)^---\r?$", re.S | re.M)
_MISSPELLED = {"disableModelInvocation": MODEL_KEY, "modelInvocable": MODEL_KEY, "userInvocable": USER_KEY}
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
# The commonest frontmatter, in a form that cannot mean anything else; it skips the YAML parser.
_SIMPLE = re.compile(
    rb"---\nname: (?!(?:true|false|null)\n)([a-z][a-z0-9]*(?:-[a-z0-9]+)*)\n"
    rb"description: ([A-Za-z][!-\"$-9;-~]*(?: [!-\"$-9;-~]+)+)\n---\n"
)
# With both flags off, nothing else tells a machine without our ledger which of them the author chose.
_MARK = "# skillmcp set {} to switch this skill off."
_MARK_LINE = rf"(?m)^{re.escape(_MARK).replace(re.escape('{}'), f'({MODEL_KEY}|{USER_KEY})')}\r?\n"


def boolean(value: object) -> bool | None:
    """What a value means as a switch, if anything."""
    return bool(value) if value in (0, 1) else _BOOLEANS.get(str(value).lower())


def _invalid(message: str, line: int, hint: str) -> Failure:
    return Failure(Code.INVALID_SKILL, message, line=line, hint=hint)


@contextmanager
def _below_the_fence() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failure.problems = [problem._replace(line=(problem.line or 0) + 1) for problem in failure.problems]
        raise


class Frontmatter:
    """The text of a skill's Markdown file, with the YAML at its top parsed."""

    def __init__(self, text: str) -> None:
        fences = _FENCES.match(text)
        if not fences and re.match(r"\ufeff?---\r?\n", text):
            raise _invalid("its frontmatter never ends", 1, "End it with a line that is exactly `---`.")
        if not fences:
            hint = "Make `---` the whole first line, followed by name, description and another `---`."
            raise _invalid(NO_FRONTMATTER, 1, line_end_hint(text[:8]) or hint)
        self._before, self._inside, self._after = text[: fences.start(1)], fences[1], text[fences.end(1) :]
        self.body = self._after.partition("\n")[2]
        with _below_the_fence():
            self.yaml = Yaml(self._inside, any_tag=True)
        if not isinstance(self.yaml.data, dict | None):
            raise _invalid("its frontmatter is not a map", 2, "Write `name:` and `description:` there.")
        self.data: dict[str, object] = self.yaml.data or {}

    def line(self, key: str) -> int:
        return self.yaml.line([key]) + 1

    @property
    def marked_key(self) -> str | None:
        """The flag that a comment says is ours, while both flags are off."""
        mark = re.search(_MARK_LINE, self._inside) if flags_of(self.data) == OFF else None
        return mark[1] if mark else None

    def rewrite(self, values: Mapping[str, object], marked_key: str | None = None) -> str:
        """The whole file with these keys set, or removed for None. Only a mark for `marked_key` is left in it."""
        from reconciler.formats import yaml_edit

        wanted = {key: value for key, value in {**self.data, **values}.items() if values.get(key, True) is not None}
        with _below_the_fence():
            inside = yaml_edit.rewrite(self.yaml, wanted, {})
        if "# skillmcp" in inside:
            inside = re.sub(_MARK_LINE, "", inside)
        if marked_key:
            inside += _MARK.format(marked_key) + self.yaml.text.newline
        return self._before + inside + self._after

    def metadata(self, path: str = "") -> SkillMetadata:
        """Raises the first thing that makes it invalid."""
        name, description = self._text("name"), self._text("description")
        if not SKILL_NAME.fullmatch(name):
            hint = "Use lower-case letters and digits, with single hyphens between words."
            raise _invalid("its name is not valid", self.line("name"), hint)
        for wrong, right in _MISSPELLED.items():
            if wrong in self.data:
                raise _invalid(f"`{wrong}` is not supported", self.line(wrong), f"Use `{right}`.")
        for key in FLAG_KEYS:
            if key in self.data and boolean(self.data[key]) is None:
                raise _invalid(f"`{key}` is not a boolean", self.line(key), "Write true or false.")
        return SkillMetadata(
            name,
            description,
            flags_of(self.data),
            bom=self._before.startswith("\ufeff"),
            internal=_is_internal(self.data),
            failed=_metadata_faults(self.data, path, self.line("metadata")),
            marked_key=self.marked_key,
            other_keys=tuple(key for key in self.data if key not in ("name", "description")),
        )

    def _text(self, key: str) -> str:
        value = self.data.get(key)
        if not isinstance(value, str) or not value:
            raise _invalid(f"`{key}` is missing or is not text", self.line(key), f'Write {key}: "...".')
        return value


def _is_internal(keys: Mapping[str, object]) -> bool:
    more = keys.get("metadata")
    return isinstance(more, dict) and bool(boolean(more.get("internal")))


def _metadata_faults(keys: Mapping[str, object], path: str, line: int) -> dict[LoadCheck, Problem]:
    more = keys.get("metadata")
    if more is None or (isinstance(more, dict) and not isinstance(more.get("short-description"), list | dict)):
        return {}
    message, hint = "`metadata` is not a map of texts", "Write `key: value` lines below it."
    return {LoadCheck.METADATA_IS_MAP: Problem(Code.INVALID_SKILL, message, path, line, hint)}


def flags_of(keys: Mapping[str, object]) -> Flags:
    return Flags(model=boolean(keys.get(MODEL_KEY)) is not True, user=boolean(keys.get(USER_KEY)) is not False)


def keys_for(flags: Flags, base: Flags) -> dict[str, bool]:
    """The keys that turn `base` into `flags`."""
    keys = {}
    if flags.model != base.model:
        keys[MODEL_KEY] = not flags.model
    if flags.user != base.user:
        keys[USER_KEY] = flags.user
    return keys


def read_metadata(data: bytes, path: str, folder_name: str) -> SkillMetadata:
    """Never raises: an invalid skill keeps its likeliest name, so that it can be reported."""
    try:
        text = decode(data)
        if simple := _SIMPLE.match(data):
            return SkillMetadata(simple[1].decode(), simple[2].decode())
        return Frontmatter(text).metadata(path)
    except Failure as failure:
        return _invalid_metadata(data, failure.problem._replace(path=path), folder_name)


def _invalid_metadata(data: bytes, problem: Problem, folder_name: str) -> SkillMetadata:
    from reconciler.formats.loose_frontmatter import read_loosely

    keys, failed = read_loosely(data, problem)
    own_name, description = (
        str(text) if isinstance(text, str) else "" for text in map(keys.get, ("name", "description"))
    )
    usual = re.search(rf"""^name: *["']?({SKILL_NAME.pattern})["']?\s*$""", data[:4096].decode(errors="replace"), re.M)
    name = usual[1] if usual else plain_name(folder_name) or plain_name(own_name) or "skill"
    return SkillMetadata(
        name,
        description,
        flags_of(keys)._replace(user=bool(boolean(keys.get(USER_KEY, True)))),
        problem,
        bom=data.startswith("\ufeff".encode()),
        internal=_is_internal(keys),
        failed=failed | _metadata_faults(keys, problem.path or "", 2),
        own_name=own_name if own_name not in ("", name) else None,
    )


def with_keys(text: str, values: Mapping[str, object]) -> str:
    """For a copy of a skill: its Markdown with these keys set, and mended first if it is only nearly valid."""
    return _mended(text).rewrite(values)


def is_set(text: str, key: str) -> bool:
    """Whether a skill's Markdown has this key as `true`, in frontmatter that is at least nearly valid."""
    try:
        return key in text and _mended(text).data.get(key) is True
    except Failure:
        return False


def _mended(text: str) -> Frontmatter:
    try:
        return Frontmatter(text)
    except Failure:
        from reconciler.formats.loose_frontmatter import repaired

        return Frontmatter(repaired(text))
