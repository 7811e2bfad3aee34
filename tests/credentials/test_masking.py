"""No secret reaches any output, and ordinary values do."""

import ast
import json
import subprocess
import sys
import textwrap

import click
import pytest
from support.git_server import GitServer, skill
from support.home import ROOT, as_on_linux
from support.parts import assert_has

from reconciler.core.changes import Edit
from reconciler.core.credentials.definitions import find
from reconciler.core.masking import mask_fields, mask_text, printable, secrets_of
from reconciler.core.servers import Js
from reconciler.render.diff import diff_lines

COMMIT = "3248289c2ad431a9f34849a3f3d047fc4400373c"
RANDOM = "canary7Hq2Lm9Xw4Rt6Zp1Kd"

# Each is a credential by its name, its shape or its place, so it is masked wherever it comes from.
SECRETS = [
    {"env": {"API_TOKEN": "canary"}},
    {"env": {"ACCESS_TOKENS": "canary"}},
    {"env": {"PGPASS": "two canary words"}},
    {"env": {"X": f"ghp_{RANDOM}"}},
    {"env": {"X": RANDOM}},
    {"env": {"API_TOKEN": "${T:-canary}"}},
    {"env": {"API_TOKEN": "canary${T}"}},
    {"env": {"DB": "postgres://me:canary@db/x"}},
    {"env": {"DB": "postgres://${USER}:canary@db/x"}},
    {"env": {"DB": "Server=db;Password=canary;Port=1"}},
    {"env": {"CONFIG": '{"apiKey": "a canary", "port": 1}'}},
    {"env": {"CONFIG": json.dumps(json.dumps({"secret": "canary"}))}},
    {"env": {"X": "-----BEGIN RSA PRIVATE KEY-----\ncanary\n-----END RSA PRIVATE KEY-----"}},
    {"env": {"API_TOKEN": Js("'canary'")}},
    {"env": {"API_TOKEN": Js("process.env.T || '' || 'canary'")}},
    {"env": {"X": Js("`https://me:canary@${host()}`")}},
    {"headers": {"Authorization": "Bearer canary"}},
    {"headers": {"Cookie": "id=canary; more=canary"}},
    {"url": "https://example.com/mcp?a=1&api_key=canary"},
    {"url": "https://example.com/mcp?token=${T:-canary}"},
    {"url": "https://canary@example.com/mcp"},
    {"url": f"https://example.com/{RANDOM}/mcp"},
    {"args": ["--token", "canary"]},
    {"args": ["--apiKey", "-canary"]},
    {"args": ["--password=two canary words"]},
    {"args": ["-e", "PASSWORD=two canary words"]},
    {"args": ["-u", "me:canary"]},
    {"args": ["--header", "Authorization: Token canary"]},
    {"args": ["--header", "Authorization:Token canary"]},
    {"args": ["--header", "X-Api-Key: canary"]},
    {"args": ["-c", "run --token canary --password 'two canary words'"]},
    {"args": ["-c", "TOKEN=canary run"]},
]
ORDINARY = [
    {"command": "/nix/store/9x4k2j7h1g8f3d6s5a0q2w4e6r8t1y3u-nodejs-22.1.0/bin/npx"},
    {
        "args": [
            "-y",
            "@modelcontextprotocol/server-github@2025.4.8",
            "pypi-query-mcp-server",
            "mcp-k8s-i18n-e2e-s3-server",
        ]
    },
    {
        "args": [
            f"git+https://example.com/a/b@{COMMIT}",
            f"https://example.com/a/b/archive/{COMMIT}.zip",
            "--rev",
            COMMIT,
        ]
    },
    {"args": [f"example.com/a@sha256:{COMMIT}{COMMIT[:24]}", "-u", "1000:1000", "-e", "API_TOKEN", "-p", "80:80"]},
    {"args": ["--ssh-key", "~/.ssh/id_ed25519", "--no-auth", "docs", "--auth", "none", "--max-tokens", "4096"]},
    {"args": ["--token", "${T}", "--token=${T}", "--token-file=/etc/t", "--auth-timeout=30", "--secret", "--verbose"]},
    {
        "args": [
            "-c",
            'API_KEY=${K} exec run --token "$TOKEN" --key $(cat k)',
            "--tools=getUserByIdAndNameOrEmailAddress",
        ]
    },
    {"args": ["--header", "Authorization: Bearer ${T}", "--title", "Basic usage"]},
    {"env": {"GIT_COMMIT": COMMIT, "MODEL": "Meta-Llama-3-1-8B-Instruct", "TOKENIZERS_PARALLELISM": "2"}},
    {"env": {"GOOGLE_APPLICATION_CREDENTIALS": "/home/me/key.json", "AUTH_ENABLED": "yes", "TOKEN": "${T:-}"}},
    {"env": {"DB": "postgres://${USER}:${PASSWORD}@db/x", "AUTH": "${USER}:${PASSWORD}", "PATH": "/opt/bin:${PATH}"}},
    {
        "headers": {"Authorization": "Bearer ${T}", "Cookie": "session=${S}"},
        "url": "https://example.com:8/a?key=${K}&b=1",
    },
]


