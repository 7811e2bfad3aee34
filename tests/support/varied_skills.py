"""Skills whose descriptions vary as real ones do, and the skill lists that real agents make of them."""

import json
import random
import re

_WORDS = 'review deploy the a migration when user asks for tests <file> R&D it\'s "quoted" changelog and of'
_FOREIGN = "größe déjà 日本語の説明 обзор 🚀 —"


def write_skills(home, count, folder="dotfiles/skills"):
    """Each name starts with `sk`."""
    rng = random.Random(count)
    for number in range(count):
        name = f"sk{rng.choice(['', '-api', '-release-notes'])}-{number}"
        words = _WORDS.split() + _FOREIGN.split() * (number % 4 == 0)
        length = 400 if number % 17 == 3 else rng.choice([3, 10, 25, 50, 80])
        description = " ".join(rng.choices(words, k=length))
        keys = f"description: {json.dumps(description, ensure_ascii=False)}\n"
        if number % 5 == 1:
            keys = f"description: |\n  {description}\n  A second line.\n\n  A second paragraph.\n"
        if number % 6 == 2:
            keys += "when_to_use: Whenever the build is red.\n"
        if number % 9 == 4:
            keys += "disable-model-invocation: true\n"
        home.write(f"{folder}/{name}/SKILL.md", f"---\nname: {name}\n{keys}---\nBody.\n")


def texts_in(data):
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from texts_in(value)


def compact(data):
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def declared_tools(request):
    return [one for tool in request.get("tools", ()) for one in tool.get("functionDeclarations", [tool])]


_LISTS = {
    "dsh": (r"<system-reminder>\nA skill is.*?</system-reminder>", r"^- `(.+?)`: (.*)$"),
    "claude": (r"The following skills are available.*?\n\n.*?(?=\n\n|\Z)", r"^- (\S+?)(?: \(\S+\))?(?:: (.*))?$"),
    "codex": (r"<skills_instructions>.*</skills_instructions>", r"^- (\S+): (?:(.*) )?\(file: .*$"),
    "gemini": (r"# Available Agent Skills.*?</available_skills>", r"(?s)<name>(.*?)</name>\s*<description>(.*?)</desc"),
    "opencode": (
        r"Skills provide specialized.*</available_skills>",
        r"(?s)<name>(.*?)</name>\s*<description>(.*?)</desc",
    ),
    "copilot": (
        r"<available_skills>\n<skill>.*</available_skills>",
        r"(?s)<name>(.*?)</name>\s*<description>(.*?)</desc",
    ),
    "qwen": (
        r"<system-reminder>\nThe following skills.*</system-reminder>",
        r"(?s)<name>\n(.*?)\n</name>\s*<description>\n(.*?) \(\w+\)\n</desc",
    ),
    "kimi": (
        r"DISREGARD any earlier skill.*### Skill roots\n(?:- `[^\n]*\n)*",
        r"(?s)^- ([\w:-]+): (.*?)\n(?=- |###|  When to)",
    ),
    "cline": (r" Available skills: .*", r"([\w:-]+)[,.]()"),
}
"""For each agent, patterns for its list, and for a name and a description in it."""


def sent_skills(agent, request):
    """The characters that the request spends on skills, and the description of each skill that it names."""
    whole, entry = _LISTS[agent]
    text = next(found[0] for text in texts_in(request) if (found := re.search(whole, text, re.S)))
    described = dict(re.findall(entry, text, re.M))
    if only_named := re.search(r"\(invoke by name\): (.*)", text):
        described |= dict.fromkeys(only_named[1].split(", "), "")
    chooser = "".join(compact(tool) for tool in declared_tools(request) if tool.get("name") == "activate_skill")
    repeats = sum(len(found) + 1 for name in described for found in re.findall(f"'{name}',|\"{name}\"", chooser))
    return len(text) + repeats, described
