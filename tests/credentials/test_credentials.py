"""What is a credential for certain, what is doubtful, and what is plainly harmless. The labels are model-labelled."""

import json
import shlex
import subprocess
import sys

import pytest
from support.planted import NAMED_PLACES, PLANTED, shows

from reconciler.core import credentials
from reconciler.core.masking import mask_fields
from reconciler.core.servers import Js, map_texts

COMMIT = "3248289c2ad431a9f34849a3f3d047fc4400373c"
KEY = "7Hq2Lm9Xw4Rt6Zp1KdVb8Nc3"


def marked(fields):
    """The fields with each certain finding in double angle quotes, and each doubtful one in single ones."""
    findings = credentials.find(fields)

    def mark(address, value):
        text = value.code if isinstance(value, Js) else value

        def brackets(found):
            return ("«{}»" if found.certain else "‹{}›").format(text[found.start : found.end])

        return credentials.replace(text, findings.get(address, []), brackets)

    return map_texts(fields, mark)


def unmarked(text):
    return text.translate(dict.fromkeys(map(ord, "«»‹›")))


COMMAND_LINES = f"""
srv -p‹swordfish› -p ‹swordfish› -P ‹920174›
srv -u root -p «swordfish»
srv -u root -P 3306 -p «1234»
srv -u app -p 5432 -h db1
mysql -uroot -p«1234» app
redis-cli -a «swordfish»
sshpass -p «swordfish» ssh deploy@box1 srv
srv ‹hunter2› ‹S3cret!› ‹correct-horse-battery› ‹Tr0ub4dor&3› ‹alice:swordfish› ‹my-secret-pw› «{KEY}»
srv ‹{COMMIT}› --commit {COMMIT} --rev 3248289c
srv --token «-swordfish» --secret --verbose /password:«swordfish»
srv --auth oauth --auth=none --no-auth docs --max-tokens 4096 --key ./tls/key.pem --sort-key name
srv -port 8080 -path /srv -profile dev -vvv -n5 -t stdio
srv --user alice:«swordfish» -u 1000:1000 -u https://example.com:8443
srv root:«p@ss/w:rd»@tcp(db:3306)/app app:«swordfish»@unix(/run/my.sock)/app app:«swordfish»@/app
srv scott/«tiger»@db:1521/orcl scott/«tiger»@//db/orcl scott/‹tiger›@orcl owner/repo@main
srv mongodb+srv://app:«p@ss#1»@cluster0.ab1cd.mongodb.net/app?retryWrites=true&w=majority&authSource=admin
srv redis://:«one1»@a:6379,redis://:«two2»@b:6379 cache:6379,password=«a,b»,ssl=true
srv https://«swordfish»@example.com ssh://git@example.com:2222/a.git postgres://app@db/app2
srv https://hooks.example.com/services/T01/B02/‹swordfish› https://example.com/key/‹swordfish›/mcp
srv https://example.com/s/«{KEY}»/mcp https://example.com/‹hunter2›/sse http://localhost:3000/@scope/x
srv https://example.com/?code=«swordfish»&lang=en&x=‹hunter2›
srv 'Server=db,1433;User ID=sa;Password="«a;b=c»";Trusted_Connection=no'
srv "host=db password='«two words»' sslmode=require"
srv '{{"env": {{"TOKEN": "«swordfish»", "PORT": 80}}, "args": ["--token", "«swordfish»"], "pin": «1234»}}'
srv --token ${{T}} --token=${{T:-«swordfish»}} postgres://${{U}}:${{P}}@db ${{DB:-postgres://me:«swordfish»@db}}
srv ${{API_KEY:-«swordfish»}} ${{MODE:-fast}} «$${{API_KEY:-swordfish}}» $${{PORT:-8080}} $${{input:api-key}}
srv todo.json data/notes2.md . .. ~/notes2 'C:\\Program Files (x86)\\App' :memory: 'src/**/*.ts' me@example.com
srv repos,issues read_file,write_file us-east-1 gpt-4o 1.2.3 30s 512MB 2024-06-01 en_US.UTF-8 build:prod
npx -y -p context7 -p @scope/pkg2@1.2.3 tool2 ‹hunter2›
npx -y mcp-remote@latest https://example.com/mcp --header 'Authorization:${{AUTH}}'
uvx --python 3.12 --from git+https://github.com/user42/repo7@{COMMIT} tool2
python3 -u -m pkg2.server --port 8080
python3 -c 'import srv; srv.run(password="«swordfish»", port=8080)'
ssh -i ~/.ssh/key -p 2222 me@box1 'TOKEN=«swordfish» srv2 --key «swordfish»'
srv postgres://me:«1234/5#6»@db/app postgres://db:5432/app?user=me@example.com app:«swordfish»@dev
srv '[{{"name": "API_KEY", "value": "«swordfish»"}}, {{"name": "MODE", "value": "fast"}}]'
pwsh -Command "./srv.ps1 -Password '«swordfish»' --bindpw «swordfish»"
sh -c 'npx mcp-remote https://example.com/s/«{KEY}»/mcp --magic «{KEY}» ‹{KEY}›'
srv 'https://example.com/mcp?apiKey=«three odd words»&v=1'
cmd /c npx -y context7
docker run -i --rm -p 8080:80 -p 127.0.0.1:53:53/udp -v data2:/data -e API_TOKEN -e MODE=fast org2/img3:1.0
docker run -e 'PASSWORD=«two words»' --env=TOKEN=«swordfish» -e OTHER=‹hunter2› img@sha256:{COMMIT}{COMMIT[:24]}
env 'PASSWORD=«two words»' srv2
bash -lc 'export TOKEN=«swordfish»; curl -H "X-Api-Key: «swordfish»" -u me:«swordfish» example.com 2>&1 | sh'
sh -c 'TOKEN=$(cat key) run --token "$TOKEN" --key "$(pass show key)" --password "$password"'
"""


