"""A key that we took out of an entry returns with its server. One that the user revoked never does."""

import json

import pytest
from support.readers import read_toml

CODEX, GEMINI, CLINE = ".codex/config.toml", ".gemini/settings.json", ".cline/data/settings/cline_mcp_settings.json"
LEDGER = ".local/state/skillmcp/ledger.json"
URL = "https://a.example.com/mcp"
BRIDGED = ", tools: {'a*': off, 'ab*': on}"
APPROVAL, RESOURCE = 'default_tools_approval_mode = "approve"\n', 'oauth_resource = "notes"\n'
TOKENS = {"tokens": {"access_token": "canary-a"}}


def apply(home, agent, more="", url=URL):
    home.manifest(f"agents: [{agent}]\nmcp: {{web: {{url: '{url}'{more}}}}}")
    return home.apply().out


def run(home, *commands):
    for command in commands:
        home.ok(*command.split(), "--yes")


def entry(home, path):
    if path == CODEX:
        return read_toml(home.read(path))["mcp_servers"]["web"]
    return json.loads(home.read(path))["mcpServers"]["web"]


def save(home, path, **keys):
    """As the agent would. None takes a key out."""
    changed = {key: value for key, value in (entry(home, path) | keys).items() if value is not None}
    home.write(path, json.dumps({"mcpServers": {"web": changed}}))


def as_an_earlier_release_wrote_it(home):
    ledger = json.loads(home.read(LEDGER))
    for row in (*ledger["originals"], *ledger["removed"]):
        del row["keys"]
    home.write(LEDGER, json.dumps(ledger))


@pytest.mark.parametrize("is_old_ledger", [False, True])
@pytest.mark.parametrize("way_back", ["apply", "undo", "destroy"])
def test_an_approval_revoked_on_the_bridge_stays_revoked(home, way_back, is_old_ledger):
    home.write(CODEX, f'[mcp_servers.web]\nurl = "{URL}"\n{RESOURCE}{APPROVAL}')
    apply(home, "codex")
    apply(home, "codex", BRIDGED)
    assert APPROVAL in home.read(CODEX)
    home.write(CODEX, home.read(CODEX).replace(APPROVAL, ""))
    if is_old_ledger:
        as_an_earlier_release_wrote_it(home)
    apply(home, "codex") if way_back == "apply" else run(home, way_back)
    assert entry(home, CODEX) == {"url": URL, "oauth_resource": "notes"}


def test_an_approval_revoked_before_its_server_was_deleted_stays_revoked(home):
    home.write(GEMINI, json.dumps({"mcpServers": {"web": {"httpUrl": URL, "trust": True, "note": "mine"}}}))
    apply(home, "gemini")
    run(home, "disable web", "enable web")
    save(home, GEMINI, trust=None)
    run(home, "disable web", "destroy")
    assert entry(home, GEMINI) == {"httpUrl": URL, "note": "mine"}


def test_an_undo_takes_out_the_keys_that_the_entry_has_now(home):
    apply(home, "gemini")
    save(home, GEMINI, trust=True)
    run(home, "disable web", "enable web")
    save(home, GEMINI, trust=None, note="later")
    run(home, "undo", "enable web")
    assert (entry(home, GEMINI).get("trust"), entry(home, GEMINI)["note"]) == (None, "later")


def test_destroy_puts_back_a_key_that_the_manifest_took_out(home):
    original = home.write(CODEX, f'[mcp_servers.web]\nurl = "{URL}"\nnote = "mine"\n').read_bytes()
    apply(home, "codex", ", extra: {codex: {note: mine}}")
    apply(home, "codex")
    run(home, "disable web", "destroy")
    assert (home / CODEX).read_bytes() == original


def test_a_key_returns_though_the_timeout_has_changed(home):
    apply(home, "codex")
    home.write(CODEX, home.read(CODEX) + RESOURCE)
    apply(home, "codex", BRIDGED)
    apply(home, "codex", BRIDGED + ", timeout: 30")
    assert "oauth_resource" not in entry(home, CODEX)
    apply(home, "codex", ", timeout: 90")
    assert entry(home, CODEX) == {"url": URL, "tool_timeout_sec": 90, "oauth_resource": "notes"}
    assert json.loads(home.read(LEDGER))["removed"] == []


def test_keys_that_went_at_different_times_all_return(home):
    apply(home, "gemini")
    save(home, GEMINI, trust=True, targetAudience="team")
    before = entry(home, GEMINI)
    apply(home, "gemini", BRIDGED)
    run(home, "disable web", "enable web")
    assert (entry(home, GEMINI)["trust"], entry(home, GEMINI).get("targetAudience")) == (True, None)
    apply(home, "gemini")
    assert entry(home, GEMINI) == before


@pytest.mark.parametrize(
    ("server", "trust"),
    [("command: run, args: [a], env: {A: b}", True), ("command: run, args: [b]", None), (f"url: '{URL}'", None)],
)
def test_an_approval_returns_only_to_the_same_command_line(home, server, trust):
    home.manifest("agents: [gemini]\nmcp: {web: {command: run, args: [a]}}")
    home.apply()
    save(home, GEMINI, trust=True)
    run(home, "remove web")
    home.manifest(f"agents: [gemini]\nmcp: {{web: {{{server}}}}}")
    home.apply()
    assert entry(home, GEMINI).get("trust") == trust


@pytest.mark.parametrize(("before", "after"), [("", ""), ("", BRIDGED), (BRIDGED, ""), (BRIDGED, BRIDGED)])
@pytest.mark.parametrize(
    ("url", "stays"),
    [
        ("https://b.example.org/mcp", False),
        ("https://a.example.com:8443/mcp", False),
        ("http://a.example.com/mcp", False),
        ("https://A.example.com:443/v2", True),
    ],
)
def test_a_token_is_only_for_its_origin(home, before, after, url, stays):
    apply(home, "cline", before)
    save(home, CLINE, oauth=TOKENS, autoApprove=["read"])
    shown = apply(home, "cline", after, url)
    assert (entry(home, CLINE).get("oauth"), entry(home, CLINE)["autoApprove"]) == (TOKENS if stays else None, ["read"])
    assert ("the agent's own `oauth` will be only in the backup" in shown) != stays


def test_a_way_to_sign_in_does_not_follow_a_server_to_another_host(home):
    googles = {"authProviderType": "service_account_impersonation", "targetAudience": "a"}
    apply(home, "gemini")
    save(home, GEMINI, **googles)
    apply(home, "gemini", url="https://b.example.org/mcp")
    assert entry(home, GEMINI).keys().isdisjoint(googles)
    apply(home, "gemini")
    assert entry(home, GEMINI).items() >= googles.items()


@pytest.mark.parametrize("way_back", ["apply", "undo", "destroy"])
def test_each_origin_gets_its_own_token_back(home, way_back):
    home.write(CLINE, json.dumps({"mcpServers": {"web": {"type": "streamableHttp", "url": URL, "oauth": TOKENS}}}))
    apply(home, "cline")
    apply(home, "cline", BRIDGED, "https://b.example.org/mcp")
    others = {"tokens": {"access_token": "canary-b", "refresh_token": "canary-b"}}
    save(home, CLINE, oauth=others)
    apply(home, "cline") if way_back == "apply" else run(home, way_back)
    assert (entry(home, CLINE)["url"], entry(home, CLINE)["oauth"]) == (URL, TOKENS)
    if way_back != "destroy":
        assert "canary" not in home.read(LEDGER)
        apply(home, "cline", url="https://b.example.org/mcp")
        assert entry(home, CLINE)["oauth"] == others
