"""What the real dsh offers after an apply."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.dsh_probe import Probe, both_profiles, http_echo
from support.git_server import GitServer, skill
from support.home import ECHO, corpus_files, quoted
from support.rows import PATCH

AWKWARD = [
    "@a/b",
    "1e3",
    "08",
    "a: b",
    "x #y",
    "",
    "yes",
    "tick` back\\slash \"quote\" 'single'",
    "two\nlines",
    "$HOME é",
]
HEADER = "tick` back\\n \"quote\" 'single' $1"
SECRET = 'canary `with` \\ "marks" ${NOT_EXPANDED}'
ECHO_ROW = f"transport: stdio, command: {sys.executable}, args: [{ECHO}]"


def echo(more=""):
    return f"{{command: {sys.executable}, args: [{ECHO}]{more}}}"


def row(name, more="", row_id=True):
    keys = f"id: their-{name}, " * row_id + f"name: '@deepseek-ai/dsh-mcp-client'{more}"
    return f"- insert: [{{{keys}, config: {{serverName: {name}, {ECHO_ROW}}}}}]\n"


@pytest.fixture
def upstream(home, tmp_path):
    with GitServer(tmp_path / "git") as server:
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        yield server.repository(
            "acme/tools", {f"skills/{name}/SKILL.md": skill(name) for name in ("pdf", "ship", "unused")}
        )


def manifest(url):
    arguments = json.dumps([ECHO, *AWKWARD, "${API_TOKEN}", "$${LITERAL}", '`\\${UNSET:-de`f"ault}'])
    return f"""
        sources: {{mine: ./skills, tools: acme/tools}}
        skills:
          mine/*: on
          mine/manual: {{model: off}}
          mine/draft: off
          tools/pdf: on
          tools/ship: {{user: off}}
          noisy: off
          buried: on
        mcp:
          local:
            command: {sys.executable}
            args: {arguments}
            cwd: ./skills
            env: {{API_TOKEN: "${{API_TOKEN}}", MODE: 0755, DEBUG: no, STORED: "${{STORED}}", CODE: !!js "'a' + 1"}}
          remote:
            url: {url}
            headers: {{X-Awkward: {json.dumps(HEADER + " ${API_TOKEN}")}}}
          unset:
            url: {url}
            headers: {{Authorization: "Bearer ${{MISSING}}", X-Other: "${{API_TOKEN}}"}}
          script: {{command: ./server}}
          not-headless: {echo()}
          differs: {echo(", env: {WHERE: global}")}
          elsewhere: {echo(", when: {host: no-such-host}")}
          legacy: off
          nameless: off
          dormant: on
        profiles:
          web:
            mcp:
              browser: {echo()}
              differs: {echo(", env: {WHERE: web}")}
              picky: off
          headless:
            mcp: {{not-headless: off}}
        """


@both_profiles
def test_dsh_offers_what_was_planned(home, upstream, profile):
    for name in ("live", "manual", "draft"):
        home.skill(f"dotfiles/skills/{name}")
    home.skill(".agents/skills/noisy")
    home.skill(".dsh/skills/buried", "disable-model-invocation: true\nuser-invocable: false\n")
    home.write("dotfiles/server", f"#!/bin/sh\nexec {sys.executable} {ECHO}\n").chmod(0o755)
    home.write(".dsh/.env", "STORED=from-the-file\n")
    theirs = row("legacy") + row("nameless", row_id=False) + row("dormant", ", disabled: true") + row("picky")
    home.write(".dsh/cordis.patch.yml", theirs)
    home.env["API_TOKEN"] = SECRET
    with http_echo() as (url, requests):
        home.manifest(manifest(url))
        warnings = home.apply().err
        assert "MISSING is not set" in warnings
        assert "STORED" not in warnings

        with Probe(home, profile) as dsh:
            report = dsh.snapshot()
            assert report.skills == {
                "live": "on",
                "manual": "user only",
                "pdf": "on",
                "ship": "model only",
                "buried": "on",
            }
            only_here = {"web": {"browser", "not-headless"}, "headless": {"picky"}}[profile]
            assert report.servers == {"local", "remote", "script", "differs", "dormant"} | only_here
            assert {row["state"] for row in report["mcp_rows"]} == {"active", "disabled"}
            assert dsh.inspect("local", "API_TOKEN", "MODE", "DEBUG", "STORED", "CODE") == {
                "argv": [*AWKWARD, SECRET, "${LITERAL}", '`\\de`f"ault'],
                "cwd": str(home / "dotfiles/skills"),
                "env": {"API_TOKEN": SECRET, "MODE": "0755", "DEBUG": "no", "STORED": "from-the-file", "CODE": "a1"},
            }
            assert dsh.inspect("differs", "WHERE")["env"] == {"WHERE": "web" if profile == "web" else "global"}
            assert dsh.call("mcp__remote__echo", text="hello") == "hello"
            assert {(sent["X-Awkward"], sent["Authorization"]) for sent in requests} == {(f"{HEADER} {SECRET}", None)}
            assert "canary" not in dsh.stderr

            if profile == "web":
                check_an_open_agent_follows(home, dsh, upstream, url)
                home.ok("destroy", "--yes")
                assert home.read(".dsh/cordis.patch.yml") == theirs
                dsh.wait_for(lambda r: (r.skills, r.servers) == ({"noisy": "on"}, {"legacy", "nameless", "picky"}))


def check_an_open_agent_follows(home, dsh, upstream, url):
    text = manifest(url).replace("browser:", "newcomer:").replace("noisy: off", "noisy: on")
    text = text.replace("mine/manual: {model: off}", "mine/live: {user: off}")  # a copy and a link trade places
    home.manifest(text)
    home.apply()
    flags = {"live": "model only", "manual": "on", "noisy": "on"}
    dsh.wait_for(lambda r: flags.items() <= r.skills.items() and r.servers & {"browser", "newcomer"} == {"newcomer"})

    home.write("dotfiles/skills/manual/SKILL.md", skill("manual").replace("About", "Edited"))
    upstream.commit({"skills/pdf/SKILL.md": skill("pdf").replace("About", "Updated")})
    home.ok("update", "--yes")
    dsh.wait_for(lambda r: (r.description("pdf"), r.description("manual")) == ("Updated pdf.", "Edited manual."))


@both_profiles
def test_a_server_imported_from_each_agent_answers_with_its_variable(home, profile):
    def entry(reference):
        return {"command": sys.executable, "args": [ECHO], "env": {"GOT": reference}}

    home.write(".claude.json", json.dumps({"mcpServers": {"claude": entry("${FOR_CLAUDE}")}}))
    home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"cursor": entry("${env:FOR_CURSOR}")}}))
    home.write(".gemini/settings.json", json.dumps({"mcpServers": {"gemini": entry("$FOR_GEMINI")}}))
    home.write(
        ".codex/config.toml",
        f'[mcp_servers.codex]\ncommand = {quoted(sys.executable)}\nargs = [{quoted(ECHO)}]\nenv_vars = ["CODEX_TOKEN"]\n',
    )
    variables = {"claude": "FOR_CLAUDE", "cursor": "FOR_CURSOR", "gemini": "FOR_GEMINI", "codex": "CODEX_TOKEN"}
    home.env |= {variable: f"{agent} {SECRET}" for agent, variable in variables.items()}
    home.manifest("agents: [dsh]\n")
    home.ok("import", *variables, "--yes")
    home.apply()
    with Probe(home, profile) as dsh:
        for agent in variables:
            name = "CODEX_TOKEN" if agent == "codex" else "GOT"
            assert dsh.inspect(agent, name)["env"] == {name: f"{agent} {SECRET}"}


def head(name, keys="description: d\n"):
    return f"---\nname: {name}\n{keys}---\nBody.\n"


def with_key(name, key):
    return head(name, f"description: d\n{key}\n")


AWKWARD_SKILLS = {
    "bom": "\ufeff" + head("bom"),
    "crlf": head("crlf").replace("\n", "\r\n"),
    "flow": "---\n{name: flow, description: d, user-invocable: false}\n---\n",
    "no-newline": "---\nname: no-newline\ndescription: d\n---",
    "folder-differs": head("other-name"),
    "long": head("x" * 70),
    "number": head("123"),
    "quoted-number": head('"456"'),
    "exponent": head("1e3"),
    "hex": head("0x1f"),
    "date-name": head("2020-01-01"),
    "yes-name": head("yes"),
    "upper": head("Upper"),
    "underscore": head("a_b"),
    "spaced": head('" spaced "'),
    "folded-name": head(">\n  folded-name"),
    "no-description": head("no-description", ""),
    "empty": head("empty", 'description: ""\n'),
    "blank": head("blank", 'description: " "\n'),
    "word": head("word", "description: yes\n"),
    "numeric": head("numeric", "description: 12\n"),
    "listed": head("listed", "description: [a]\n"),
    "colon": head("colon", "description: Use when: x\n"),
    "tab": head("tab", "description:\tafter a tab\n"),
    "anchor": head("&n anchor", "description: *n\n"),
    "tagged": head("tagged", "description: !custom d\n"),
    "repeated": with_key("repeated", "description: again"),
    "hint": with_key("hint", "argument-hint: [a] [b]"),
    "camel": with_key("camel", "userInvocable: false"),
    "when-to-use": with_key("when-to-use", "whenToUse: [1]"),
    "metadata": with_key("metadata", "metadata: text"),
    "merge": with_key("merge", "<<: {user-invocable: false}"),
    "late": "\n" + head("late"),
    "fence-space": head("fence-space").replace("---\nname", "--- \nname"),
    "dots": "---\nname: dots\ndescription: d\n...\n",
    "latin": head("latin").encode() + b"\xe9\n",
    ".hidden": head("hidden"),
    ".system": head("system"),
    "deep/er": head("deeper"),
    **{
        f"flag-{index}": with_key(f"flag-{index}", f"disable-model-invocation: {value}")
        for index, value in enumerate(["yes", "ON", '"true"', "1", "1.0", "0x1", "0", "Off", "y", "2", "", '" true"'])
    },
    **{
        folder: head(f"twice-{index}")
        for index, pair in enumerate(
            [("Tc", "ta"), ("u-b", "u_c"), ("v10", "v9"), ("W", "w"), ("é", "f"), ("y~", "y1")]
        )
        for folder in pair
    },
}


@both_profiles
def test_list_agrees_with_dsh_on_names_flags_and_which_copy_wins(home, profile):
    home.manifest("version: 1\n")
    home.git("project", "init")
    for folder, text in AWKWARD_SKILLS.items():
        home.write(f".dsh/skills/{folder}/SKILL.md", text)
    roots = ["project/.dsh/skills", "project/.agents/skills", ".dsh/skills", ".agents/skills"]
    for first in range(len(roots)):
        for root in roots[first:]:
            home.skill(f"{root}/from-{first}")
    home.skill(".agents/skills/camel")  # the stronger copy is dropped, so this one counts
    home.write(".dsh/skills/flat.md", head("flat"))
    home.write(".dsh/skills/both.md", head("both"))
    home.write(".dsh/skills/both/SKILL.md", head("both"))
    home.write(".dsh/skills/lower/skill.md", head("lower"))
    home.write(".dsh/skills/draft.md.tmp", head("draft"))
    home.write(".dsh/skills/README.md", "# Not a skill\n")
    (home / ".dsh/skills/link").symlink_to(home.skill("far/linked").parent)
    (home / ".dsh/skills/dangling").symlink_to("nowhere")
    for path in corpus_files("skills/*.md"):
        home.write(f".agents/skills/{path.stem}/SKILL.md", path.read_bytes())
    (home / "project/sub").mkdir()

    items = home.ok("list", "--project", "project/sub", "--format", "json").json["items"]
    ours = {(i["name"], i["model"], i["user"], i["path"]) for i in items if i["status"] == "external"}
    with Probe(home, profile, "project/sub") as dsh:
        skills = dsh.snapshot()["skills"]
    assert ours == {(s["name"], s["model_invocable"], s["user_invocable"], s["path"]) for s in skills}
    assert {"bom", "flat", "linked", "camel"} <= {name for name, *_ in ours}


@pytest.fixture
def listener():
    """A server on loopback that notes the header of each request by its path, and refuses it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received[self.path] = self.headers["Authorization"]
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_dsh_gets_values_as_typed_from_any_folder_and_skips_a_server_whose_secret_is_unset(home, listener):
    arguments, odd = ["@a/b", "1e3", "08", "a: b", "x #y"], "`1+1` \\n \" ' "
    script = f'#!/bin/sh\nprintf "%s\\n" "$@" > "{home / "received"}"\nexec "{sys.executable}" "{ECHO}"\n'
    home.write("dotfiles/server", script).chmod(0o755)
    home.write(PATCH, "# mine\n[] # none\n")
    home.env["T"] = "value"
    url = f"http://127.0.0.1:{listener.server_port}"
    servers = {
        "x": {"command": "./server", "args": arguments},
        "odd": {"url": f"{url}/odd", "headers": {"Authorization": odd + "${T}"}},
        "unset": {"url": f"{url}/unset", "headers": {"Authorization": "Bearer ${UNSET}"}},
    }
    home.manifest(json.dumps({"mcp": servers}))
    assert "UNSET" in home.apply().err
    with Probe(home, "headless", "tmp") as probe:
        report = probe.wait_for(lambda report: report["mcp_tools"] and listener.received)
    assert home.read("received").splitlines() == arguments
    assert listener.received == {"/odd": odd + "value"}
    assert [row["state"] for row in report["mcp_rows"] if row["id"].endswith("skillmcp-unset")] == ["disabled"]
