"""The requests behind the panel's forms, and what the panel never sends."""

import re

import pytest
from starlette.testclient import TestClient
from support.git_server import GitServer, skill
from support.needs import needs
from support.panel import workspace_of
from support.rows import PATCH, row

from reconciler import ops
from reconciler.core.problems import Failure
from reconciler.ops.server_form import EditServer, FillServerForm, ServerForm
from reconciler.ops.skill_form import ReadUpload, SaveSkill, version_of
from reconciler.ops.wire import request_from_json, request_to_json
from reconciler.web.access import Embedded
from reconciler.web.app import create_app

MANIFEST = "dotfiles/skillmcp.yaml"
DOUBTFUL = "Zq8xK2mP9vL4nR7tW1yB6cD3"
SERVERS = f"""\
mcp:
  db:  # the team's
    command: db
    args: [--name, "it's mine", 'C:\\data', "", "two\\nlines"]
    env:
      HANDLE: {DOUBTFUL}
      MODE: fast
      QUOTED: '"it''s"'
    timeout: 30
    when: {{os: [linux]}}
  docs:
    url: https://example.com/mcp
    oauth: {{client_id: abc, client_secret: "${{DOCS_SECRET}}", scopes: [read]}}
"""


def do(home, request):
    return ops.carry_out(ops.preview(workspace_of(home), request_from_json(request_to_json(request))))


def edit(home, name, change):
    form, version = ops.ask(workspace_of(home), FillServerForm(name))
    do(home, EditServer(name, version, change(form)))


@pytest.mark.parametrize("name", ["db", "docs"])
def test_a_form_that_comes_back_untouched_changes_no_byte(home, name):
    home.manifest(SERVERS)
    edit(home, name, lambda form: form)
    assert home.read(MANIFEST) == SERVERS


def test_a_masked_value_stays_while_its_neighbour_changes(home):
    home.manifest(SERVERS)
    assert DOUBTFUL not in str(ops.ask(workspace_of(home), FillServerForm("db")))
    edit(home, "db", lambda form: form._replace(env=form.env.replace("fast", "slow")))
    assert home.read(MANIFEST) == SERVERS.replace("fast", "slow")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "RENAMED=***"}, "still has a masked part"),
        ({"env": "A=1\nnot a pair"}, "line 2 of the variables"),
        ({"env": 'A="x" B="y"'}, "line 1 of the variables"),
        ({"command": ""}, "either a command or an address"),
    ],
)
def test_a_bad_form_is_refused(home, changes, message):
    home.manifest(SERVERS)
    with pytest.raises(Failure, match=message):
        edit(home, "db", lambda form: form._replace(**changes))


def test_text_pasted_from_a_shell_means_what_it_does_there():
    env = 'TOKEN="s3cr3t"\nexport A=\'x y\' # note\nJSON={"a": 1}\nOWN'
    form = ServerForm("FOO=1 BAR='a b' python3 x.py K=v", env, headers="'X-Key: a'\nIf-Match: \"b\"")
    assert form.words() == ("python3", "x.py", "K=v")
    variables = {"TOKEN": "s3cr3t", "A": "x y", "JSON": '{"a": 1}', "OWN": "${OWN}", "FOO": "1", "BAR": "a b"}
    assert form.variables() == variables
    assert form.header_values() == {"X-Key": "a", "If-Match": '"b"'}


def test_the_form_has_the_usual_definition_and_leaves_an_agents_own(home):
    text = "agents: [dsh, claude]\nmcp:\n  db:\n    command: usual\n    per_agent:\n      claude: {command: odd}\n"
    home.manifest(text)
    edit(home, "db", lambda form: form._replace(command=f"{form.command}-newer"))
    assert home.read(MANIFEST) == text.replace("usual", "usual-newer")


def test_a_server_can_change_its_transport(home):
    home.manifest(SERVERS)
    edit(home, "db", lambda form: form._replace(command="", url="https://example.com/db", sse=True))
    settings = home.ok("show", "db", "--format", "json").json["settings"]
    assert settings == {"url": "https://example.com/db", "transport": "sse", "timeout": 30}