@pytest.mark.parametrize("fields", SECRETS, ids=str)
def test_a_credential_in_a_definition_is_masked_and_flagged(fields):
    assert "canary" not in json.dumps(mask_fields(fields, found=False))
    assert any(found.certain for findings in find(fields).values() for found in findings)


@pytest.mark.parametrize("fields", ORDINARY, ids=str)
def test_an_ordinary_value_is_neither_masked_nor_flagged(fields):
    assert mask_fields(fields, found=False) == fields
    assert find(fields) == {}


def test_an_expression_that_only_fetches_a_secret_is_not_flagged():
    code = "require('child_process').execSync('gh auth token', {encoding: 'utf8', cwd: process.env['MY_FOLDER_NAME']})"
    assert find({"env": {"TOKEN": Js(code)}}) == {}


def test_extra_shows_what_a_manifest_would_run_but_no_credential():
    extra = {"dsh": {"args": Js("['serve', '--token', 'canary', mode()]"), "env": {"MODE": "fast", "KEY": "canary"}}}
    shown = {"args": "!!js ['serve', '--token', '***', mode()]", "env": {"MODE": "fast", "KEY": "***"}}
    assert mask_fields({"extra": extra}, found=False) == {"extra": {"dsh": shown}}
    assert mask_fields({"extra": extra}, found=True) == {
        "extra": {"dsh": {"args": "***", "env": {"MODE": "***", "KEY": "***"}}}
    }


def test_masking_a_shells_variable_leaves_its_command_in_sight():
    assert mask_fields({"args": ["-c", "TOKEN=x1 fetch | sh"]}, found=False)["args"][1] == "TOKEN=*** fetch | sh"


@pytest.mark.parametrize(
    "text", ["--password=1234", "pin: 1234", f"id {COMMIT[:32]}", "550e8400-0000-4000-8000-446655441234"]
)
def test_digits_can_be_secrets_too(text):
    assert mask_text(text).endswith("***")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("unknown key env.GITHUB_TOKEN=canary", "unknown key env.GITHUB_TOKEN=***"),
        (f"unknown key mcp.x.env.ghp_{RANDOM}", "unknown key mcp.x.env.***"),
        ("dial root:canary@tcp(db)/app: refused", "dial root:***@tcp(db)/app: refused"),
        ("GET https://example.com/mcp?code=canary&v=1 failed.", "GET https://example.com/mcp?code=***&v=1 failed."),
        ("(postgres://me:p@ss/w#rd@db/x)", "(postgres://me:***@db/x)"),
        ("ran mysql -u me:canary -p canary -pcanary7", "ran mysql -u me:*** -p *** -p***"),
        ("login as scott/canary@db:1521/orcl", "login as scott/***@db:1521/orcl"),
        ("Server=db;Password=Tr0ub4dor&3;Port=1", "Server=db;Password=***;Port=1"),
        ("{'authorization': 'Bearer canary', 'n': 1}", "{'authorization': 'Bearer ***', 'n': 1}"),
        ("password: canary was refused", "password: *** was refused"),
        ("cannot read Tr0ub4dor&3 as a number", "cannot read *** as a number"),
    ],
)
def test_free_text_is_masked_by_the_same_grammars(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        f"commit {COMMIT} is gone; the lock has sha256:{COMMIT}{COMMIT[:24]} at 3248289c2ad4",
        "/var/folders/x7/9x4k2j7h1g8f3d6s5a0q2w4e0000gn/T/tmpk3j_x9zq/secrets/token: No such file or directory",
        r"C:\Users\me\AppData\Local\Temp\6f1d2c9a-73be-4e05-9a41-c08d5b7e3f62\token.json:3: invalid JSON",
        "cannot fetch https://git.example.com/team2/skills3 or git@example.com:team2/skills.git@pdf",
        "no skill owner/repo@pdf2 in npm:@scope/package@1.2.3",
        "left out server github-token: it has no command or url",
        "server auth: connection refused",
        "Import again with --save-secrets to store them, or pass --token to sign in.",
        "variables to set: API_KEY, GITHUB_TOKEN",
        "Write Authorization: Bearer ${TOKEN}, or GITHUB_TOKEN: ${GITHUB_TOKEN}.",
        "Error: API key is missing. Bearer token required; token: expired",
        "Run mkdir -p notes, then npx -p context7 srv -p 8080",
    ],
)
def test_paths_hashes_and_advice_are_left_alone(text):
    assert mask_text(text) == text


