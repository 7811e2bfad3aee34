"""Which of a skill's files hold credentials, by name and by content. The labels are model-labelled."""

import pytest
from support.home import corpus

from reconciler.core.credentials.file_names import is_secret_file
from reconciler.core.credentials.files import in_file
from reconciler.core.credentials.placeholders import is_placeholder

KEY = "Zk4Qw8Vx2Lm6Rt0Yp3Nb7Jc5Hd9Fg1Sa"
PEM = "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"
BY_CHANCE = [
    "kQ7xyz9Lm2Pv8",
    "kQ7xxx9Lm2Pv8",
    "kQ7key9Lm2Pv8",
    "Maxxx1984",
    "kQ7toDo9Lm2Pv8",
    "Hunter12345",
    "kQ7-xxx-9Lm2Pv8Wd",
]
SECRET_FILES = """
.env .env.local .ENV prod.env config/app.env.bak .envrc .netrc .npmrc .pgpass .git-credentials token.json .token
credentials credentials.json client_secret_1.json secrets.yaml service-account.json api-key.txt id_rsa id_ed25519_work
tls/server.pem server.key a.p12 .ssh/config a/.aws/config .docker/config.json a\\.ssh\\known_hosts
"""
OTHER_FILES = """
SKILL.md .env.example .env.sample example.env credentials.example.json credentials.md credentials.py token.py
token.sh tokenizer.json design-tokens.json secrets.md id_rsa.pub env.py env.d.ts environment.yml keys.json
.environment-notes.txt references/ssh/setup.txt config.json scripts/get-token scripts/rotate_secrets.sh
"""


@pytest.mark.parametrize("name", SECRET_FILES.split())
def test_a_file_that_exists_to_hold_credentials(name):
    assert is_secret_file(name)


@pytest.mark.parametrize("name", OTHER_FILES.split())
def test_samples_code_and_documents_are_no_such_files(name):
    assert not is_secret_file(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("SKILL.md", f"Use ghp_{KEY} to sign in."),
        ("SKILL.md", f"curl -H 'Authorization: Bearer {KEY}' example.com"),
        ("SKILL.md", "psql postgres://app:Tr0ub4dor&3@db.internal/app"),
        ("notes.txt", PEM.format(KEY * 2)),
        ("run.py", f'API_KEY = "{KEY}"'),
        ("run.py", "connect(password='hunter2')"),
        ("run.sh", "export DB_PASSWORD=S3cret!"),
        ("main.go", 'sql.Open("mysql", "root:swordfish@tcp(db)/app")'),
        ("config.json", '{"db": "Server=db;User Id=sa;Password=Maple77;"}'),
        ("config.yaml", "password: correct-horse-battery"),
        *(("env.sh", f"export DB_PASSWORD={password}") for password in BY_CHANCE),
        *(("SKILL.md", f"psql postgres://u:{password}@db.corp/x") for password in BY_CHANCE),
        ("run.py", f'API_KEY = "{KEY}xXxX{KEY}12345"'),
        ("state.json", f'{{"cookies": [{{"name": "SID", "value": "g.a000{KEY}"}}]}}'),
        ("export.json", f'[{{"value": "s%3A{KEY}", "name": "sid", "httpOnly": true}}]'),
        ("run.py", f'get(url, cookies={{"SID": "{KEY}"}})'),
        ("jar", f".example.com\tTRUE\t/\tTRUE\t0\tSID\t{KEY}"),
    ],
)
def test_an_unmistakable_credential_is_found_on_its_line(name, text):
    assert in_file(name, f"one\r\ntwo\n{text}\n{text}\n".encode()) == 3
    assert in_file(name, text.encode("utf-16")) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("SKILL.md", "export GITHUB_TOKEN=ghp_" + "x" * 36),
        ("SKILL.md", "API_KEY=your-api-key-here, or <API_KEY>, or ${API_KEY}, or sk-..."),
        ("SKILL.md", "AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7EXAMPLE"),
        ("SKILL.md", "postgres://user:password@localhost/db and postgres://postgres:postgres@db"),
        ("SKILL.md", "The password: anything you like. Pass --token followed by yours."),
        ("SKILL.md", PEM.format("...")),
        ("run.py", "token = response.json()['access_token']\npassword = args.password2"),
        ("run.py", 'url = f"postgres://{user}:{password}@db"\nAPI_KEY = os.environ["API_KEY"]'),
        ("run.js", "const secret = process.env.SECRET; const key = 'row2'; let token: Uint8Array"),
        ("package-lock.json", f'{{"integrity": "sha512-{KEY * 2}=="}}'),
        ("SKILL.md", "PASSWORD=xyz789 PASSWORD=abc123xyz postgres://u:xxxxxxxx@db postgres://u:password12345@db"),
        ("state.json", '{"cookies": [{"name": "theme", "value": "dark"}, {"name": "SID", "value": "abc123"}]}'),
        ("logo.png", "\0\0password=a1b9zz7q"),
    ],
)
def test_placeholders_examples_and_code_are_not(name, text):
    assert in_file(name, text.encode()) is None


@pytest.mark.parametrize("path", corpus("skills/*"))
def test_no_real_skill_is_taken_for_holding_one(path):
    assert in_file("SKILL.md", path.read_bytes()) is None


@pytest.mark.parametrize(
    "value", ["<KEY>", "your-api-key", "token_here", "sk-...", "xxx", "ghp_xxxxxxxx", "ACxxxxxxxx"]
)
def test_a_placeholder_asks_to_be_filled_in(value):
    assert is_placeholder(value)


@pytest.mark.parametrize("value", [*BY_CHANCE, f"{KEY}-here", "example", "12345"])
def test_a_value_that_may_work_is_no_placeholder(value):
    assert not is_placeholder(value)