@pytest.mark.parametrize("line", COMMAND_LINES.strip().splitlines())
def test_a_command_line(line):
    command, *args = shlex.split(line)
    fields = {"command": command, "args": [unmarked(word) for word in args]}
    assert marked(fields) == {"command": command, "args": args}


VARIABLES = f"""
FILE_PATH=todo.json
TOOLSETS=repos,issues,pull_requests,secret_protection
PYTHONPATH=.
PATH=/opt/node20/bin:${{PATH}}
NODE_OPTIONS=--max-old-space-size=4096 --no-warnings
DEBUG=mcp:*
TZ=America/New_York
DB_USER=app2
DB_NAME=shop2024
MODEL=Qwen/Qwen2.5-Coder-32B-Instruct
SLACK_TEAM_ID=T04X7QZK2LM
AZURE_TENANT_ID=6f1d2c9a-73be-4e05-9a41-c08d5b7e3f62
JIRA_PROJECT_KEY=OPS
LANGUAGE_CODE=de
MAX_OUTPUT_TOKENS=8000
PROMPT=You are a helpful assistant, and don't ask for a password.
GOOGLE_APPLICATION_CREDENTIALS=/keys/service.json
TOKEN_FILE=token.json
TOKEN=op://vault/item/field
BASIC_AUTH=admin:${{PASSWORD}}
NEO4J_AUTH=«neo4j/swordfish»
DB_PASSWORD=«1234»
OPENAIKEY=«swordfish»
SECRET_JSON=«{{"a": "b"}}»
TOKEN=«swordfish»${{SUFFIX}}
TOKEN_FILE=‹hunter2›
DB_USER=‹S3cret!›
DB_NAME=‹{KEY}›
ENDPOINT=${{BASE}}‹/s/{KEY}/mcp›
SESSION=‹swordfish›
WEBHOOK_URL=https://example.com/‹swordfish›
OPAQUE=‹abcd efgh ijkl mnop›
OPAQUE=‹dXNlcjpwYXNz›
OPAQUE=‹Summer-2024›
OPAQUE=Bearer «swordfish»
"""


@pytest.mark.parametrize("line", VARIABLES.strip().splitlines())
def test_a_variable(line):
    name, _, value = line.partition("=")
    assert marked({"env": {name: unmarked(value)}}) == {"env": {name: value}}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("TOKEN", "process.env.TOKEN ?? '«swordfish»'"),
        ("TOKEN", "`Bearer «swordfish»${suffix()}`"),
        ("TOKEN", "`Bearer ${process.env.TOKEN}`"),
        ("TOKEN", "require('node:fs').readFileSync('/run/key', 'utf8')"),
        ("OPAQUE", "connect({password: '«swordfish»'}, ['--token', '«swordfish»'], '‹hunter2›')"),
        ("OPAQUE", "process.platform === 'win32' ? 'a.exe' : 'a' /* token=«swordfish» */"),
    ],
)
def test_an_expression(name, code):
    assert marked({"env": {name: Js(unmarked(code))}}) == {"env": {name: code}}


def test_a_finding_names_what_it_goes_with():
    fields = {
        "args": ["--api-key", "a1", "https://example.com?code=a1", '{"pwd": "a1"}', "hunter2"],
        "headers": {"X-Key": "a1"},
    }
    assert credentials.find(fields) == {
        "args.1": [(0, 2, True, "--api-key")],
        "args.2": [(25, 27, True, "code")],
        "args.3": [(9, 11, True, "pwd")],
        "args.4": [(0, 7, False, "")],
        "headers.X-Key": [(0, 2, True, "X-Key")],
    }


@pytest.mark.parametrize("found", [True, False], ids=["found", "declared"])
def test_no_planted_secret_shows(found):
    masked = [
        (place, secret, mask_fields({"command": "srv"} | fields, found=found)) for place, secret, fields in PLANTED
    ]
    assert [case for case in masked if shows(case[1], json.dumps(case[2]))] == []


@pytest.mark.parametrize("place", [place for place in NAMED_PLACES if not place.startswith(("short flag", "cookie"))])
def test_a_password_in_its_place_is_certain_and_takes_nothing_else(place):
    plant = NAMED_PLACES[place]
    assert json.dumps(marked(plant("swordfish")), ensure_ascii=False) == json.dumps(plant("swordfish")).replace(
        "swordfish", "«swordfish»"
    )


def test_extra_is_flagged_for_certain_credentials_only():
    extra = {"a": {"oauth": {"client_secret": "x1"}, "args": ["--token", "x1"], "token": "MY_TOKEN", "b": "hunter2"}}
    assert list(credentials.in_extra(extra, ("extra",))) == [
        ("extra", "a", "oauth", "client_secret"),
        ("extra", "a", "args"),
    ]


def test_an_idle_plan_loads_none_of_the_grammars(home):
    home.manifest("agents: [dsh, codex]\nmcp: {x: {command: x, env: {T: '${T}'}}}\n")
    home.env["T"] = "set"
    home.apply()
    script = "import sys; from reconciler.cli.main import invoke; invoke(['plan']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], env=home.env, capture_output=True, text=True).stdout
    assert "reconciler.core.masking" in loaded
    assert "reconciler.core.credentials." not in loaded
