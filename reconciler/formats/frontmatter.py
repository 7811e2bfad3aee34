"""A skill's frontmatter: whether dsh loads it, and splices into it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import ON, SKILL_NAME, Flags, SkillMetadata
from reconciler.formats import yaml_edit
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml

MODEL_KEY, USER_KEY = "disable-model-invocation", "user-invocable"
NO_FRONTMATTER = "it does not start with a `---` line"
_FENCES = re.compile(r"\ufeff?---\r?\n(.*?)^---\r?$", re.S | re.M)
_MISSPELLED = {"disableModelInvocation": MODEL_KEY, "modelInvocable": MODEL_KEY, "userInvocable": USER_KEY}
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
# The commonest frontmatter, in a form that cannot mean anything else; it skips the YAML parser.
_SIMPLE = re.compile(
    rb"---\nname: (?!(?:true|false|null)\n)([a-z][a-z0-9]*(?:-[a-z0-9]+)*)\n"
    rb"description: ([A-Za-z][!-\"$-9;-~]*(?: [!-\"$-9;-~]+)+)\n---\n"
)


def boolean(value: Any) -> bool | None:
    return bool(value) if value in (0, 1) else _BOOLEANS.get(str(value).lower())


@contextmanager
def _below_the_fence() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failure.problems = [problem._replace(line=(problem.line or 0) + 1) for problem in failure.problems]
        raise


class Frontmatter:
    def __init__(self, text: str) -> None:
        if not (fences := _FENCES.match(text)):
            if re.match(r"\ufeff?---\r?\n", text):
                raise Failure(
                    Code.INVALID_SKILL,
                    "its frontmatter never ends",
                    line=1,
                    hint="End it with a line that is exactly `---`.",
                )
            hint = "Make `---` the whole first line, followed by name, description and another `---`."
            raise Failure(Code.INVALID_SKILL, NO_FRONTMATTER, line=1, hint=hint)
        self._before, self._after = text[: fences.start(1)], text[fences.end(1) :]
        self.body = self._after.partition("\n")[2]
        with _below_the_fence():
            self.yaml = Yaml(fences[1], any_tag=True)
        if not isinstance(self.yaml.data, dict | None):
            raise Failure(
                Code.INVALID_SKILL,
                "its frontmatter is not a map",
                line=2,
                hint="Write `name:` and `description:` there.",
            )
        self.data: dict[str, Any] = self.yaml.data or {}

    def line(self, key: str) -> int:
        return self.yaml.line([key]) + 1

    def rewrite(self, values: Mapping[str, Any]) -> str:
        """The whole file with these keys set, or removed for None."""
        wanted = {**self.data, **values}
        wanted = {key: value for key, value in wanted.items() if values.get(key, True) is not None}
        with _below_the_fence():
            return self._before + yaml_edit.rewrite(self.yaml, wanted, {}) + self._after

    def head(self) -> SkillMetadata:
        """Raises the reason for which dsh would drop the skill."""
        for key in ("name", "description"):
            if not isinstance(self.data.get(key), str) or not self.data[key]:
                raise Failure(
                    Code.INVALID_SKILL,
                    f"`{key}` is missing or is not text",
                    line=self.line(key),
                    hint=f'Write {key}: "...".',
                )
        if not SKILL_NAME.fullmatch(self.data["name"]):
            hint = "Use lower-case letters and digits, with single hyphens between words."
            raise Failure(Code.INVALID_SKILL, "its name is not valid", line=self.line("name"), hint=hint)
        for wrong, right in _MISSPELLED.items():
            if wrong in self.data:
                raise Failure(
                    Code.INVALID_SKILL, f"`{wrong}` is not supported", line=self.line(wrong), hint=f"Use `{right}`."
                )
        for key in (MODEL_KEY, USER_KEY):
            if key in self.data and boolean(self.data[key]) is None:
                raise Failure(
                    Code.INVALID_SKILL, f"`{key}` is not a boolean", line=self.line(key), hint="Write true or false."
                )
        metadata = self.data.get("metadata")
        internal = isinstance(metadata, dict) and bool(boolean(metadata.get("internal")))
        bom = self._before[0] != "-"
        return SkillMetadata(self.data["name"], self.data["description"], flags_of(self.data), None, bom, internal)


def flags_of(keys: Mapping[str, Any]) -> Flags:
    return Flags(boolean(keys.get(MODEL_KEY)) is not True, boolean(keys.get(USER_KEY)) is not False)


def keys_for(flags: Flags, base: Flags) -> dict[str, bool]:
    """The keys that turn `base` into `flags`."""
    keys = {MODEL_KEY: not flags.model} if flags.model != base.model else {}
    return keys | ({USER_KEY: flags.user} if flags.user != base.user else {})


def read_head(data: bytes, path: str, folder_name: str) -> SkillMetadata:
    """Never raises: a skill that dsh drops keeps its likeliest name, so that it can be reported."""
    try:
        text = decode(data)
        if simple := _SIMPLE.match(data):
            return SkillMetadata(simple[1].decode(), simple[2].decode())
        return Frontmatter(text).head()
    except Failure as failure:
        problem: Problem = failure.problem
        start = data[:4096].decode(errors="replace")
        name = re.search(rf"""^name: *["']?({SKILL_NAME.pattern})["']?\s*$""", start, re.M)
        return SkillMetadata(name[1] if name else folder_name, "", ON, problem._replace(path=path))