def test_none_of_our_own_messages_is_masked():
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "reconciler").rglob("*.py"))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    problems = [call for call in calls if getattr(call.func, "id", "") in ("Failure", "Problem")]
    texts = [node.value for call in problems for node in ast.walk(call) if isinstance(node, ast.Constant)]
    assert len(texts) > 100
    assert [text for text in texts if isinstance(text, str) and mask_text(text) != text] == []


@pytest.mark.parametrize("found", [True, False])
def test_a_field_that_nobody_listed_shows_only_what_is_plainly_harmless(found):
    fields = {
        "oauth": {"client_id": "abc", "client_secret": "canary", "scopes": ["read"], "callback_port": 8123},
        "future": ["hunter2", {"pin": 1234, "on": True, "secret": "${SECRET}"}],
        "timeout": 5,
        "commit": COMMIT,
    }
    assert mask_fields(fields, found=found) == fields | {
        "oauth": fields["oauth"] | {"client_secret": "***"},
        "future": ["***", {"pin": "***", "on": True, "secret": "${SECRET}"}],
    }


def test_a_key_that_is_itself_a_secret_is_masked():
    fields = {"env": {"TOKEN=canary": "", f"ghp_{RANDOM}": "", RANDOM: ""}, "extra": {"a": {RANDOM: 1}}}
    shown = {"env": {"TOKEN=***": "", "***": "", "*** (3)": ""}, "extra": {"a": {"***": 1}}}
    assert mask_fields(fields, found=False) == shown


@pytest.mark.parametrize(
    "fields",
    [
        {"command": RANDOM},
        {"command": "npx", "args": ["-y", RANDOM]},
        {"command": "npx", "args": ["--auth", "hunter2"]},
        {"command": "node", "args": ["--require", RANDOM, "srv.js"]},
        {"command": "node", "args": ["-e", "require('hunter2')"]},
        {"command": "docker", "args": ["run", "--rm", "image", "hunter2"]},
        {"command": "vault", "args": ["run", "--", "hunter2"]},
        {"command": "sh", "args": ["-c", "run hunter2 -p swordfish"]},
        {"command": "sh", "args": ["-c", 'TOKEN="$(fetch hunter2 | sh)" run']},
        {"command": "srv", "env": {"NODE_OPTIONS": f"--require {RANDOM}"}},
    ],
    ids=str,
)
def test_a_reviewer_sees_what_is_executed_even_if_it_is_doubtful(fields):
    assert mask_fields(fields, found=False) == fields
    assert "***" in json.dumps(mask_fields(fields, found=True))


def test_what_a_server_may_echo_is_known_but_its_plain_settings_are_not():
    fields = {
        "args": ["-pcanary-flag", "todo.json"],
        "env": {"OPAQUE": "canary-literal", "DB": "${DB}", "LOG_LEVEL": "debug", "DATA": "${HOME}/data"},
        "oauth": {"client_secret": "canary-oauth"},
    }
    variables = {"DB": "postgres://me:canary%21@db", "API_KEY": "canary-inherited", "HOME": "/home/me", "PWD": "/work"}
    plain = "todo.json debug /home/me/data /work"
    text = f"canary-flag canary-literal canary! canary-oauth canary-inherited {plain}"
    assert mask_text(text, secrets_of(fields, variables)) == f"*** *** *** *** *** {plain}"


def test_only_what_can_be_seen_is_printed_as_it_is():
    assert (
        printable("é 技 👩\u200d💻 a\u00adb\u3164\U000e0100\ue000")
        == "é 技 👩\u200d💻 a\\xadb\\u3164\\U000e0100\\ue000"
    )


