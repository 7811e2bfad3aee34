"""A skill from Markdown that may lack a name, a description or any frontmatter."""

import re
from collections.abc import Mapping

from reconciler.claims.contents import generated
from reconciler.core.problems import Code, Failure, unloadable
from reconciler.core.skills import File
from reconciler.formats.frontmatter import Frontmatter, read_head
from reconciler.formats.text import Text
from reconciler.manifest.layers import slug


def new_skill(text: str, path: str, given: Mapping[str, str]) -> tuple[str, File]:
    """A skill's name and file from Markdown. Keys that are not `given`, and the body, stay verbatim."""
    if not re.match(r"\ufeff?---\r?\n", text):
        newline = Text(text).newline
        text = f"---{newline}---{newline}{newline}" + text.removeprefix("\ufeff")
    document = Frontmatter(text)
    prose = re.sub(r"^(```|~~~).*?^\1", "", document.body, flags=re.M | re.S)
    heading = re.search(r"^#{1,6} +(.+)", prose, re.M)
    paragraph = re.search(r"^[^\W\d_].*", prose, re.M)
    named = document.data.get("name") or document.data.get("title") or (heading[1] if heading else "")
    values = {
        "name": slug(str(named)),
        "description": document.data.get("description") or (paragraph[0].strip() if paragraph else ""),
    }
    values |= given
    for key, option in (("name", "NAME"), ("description", "--description")):
        if not values[key]:
            raise Failure(Code.LEFT_OUT, f"the skill has no {key}", hint=f"Give {option}.")
    file = generated(document.rewrite(values))
    assert isinstance(file.content, bytes)
    if problem := read_head(file.content, path, "").problem:
        raise unloadable(problem._replace(path=None, line=None))  # the line is in text that we made
    return values["name"], file
