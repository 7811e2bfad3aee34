"""Files beyond the stated limits are refused, within a cap on memory and processor time."""

import pytest

resource = pytest.importorskip("resource", reason="needs resource limits")

MANIFEST, PATCH, SKILL = "dotfiles/skillmcp.yaml", ".dsh/cordis.patch.yml", ".dsh/skills/a/SKILL.md"
JSON, JSONC, TOML = ".claude.json", ".cursor/mcp.json", ".codex/config.toml"
DEEP, ALIASES, LONG = "nested more than 100 levels", "aliases expand to more than 200,000", "4,000,000 characters"
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


def nested(depth, inside=""):
    return "[" * depth + inside + "]" * depth


CASES = {
    "long manifest": (MANIFEST, "# pad\n" * 700_000, LONG),
    "long patch": (PATCH, "- id: a\n" * 600_000, LONG),
    "deep manifest": (MANIFEST, "mcp: " + nested(500_000), DEEP),
    "deep patch": (PATCH, "- " * 500_000, DEEP),
    "deep through aliases": (
        PATCH,
        "- &a0 x\n" + "".join(f"- &a{n + 1} {nested(90, f'*a{n}')}\n" for n in range(30)),
        DEEP,
    ),
    "aliases in a manifest": (MANIFEST, LAUGHS, ALIASES),
    "aliases in a skill": (SKILL, f"---\nname: a\ndescription: b\n{LAUGHS}---\n", ALIASES),
    "aliases of long text": (PATCH, f"- &a {'x' * 1_000_000}\n" + "- *a\n" * 100_000, ALIASES),
    "aliases of a long key": (PATCH, f"- &a {{? {'x' * 1_000_000} : b}}\n" + "- *a\n" * 50_000, ALIASES),
    "deep JSON": (JSON, f'{{"a": {nested(500_000)}}}', DEEP),
    "JSON that Python could still parse": (JSON, f'{{"mcpServers": {{"x": {nested(700)}}}}}', DEEP),
    "unclosed JSON strings": (JSONC, '{"' + '\\"' * 500_000, "invalid JSON"),
    "long JSON number": (JSON, f'{{"a": {"9" * 100_000}}}', "a number is too long"),
    "deep TOML array": (TOML, f"a = {nested(500_000)}", DEEP),
    "deep TOML key": (TOML, "a." * 500_000 + "a = 1", DEEP),
    "deep TOML header": (TOML, f"[{'a.' * 700}a]", DEEP),
    "long TOML number": (TOML, f"a = {'9' * 100_000}", "a number is too long"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def prepare(home, target, text):
    home.manifest("agents: [dsh, claude, codex, cursor]\nskills: {a: off}\nmcp: {x: {command: run}}\n")
    home.write(target, text)


@pytest.mark.parametrize("case", CASES)
def test_a_file_beyond_a_limit_is_refused_by_name(home, case):
    target, text, cause = CASES[case]
    prepare(home, target, text)
    process = home.spawn("plan", preexec_fn=cap)
    output = "".join(process.communicate())
    assert cause in output
    assert target in output
    assert process.returncode == (0 if target == SKILL else 1)  # other skills proceed


@pytest.mark.parametrize(
    ("target", "text"),
    [(PATCH, "- a: {}\n"), (JSON, '{{"a": [{}]}}'), (TOML, "a = [{}]\n")],
    ids=["yaml", "json", "toml"],
)
def test_a_hundred_levels_are_allowed_and_no_more(home, target, text):
    prepare(home, target, text.format(nested(99, "1")))
    assert DEEP in home.fails("plan")
    home.write(target, text.format(nested(98, "1")))
    home.apply()
    home.ok("destroy", "--yes")
    assert home.read(target) == text.format(nested(98, "1"))