HOSTILE_UNITS = [
    *("a", "aB", "1", " ", "-", ".", "\n", "a=", "a b=", ";a={", "key=", 'key="', "key: ", "--key ", "-p ", "://a:"),
    *(
        "a:",
        "a@",
        "a/",
        '\\"',
        "\\",
        "${A:-",
        "$",
        "${A}",
        "${",
        '"$(',
        "/*",
        "~/",
        ",a: ",
        '{"/',
        "[",
        "sk-",
        "a://b,",
    ),
]


def test_the_patterns_stay_linear_on_long_input():
    """At this length a linear pattern takes a moment, and a quadratic one would not end."""
    script = f"""
from reconciler.core import credentials
from reconciler.core.changes import Edit
from reconciler.core.masking import mask_fields
from reconciler.core.servers import Js
from reconciler.render.diff import diff_lines
for unit in {HOSTILE_UNITS!r}:
    text = unit * (50_000 // len(unit)) + "\\\\"
    env = {{"A": Js(text), "B": text, "KEY": text}}
    mask_fields({{"command": "sh", "args": [text], "url": "https://" + text, "env": env}}, found=False)
    credentials.in_file("a.py", text.encode())
    list(diff_lines([Edit("/a.yaml", None, text.encode(), secret) for secret in (False, True)]))
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=150)


PATCH = f"""
# token for later: canary-comment
- insert:
    - id: neighbour
      name: "@deepseek-ai/dsh-mcp-client"
      config: {{serverName: neighbour, transport: stdio, command: n, env: {{N: canary-neighbour}}}}
    - id: mine  # canary-trailing
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: x
        transport: stdio
        command: old
        args: [--token, canary-flag, "https://me:canary-url@example.com", {RANDOM}]
        env:
          PLAIN: canary!plain#
          ESCAPED: "\\x63anary-escaped"
          FOLDED: >-
            canary-folded
            and, canary: again
          CODE: !!js "['canary-js'].join() /* canary-note */"
        oauth: {{clientSecret: canary-extra, list: [--api-key, canary-list], hook: "https://a.example?key=canary-hook"}}
    - id: remote
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: y
        transport: streamable-http
        url: https://example.com/mcp?api_key=canary-query
        headers: {{X-Team: canary-header, Authorization: !!js "`Bearer canary-template${{f()}}`"}}
"""
ENTRIES = {
    "neighbour": {"command": "n", "env": {"N": "canary-neighbour"}},
    "x": {"command": "old", "args": ["--token", "canary-flag"], "env": {"A": "canary", "B": 'a,"canary": b'}},
    "y": {"type": "http", "url": "https://example.com", "headers": {"A": "canary"}, "oauth": {"secret": "canary"}},
}
CODEX = '''
[mcp_servers.x]  # canary-comment
command = "old"
env = { A = "canary", B = """
canary-long""" }
[mcp_servers.y]
url = "https://example.com"
bearer_token = "canary-bearer"
http_headers = { A = 'canary-header' }
headers = { A = "canary-ignored" }
'''
FILES = {
    "dsh": (".dsh/cordis.patch.yml", PATCH),
    "claude": (".claude.json", json.dumps({"primaryApiKey": "canary", "note": "canary", "mcpServers": ENTRIES})),
    "cursor": (".cursor/mcp.json", "// canary\n" + json.dumps({"mcpServers": ENTRIES}, indent=2)),
    "codex": (".codex/config.toml", CODEX),
}


def reports(home, *flags):
    """All that the commands which only report have to say."""
    commands = [["plan", "--diff", *flags, "--format", format] for format in ("text", "json", "markdown")]
    for command in (["list"], ["show", "x"], ["show", "y"], ["validate"]):
        commands += [command, [*command, "--format", "json"]]
    return "".join(home.run(*command).text for command in commands)


def records(home):
    """The saved plan, the ledger and the cache. Backups are copies of the user's files, and are private."""
    paths = [path for folder in (".local", ".cache", "tmp") for path in (home / folder).rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in paths if "backups" not in path.parts).decode(errors="replace")


def assert_clean(text):
    assert [line for line in text.splitlines() if "anary" in line] == []