def test_a_form_from_before_another_edit_is_refused(home):
    home.manifest(SERVERS)
    form, version = ops.ask(workspace_of(home), FillServerForm("db"))
    home.manifest(SERVERS.replace("fast", "slow"))
    home.skill(".dsh/skills/one")
    for request in (EditServer("db", version, form), SaveSkill("one", version_of("older"), skill("one"))):
        with pytest.raises(Failure, match=r"(server db|skill one) .*being edited"):
            do(home, request)


def save(home, name, path, text):
    do(home, SaveSkill(name, version_of(home.read(path)), text))


def test_copies_follow_a_saved_skill_and_undo_takes_it_all_back(home):
    path = home.skill("dotfiles/skills/one")
    home.write("dotfiles/skills/one/notes.md", "Stays.\n")
    home.manifest("agents: [dsh, cursor]\nsources: {mine: ./skills}\nskills: {mine/one: {model: off}}\n")
    home.apply()
    before = home.snapshot()
    save(home, "one", path, skill("one", "Newer.\n"))
    assert home.read(".dsh/skills/one/SKILL.md").endswith("Newer.\n")
    assert (home.read("dotfiles/skills/one/notes.md"), home.changes()) == ("Stays.\n", [])
    home.ok("undo", "--yes")
    assert home.snapshot() == before


def test_a_hand_installed_skill_is_saved_in_place_unless_it_would_not_load(home):
    path = home.skill(".dsh/skills/one")
    with pytest.raises(Failure, match="would drop this skill"):
        save(home, "one", path, "No frontmatter.\n")
    save(home, "one", path, skill("one", "Newer.\n"))
    assert (home.read(path), (home / MANIFEST).exists()) == (skill("one", "Newer.\n"), False)


def test_saving_a_pinned_skill_forks_it(home, tmp_path):
    with GitServer(tmp_path / "git") as server:
        server.repository("acme/tools", {"skills/one/SKILL.md": skill("one")})
        home.env["SKILLMCP_GITHUB_URL"] = server.url
        home.ok("add", "acme/tools@one", "--yes")
        save(home, "tools/one", ".dsh/skills/one/SKILL.md", skill("one", "Mine.\n"))
    assert home.read("dotfiles/skills/one/SKILL.md") == home.read(".dsh/skills/one/SKILL.md") == skill("one", "Mine.\n")


def test_an_upload_without_a_heading_is_named_after_its_file(home):
    form = ops.ask(workspace_of(home), ReadUpload("My Notes.md", "Keeps notes.\n"))
    assert (form.name, form.description) == ("my-notes", "Keeps notes.")
    with pytest.raises(Failure, match="not UTF-8 text"):
        ops.ask(workspace_of(home), ReadUpload("photo.png", "\ufffdPNG\0"))


@needs("a POSIX shell")
def test_no_screen_or_plan_has_a_secret(home):
    canaries = {place: f"ghp_{place}Jd8sLq0ZxYw7Vb2Nm5Rt9Ce4Fh6Ua1Pi8O0" for place in "ABCDE"}
    home.write(PATCH, row("hand", command="hand", args=["--token", canaries["A"]], env={"KEY": canaries["B"]}))
    home.env["FROM_SHELL"] = canaries["C"]
    env = '{A: "${FROM_SHELL}", B: "${STORED}"}'
    home.manifest(f"""mcp: {{loud: {{command: sh, args: [-c, 'echo $A $B >&2'], env: {env}}}}}\n""")
    home.apply()
    client, seen = TestClient(create_app(workspace_of(home), Embedded())), []

    def post(route, *, confirm=False, **fields):
        seen.append(client.post(f"/{route}", data=fields).text)
        if confirm:
            post(re.search(r'action="(confirm[^"]+)"', seen[-1])[1])

    for place in "DE":
        post("secret", confirm=True, name="STORED", value=canaries[place])
    post("undo", number=3)
    post("check", name="loud")
    for route in ("import-all", "import?kind=mcp&name=hand", "remove?kind=mcp&name=hand", "switch?kind=mcp&name=hand"):
        post(route)
    for route in ("servers", "server?name=hand", "server?name=loud", "server-form?name=loud", "changes", "cost"):
        seen.append(client.get(f"/{route}").raise_for_status().text)
    assert "*** ***" in seen[-4]
    assert [place for place, canary in canaries.items() if canary[4:] in "".join(seen)] == []
