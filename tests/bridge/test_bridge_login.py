"""Signing in, and the bridge's use of the tokens."""

import json
import socket
import stat
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError

import httpx2
import pytest
from support.bridging import HELLO, Bridge, applied, recipe_of, refusal
from support.needs import needs
from support.remote import STATIC_ID, STATIC_SECRET, browse, remote_server
from support.web import machine_of

from reconciler.bridge import authorization
from reconciler.bridge.login import log_in, log_out
from reconciler.bridge.tokens import TokenFile
from reconciler.core.problems import Failure

ADVICE = "Run `skillmcp login x`."


@pytest.fixture
def remote():
    with remote_server() as server:
        yield server


def protected(remote, path="mcp", oauth=True, **fields):
    return recipe_of(url=f"{remote.url}/oauth/{path}", oauth=oauth, transport=path, **fields)


def is_signed_in(recipe, machine):
    return TokenFile.of(recipe, recipe.server, machine).is_usable


def signed_in(home, recipe):
    log_in(recipe, machine_of(home), browse, None)
    return recipe


def token_files(home):
    return list(Path(machine_of(home).state).glob("tokens/*.json"))


def expire(home, remote):
    """As if the access token's time had passed."""
    (file,) = token_files(home)
    stored = json.loads(file.read_text())
    assert 3500 < stored["tokens"]["expires_at"] - time.time() <= 3600
    stored["tokens"] |= {"issued_at": 0, "expires_at": 3600}
    file.write_text(json.dumps(stored))
    remote.access_tokens.clear()


def test_without_a_token_the_bridge_contacts_nobody_and_names_the_command(home, remote):
    assert refusal(home, protected(remote)) == f"not signed in. {ADVICE}"
    assert remote.seen == []


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_login_serves_the_bridge_until_the_logout(home, remote, path):
    recipe, machine = protected(remote, path), machine_of(home)
    assert not is_signed_in(recipe, machine)
    assert is_signed_in(signed_in(home, recipe), machine)
    with Bridge(home, recipe) as bridge:
        assert bridge.open().call("echo") == "echo"
    assert bridge.ended() == (0, "")
    assert [log_out(recipe, machine), log_out(recipe, machine), is_signed_in(recipe, machine)] == [True, False, False]
    assert (token_files(home), remote.refresh_tokens) == ([], set())


@needs("file modes")
def test_tokens_are_private_hidden_from_git_and_filed_by_address_and_client(home, remote):
    home.git(".", "init")
    recipe, machine = signed_in(home, protected(remote)), machine_of(home)
    state = Path(machine.state)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (state, *state.rglob("*"))}
    assert modes == {(True, 0o700), (False, 0o600)}
    assert home.git(".", "status", "--porcelain") == ""
    assert is_signed_in(recipe._replace(name="renamed"), machine)
    assert not is_signed_in(protected(remote, "sse"), machine)
    assert not is_signed_in(protected(remote, oauth={"client_id": "other"}), machine)


@needs("a POSIX shell")
def test_a_static_client_uses_its_port_scopes_and_secret_which_is_not_stored(home, remote):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    oauth = {"client_id": STATIC_ID, "client_secret": "${S}", "scopes": ["a", "b"], "callback_port": port}
    secrets = {"S": ["sh", "-c", "echo >> runs; cat secret"]}
    home.write("secret", STATIC_SECRET)
    recipe = signed_in(home, applied(home, protected(remote, oauth=oauth, secrets=secrets)))
    (asked,) = [one.query for one in remote.seen if one.path == "/authorize"]
    assert (asked["scope"], asked["redirect_uri"]) == ("a b", f"http://localhost:{port}/callback")
    assert is_signed_in(recipe, machine_of(home))
    assert home.read("runs") == "\n"
    assert STATIC_SECRET not in token_files(home)[0].read_text()
    expire(home, remote)
    with Bridge(home, recipe) as bridge:
        assert bridge.open().call("echo") == "echo"
    assert list(remote.clients) == [STATIC_ID]