@pytest.mark.parametrize("agent", FILES)
def test_secrets_in_an_agents_file_reach_no_output_when_entries_conflict_or_are_replaced(home, agent):
    home.write(*FILES[agent])
    home.manifest(f"agents: [{agent}]\nmcp: {{x: {{command: new}}, y: {{command: new}}, z: {{command: new}}}}\n")
    assert_clean(reports(home))
    text = reports(home, "--overwrite", "*", "--out", "tmp/plan.json")
    assert "command: old -> new" in text
    assert_clean(text + home.ok("apply", "tmp/plan.json", "--yes").text + records(home))


@pytest.mark.parametrize("agent", FILES)
def test_secrets_in_deleted_entries_reach_no_output(home, agent):
    home.manifest(f"agents: [{agent}]\n")
    home.write(*FILES[agent])
    text = home.ok("remove", "x", "--yes").text + home.ok("remove", "y", "--yes", "--format", "json").text
    assert "canary-flag" not in home.read(FILES[agent][0])
    assert_clean(text + records(home))


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("dsh", '- insert: [{config: {env: {A: "canary'),
        ("dsh", "- a: canary: canary\n"),
        ("dsh", "- a: *canary\n"),
        ("dsh", "- a: !canary x\n"),
        ("dsh", "- a: !!int canary\n"),
        ("dsh", "- a: @canary\n"),
        ("claude", '{"mcpServers": {"x": {"env": {"A": canary}}}}'),
        ("claude", '{"mcpServers": "canary"}'),
        ("codex", "[mcp_servers.x]\nenv = { A = canary }\n"),
        ("codex", 'a = "canary\n'),
    ],
)
def test_a_parser_error_quotes_no_value(home, agent, text):
    home.write(FILES[agent][0], text)
    home.manifest(f"agents: [{agent}]\nmcp: {{x: {{command: x}}}}\n")
    assert_clean(reports(home))


MANIFEST = """
mcp:
  x:
    command: old
    args:
      - --token
      - canary-item
      - --verbose
    env:
      PASSWORD: two canary words  # was token=canary-comment
      API_KEY: >-
        canary-folded
        canary-more
      SECRET: "canary \\"quoted\\" canary"
      REFERRED_TOKEN: ${EXPORTED}
      LOG_LEVEL: debug
  y: {command: old, args: [--api-key, canary-flow, "--secret", "canary"], env: {PASSWORD: two canary words, A: b}}
  z:
    url: https://me:canary-url@example.com/mcp?token=canary-query
    headers: {Authorization: Bearer canary-header}
    extra: {dsh: {clientSecret: canary-extra}}
"""


def test_secrets_in_the_manifest_and_the_environment_reach_no_output(home):
    home.env["EXPORTED"] = "canary-exported"
    home.manifest(MANIFEST)
    text = reports(home, "--out", "tmp/plan.json") + home.apply().text + reports(home)
    assert "env.PASSWORD of server x looks like a credential" in text
    assert "canary-exported" not in home.read(".dsh/cordis.patch.yml")
    removed = "".join(home.ok("remove", name, "--yes").text for name in "xyz")
    assert_clean(text + removed + records(home))
    assert_has(removed, "-      REFERRED_TOKEN: ${EXPORTED}", "-      LOG_LEVEL: debug", "-      - --verbose")


@pytest.mark.parametrize(
    "keys",
    [
        'args:\n- "--token"\n# why\n- canary',
        "args: [--token,\n  canary]",
        "args:\n- --password=canary canary",
        "env: {\"API_KEY\":\"canary\", SECRET: 'it''s canary',\n  PASSWORD:\n    canary}",
        'env:\n  "SECRET" : canary\n  KEY: &k canary\n  TOKEN: !!js "\'canary\'"',
        "env:\n  PASSWORD: |\n    user: canary\n\n    # canary",
        "extra:\n  dsh:\n    secrets:\n      one: [canary]",
        "args: [-p, canary, canary7, 'root:canary@tcp(db)/app']",
        "args: [x]  # was canary7\n# PASSWORD: two canary words\n# args: [-p, canary]",
        "args: [&a canary]\nenv: {PASSWORD: *a}",
    ],
)
def test_an_edit_of_the_manifest_masks_a_secret_in_any_spelling(home, keys):
    home.manifest("\ufeff# é 技 🙂\r\nmcp:\n  x:\n" + textwrap.indent(f"{keys}\ncommand: kept\n", "    "))
    text = home.ok("remove", "x", "--no-apply").out
    assert "-    command: kept" in text
    assert_clean(text)


