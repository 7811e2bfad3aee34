"""What Windows programs do to text: CRLF, a BOM, UTF-16."""

import codecs
import io
import json

import pytest
from support.git_server import GitServer, skill
from support.rows import declared

from reconciler.core.problems import Failure
from reconciler.ops.secret import piped_secret

TEXT = skill("review")
CRLF = TEXT.replace("\n", "\r\n")


@pytest.mark.parametrize("agents", [(".claude", ".codex"), (".codex", ".claude")])
def test_a_skill_with_either_line_end_is_one_skill(home, agents):
    for agent, text in zip(agents, (CRLF, TEXT), strict=True):
        home.write(f"{agent}/skills/review/SKILL.md", text)
    home.ok("import", "--yes")
    assert (list(declared(home)["sources"]), home.read("dotfiles/skills/review/SKILL.md")) == (["mine"], TEXT)
    home.apply()
    home.ok("destroy", "--yes")
    assert home.read(f"{agents[0]}/skills/review/SKILL.md") == CRLF


def test_binary_files_that_differ_in_those_bytes_are_two_skills(home):
    for agent, data in ((".claude", b"\0\r\n"), (".codex", b"\0\n")):
        home.skill(f"{agent}/skills/review")
        home.write(f"{agent}/skills/review/data.bin", data)
    home.ok("import", "--yes")
    assert len(declared(home)["sources"]) == 2


@pytest.mark.parametrize("root", [".claude", ".agents"])
def test_a_clone_with_crlf_is_pinned(home, tmp_path, root):
    home.manifest("agents: [claude]\n" if root == ".claude" else "agents: [codex]\n")
    with GitServer(tmp_path / "git") as server:
        origin = server.repository("acme/review", {"SKILL.md": TEXT})
        home.git(".", "clone", "-q", origin.url, f"{root}/skills/review")
        home.write(f"{root}/skills/review/SKILL.md", CRLF)
        home.ok("import", "--yes")
        assert declared(home)["sources"] == {"review": origin.url}
        home.apply()
        assert not (home / ".codex/skills/review").exists()
        home.ok("destroy", "--yes")
    assert home.read(f"{root}/skills/review/SKILL.md") == CRLF


@pytest.mark.parametrize(
    ("agent", "path", "is_refused"),
    [
        ("kimi", ".kimi-code/mcp.json", True),
        ("cline", ".cline/data/settings/cline_mcp_settings.json", True),
        ("claude", ".claude.json", False),
    ],
)
def test_a_server_in_a_file_that_its_agent_refuses_is_broken(home, agent, path, is_refused):
    home.write(path, codecs.BOM_UTF8 + json.dumps({"mcpServers": {"x": {"command": "python"}}}).encode())
    home.manifest(f"agents: [{agent}]\n")
    checked = home.run("check")
    assert (checked.status, "starts with a BOM" in checked.out) == (is_refused, is_refused)
    assert ("broken" in home.ok("list").out) == is_refused


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_piped_secret_is_decoded(encoding):
    assert piped_secret(io.BytesIO("pä55\r\n".encode(encoding))) == "pä55"


def test_a_piped_secret_in_a_code_page_is_refused():
    with pytest.raises(Failure, match="the value is not UTF-8 text"):
        piped_secret(io.BytesIO("pä55".encode("cp1252")))