def test_bridges_that_start_together_refresh_an_expired_token_once(home, remote):
    recipe = signed_in(home, protected(remote))
    expire(home, remote)
    remote.before_refresh = lambda: time.sleep(1)  # so that they all find it expired
    with ExitStack() as stack:
        bridges = [Bridge(home, recipe) for _ in range(3)]
        for bridge in bridges:
            stack.enter_context(bridge).send("initialize", HELLO, id=0)
        assert all("result" in bridge.receive() for bridge in bridges)
        for bridge in bridges:
            bridge.process.stdin.close()
    assert len(remote.sent("refresh_token")) == 1
    assert len(remote.sent("initialize")) == 3  # none was sent with the old token


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_token_that_is_refused_is_refreshed_and_if_that_fails_the_bridge_says_so(home, remote, path):
    recipe = signed_in(home, protected(remote, path))
    with Bridge(home, recipe) as bridge:
        bridge.open()
        for _ in range(2):
            assert bridge.call("echo") == "echo"
            remote.access_tokens.clear()
        assert bridge.call("echo") == "echo"
    remote.access_tokens.clear()
    remote.refresh_tokens.clear()
    words = refusal(home, recipe)
    assert words.startswith("the sign-in was refused")
    assert words.endswith(ADVICE)
    assert not is_signed_in(recipe, machine_of(home))


def test_a_running_bridge_takes_up_a_new_login(home, remote):
    recipe = signed_in(home, protected(remote))
    with Bridge(home, recipe) as bridge:
        assert bridge.open().call("echo") == "echo"
        remote.access_tokens.clear()
        remote.refresh_tokens.clear()
        assert bridge.call("echo")["message"].endswith(ADVICE)
        signed_in(home, recipe)
        assert bridge.call("echo") == "echo"


def test_a_damaged_token_file_is_replaced_by_the_next_login(home, remote):
    recipe = signed_in(home, protected(remote))
    token_files(home)[0].write_bytes(b"\xff[")
    assert refusal(home, recipe) == f"not signed in. {ADVICE}"
    assert is_signed_in(signed_in(home, recipe), machine_of(home))


def ends_on(address):
    return httpx2.get(address, trust_env=False).headers["Location"]


def test_the_address_can_be_pasted(home, remote):
    recipe, machine, shown = protected(remote), machine_of(home), []
    with pytest.raises(Failure, match="not the address that this sign-in ended on"):
        log_in(recipe, machine, shown.append, lambda: ends_on(shown[-1]).replace("state=", "state=x")[:-1])
    log_in(recipe, machine, shown.append, lambda: f" {ends_on(shown[-1])}\n")
    assert shown[-1].startswith(f"{remote.url}/authorize?")
    assert is_signed_in(recipe, machine)


def test_a_callback_with_another_state_is_ignored_until_the_time_is_up(home, remote, monkeypatch):
    monkeypatch.setattr(authorization, "SECONDS", 2)

    def stranger(address):
        with pytest.raises(HTTPError):
            browse(ends_on(ends_on(address)).replace("state=", "state=x"))

    with pytest.raises(Failure, match="Timed out"):
        log_in(protected(remote), machine_of(home), stranger, None)
    assert remote.codes
    assert token_files(home) == []


def test_a_login_that_cannot_work_says_why(home, remote):
    remote.lets_clients_register = False
    for recipe, words in [
        (protected(remote), "lets no client register itself"),
        (protected(remote, oauth={"client_id": "unknown"}), "invalid_client"),
        (protected(remote, oauth={"client_id": STATIC_ID, "callback_port": remote.server_port}), "Could not listen"),
        (recipe_of(url=f"{remote.url}/mcp", oauth=True), "publishes no OAuth metadata"),
        (recipe_of(url="http://127.0.0.1:9/mcp", oauth=True), "cannot sign in"),
        (recipe_of(command="sh"), "does not sign in"),
    ]:
        with pytest.raises(Failure, match=words):
            signed_in(home, recipe)