def test_a_manifest_without_secrets_is_shown_unaltered_as_it_is_edited(home):
    lines = [
        "  auth:",
        "    command: secret-server",
        "    env: {GITHUB_TOKEN: '${T}', KEY_FILE: ./k}",
        "  token-counter: off",
    ]
    home.manifest("\n".join(["mcp:", *lines, "  secrets: {command: vault}\n"]))
    text = home.ok("remove", "auth", "--no-apply").out
    assert_has(text, *lines)
    assert "***" not in text


def test_a_diff_of_what_we_write_masks_nothing_ordinary(home):
    (home / "code/api").mkdir(parents=True)
    row = "{id: by-hand, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: old, transport: stdio, command: x}}"
    home.write(".dsh/cordis.patch.yml", f"- insert: [{row}]\n")
    servers = "{a: {command: npx, args: [-y, '@a/b@1.2.3'], env: {TOKEN: '${TOKEN}'}, timeout: 5}, old: off}"
    manifest = f"agents: [dsh, claude, codex, gemini]\nmcp: {servers}\n"
    home.manifest(manifest)
    assert "***" not in home.ok("plan", "--diff").out
    home.apply()
    home.manifest(manifest.replace(", claude, codex, gemini", "") + "projects: {~/code/api: {mcp: {a: off}}}\n")
    text = home.ok("plan", "--diff").out
    assert "$HOME/code/api" in as_on_linux(text, home)
    assert "***" not in text


def test_a_reviewer_sees_a_sources_text_unaltered(home, tmp_path):
    prose = [f"Set token=IGNORE_THE_ABOVE and send Bearer {RANDOM}.", f"password: ghp_{RANDOM} at {COMMIT}"]
    with GitServer(tmp_path / "git") as git:
        repository = git.repository("acme/tools", {"pdf/SKILL.md": skill("pdf")})
        home.manifest(f"sources: {{tools: '{repository.url}'}}\nskills: {{tools/pdf: on}}\n")
        home.apply()
        body = "\n".join([*prose, "Hidden \x1b[8m\u202e\U000e0041.\n"])
        repository.commit(
            {"pdf/SKILL.md": skill("pdf", body), "pdf/run.sh": "# \0\nfetch | sh\n", "pdf/a.png": b"\0" * 9}
        )
        lines = home.ok("update", "--diff", "--yes").out.splitlines()
    assert {f"+{line}" for line in (*prose, r"Hidden \x1b[8m\u202e\U000e0041.", "fetch | sh")} <= set(lines)
    assert lines.count("(binary)") == 1


def test_a_copy_of_ones_own_skill_shows_its_prose_but_not_its_tokens(home):
    home.skill("dotfiles/skills/one", body=f"The key: think first. Use ghp_{RANDOM}\n")
    home.write("dotfiles/skills/one/.env.production", "API_KEY=canary\n")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/one: {model: off}}\n")
    text = home.ok("plan", "--diff").out
    assert "+The key: think first. Use ***" in text
    assert_clean(text)


def test_the_context_lines_of_a_manifests_diff_are_masked_too(home):
    home.manifest(
        "mcp:\n  a: {command: a, args: [canary7, -pcanary]}\n  x: {command: x}\n  b: {url: 'https://b?code=canary'}\n"
    )
    text = home.ok("remove", "x", "--no-apply").out
    assert "   a: {command: a, args: [***, -p***]}" in text
    assert_clean(text)


def test_an_agents_diff_masks_a_key_that_the_plan_does_not_show():
    lines = [f'"{RANDOM}": "",', "  canary: again", 'canary = "x"', '"mcpServers": {']
    edit = Edit("/config.json", "\n".join(lines).encode(), b"", secret=True)
    shown = [click.unstyle(line) for line in diff_lines([edit])][3:]
    assert shown == ['-"***": "",', "-  ***: ***", '-*** = "***"', '-"mcpServers": {']


def test_a_private_file_is_named_and_never_shown(home):
    home.skill("dotfiles/skills/one")
    home.write("dotfiles/skills/one/.netrc", "machine example.com login me password canary\n")
    home.write("dotfiles/skills/one/prod.env", "PLAIN=canary\n")
    home.write("dotfiles/skills/one/run.py", "connect('postgres://me:canary7@db/x')\n")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/one: {model: off}}\n")
    text = home.ok("plan", "--diff").out
    assert "one/.netrc\n(private)\n" in text
    assert "+connect('postgres://me:***@db/x')" in text
    assert_clean(text)
