"""Paths with spaces and Chinese characters, in any locale."""

import json

import pytest
from support.home import Home

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize("locale", [{}, ASCII], ids=["UTF-8", "ASCII"])
def test_odd_paths_go_through_apply_and_destroy(tmp_path, locale):
    def run(*arguments):
        process = home.spawn(*arguments, encoding="utf-8")
        out, err = process.communicate()
        assert process.returncode == 0, out + err

    home = Home(tmp_path / "我的 家")
    home.env |= locale
    for name in ("linked", "copied"):
        home.skill(f"dotfiles/技能 库/{name}", body="正文\n")
    home.write("dotfiles/技能 库/copied/参考 资料.md", "内容\n")
    home.git("项目 [一]", "init")
    home.manifest("""
        agents: [dsh, claude]
        sources: {mine: ./技能 库}
        skills: {mine/copied: {model: off}}
        mcp: {x: {command: ./服务 器, args: [你好]}}
        projects:
          "~/项目 [一]": {skills: {mine/linked: on}, mcp: {y: {command: y}}}
        """)
    before = home.snapshot()
    run("plan", "--diff")
    run("apply", "--yes")
    run("plan", "--check")
    assert home.changes() == []  # and so in this process's locale too
    assert home.read(".dsh/skills/copied/参考 资料.md") == "内容\n"
    assert home.read("项目 [一]/.dsh/skills/linked/SKILL.md").endswith("正文\n")
    server = json.loads(home.read(".claude.json"))["mcpServers"]["x"]
    assert (server["command"], server["args"]) == (str(home / "dotfiles/服务 器"), ["你好"])
    run("destroy", "--yes")
    assert home.snapshot() == before
