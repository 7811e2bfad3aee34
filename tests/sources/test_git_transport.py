"""Reaching a git server: tokens, redirects, proxies, ssh, retries and time-outs."""

import base64
import os
import shlex
import signal
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from support import git_sources
from support.git_server import GitServer, skill
from support.git_sources import declare, installed, passwords, pins, stand_in_for_ssh
from support.needs import needs
from support.web import UNTRUSTED, certificate

from reconciler.net import retries

home, server = git_sources.home, git_sources.server
FILES = {"pdf/SKILL.md": skill("pdf"), "pdf/data.txt": "data"}
TOKEN = "canary-0123456789"


@pytest.fixture
def tools(server, home):
    declare(home, "acme/tools")
    return server.repository("acme/tools", FILES)


@pytest.fixture
def pending(home, tools):
    """Installed, with a newer commit upstream."""
    home.apply()
    tools.commit({"pdf/data.txt": "newer"})


@pytest.fixture
def waits(monkeypatch):
    found = []
    monkeypatch.setattr(retries, "sleep", found.append)
    return found


@pytest.mark.parametrize("variable", ["GITHUB_TOKEN", "GH_TOKEN"])
def test_a_token_opens_a_private_repository_and_reaches_no_file_or_message(home, server, tools, variable):
    server.token = TOKEN
    assert "or is private" in home.fails("apply", "--yes")
    home.env[variable] = TOKEN + "-expired"
    refused = home.fails("apply", "--yes")
    assert "refused the token" in refused
    home.env[variable] = TOKEN
    said = refused + home.apply().text
    assert installed(home) == FILES
    encoded = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert not [secret for secret in (TOKEN, encoded) if secret in said + repr(home.snapshot(skip=()))]


def test_a_token_goes_to_no_other_host(home, server, tools):
    home.env |= {"GITHUB_TOKEN": TOKEN, "GITLAB_TOKEN": TOKEN}
    home.write(".netrc", f"machine example.com login a password {TOKEN}\ndefault login a password {TOKEN}\n")
    declare(home, tools.url)
    home.apply()
    assert server.requests
    assert passwords(server) == set()


def test_netrc_holds_the_token_of_any_other_host(home, server, tools):
    server.token = TOKEN
    declare(home, tools.url)
    home.write(".netrc", f"machine 127.0.0.1 {TOKEN} login me\n")
    error = home.fails("plan")
    assert ".netrc" in error
    assert TOKEN not in error
    home.write(".netrc", f"machine 127.0.0.1 login me password {TOKEN}\n")
    home.apply()
    assert installed(home) == FILES


def test_a_user_name_in_the_address_goes_with_the_password_of_its_host(home, server, tools):
    server.token = TOKEN
    home.write(".netrc", f"machine 127.0.0.1 password {TOKEN}\n")
    home.manifest("version: 1\n")
    home.ok("add", tools.url.replace("//", "//contoso@"), "--yes")
    assert installed(home) == FILES
    headers = {name.lower(): value for name, value in server.requests[0].headers.items()}
    assert base64.b64decode(headers["authorization"][6:]).decode() == f"contoso:{TOKEN}"


def test_an_ssh_address_takes_a_folder(home, server, tools):
    stand_in_for_ssh(home, server)
    tools.commit({"other/SKILL.md": skill("other")})
    home.manifest("version: 1\n")
    home.ok("add", "git@example.com:acme/tools.git//pdf", "--yes")
    assert installed(home) == FILES


def test_a_redirect_is_followed_without_the_token(home, server, tools):
    home.env["GITHUB_TOKEN"] = TOKEN
    with GitServer(server.root) as elsewhere:
        server.redirect = elsewhere.url
        home.apply()
    assert installed(home) == FILES
    assert (passwords(server), passwords(elsewhere)) == ({TOKEN}, set())


@pytest.mark.parametrize(("protocol", "requests"), [(2, 4), (0, 2)])
@needs("git")
def test_the_refs_are_asked_for_once_however_many_fetches_follow(home, server, tools, protocol, requests):
    server.protocol = protocol
    home.apply()
    assert [seen.method for seen in server.requests] == ["GET"] + ["POST"] * (requests - 1)


def test_endless_redirects_are_an_error(home, server, tools):
    server.redirect = server.url
    assert "too many redirects" in home.fails("plan")


@pytest.mark.parametrize("spelling", ["http://me:TOKEN@HOST/a/b", "http://TOKEN@HOST/a/b", "http://HOST/a/b?key=TOKEN"])
def test_a_credential_in_an_address_reaches_no_lock_or_message(home, server, spelling):
    declare(home, spelling.replace("TOKEN", TOKEN).replace("HOST", urlsplit(server.url).netloc))
    said = home.fails("plan")
    server.repository("a/b", FILES)
    said += home.run("apply", "--yes").text
    (home / "dotfiles/skillmcp.yaml").unlink()
    assert TOKEN not in said + repr(home.snapshot())


def test_a_proxy_carries_every_request_unless_the_host_is_exempt(home, server, tools):
    home.without_the_dead_proxy()
    with GitServer(server.root) as proxy:
        home.env["http_proxy"] = proxy.url.replace("//", "//me:p%40ss@")
        home.apply()
        assert installed(home) == FILES
        assert server.requests == []
        assert {seen.target.partition("/acme/")[0] for seen in proxy.requests} == {server.url}
        assert base64.b64decode(proxy.requests[0].headers["Proxy-Authorization"][6:]) == b"me:p@ss"
        proxy.refusals = [(407, {})]
        assert "the proxy refused the login" in home.fails("update")
        proxy.requests.clear()
        home.env["NO_PROXY"] = "example.com, 127.0.0.1"
        home.ok("update")
        assert proxy.requests == []


def test_https_is_tunnelled_and_the_proxy_never_sees_the_token(home, server):
    home.without_the_dead_proxy()
    host = urlsplit(server.url).netloc
    home.write(".netrc", f"machine 127.0.0.1 login me password {TOKEN}\n")
    declare(home, f"https://{host}/acme/tools")
    with GitServer(server.root) as proxy:
        proxy.refusals = [(403, {})] * 3
        home.env["HTTPS_PROXY"] = proxy.url
        assert f"cannot reach {host}" in home.fails("plan")
    assert {(seen.method, seen.target) for seen in proxy.requests} == {("CONNECT", host)}
    assert passwords(proxy) == set()


def test_an_unusable_proxy_is_an_error_that_hides_its_password(home, server, tools):
    home.without_the_dead_proxy()
    home.env["ALL_PROXY"] = server.url.replace("http://", f"socks5://me:{TOKEN}@")
    error = home.fails("plan")
    assert "not an HTTP or HTTPS address" in error
    assert TOKEN not in error


@pytest.mark.parametrize("protocol", ["version=2", ""])
@pytest.mark.parametrize("address", ["git@127.0.0.1:acme/tools.git", "ssh://git@127.0.0.1:2222/acme/tools.git"])
def test_ssh_addresses_go_through_the_ssh_program(home, server, tools, address, protocol):
    stand_in_for_ssh(home, server, protocol=protocol)
    declare(home, address)
    home.apply()
    assert (installed(home), pins(home)["s"]["address"]) == (FILES, address)
    assert "git@127.0.0.1 git-upload-pack" in home.read("tmp/ssh.log")
    assert ("-p 2222" in home.read("tmp/ssh.log")) == ("2222" in address)


def test_git_ssh_command_replaces_the_ssh_program(home, server, tools):
    stand_in_for_ssh(home, server)
    home.env["GIT_SSH_COMMAND"] = shlex.join([str((home / "bin/ssh").rename(home / "bin/my ssh")), "-i", "key"])
    declare(home, "git@127.0.0.1:acme/tools.git")
    home.apply()
    assert home.read("tmp/ssh.log").startswith("-i key")


@needs("a POSIX shell")
def test_ssh_failures_say_what_went_wrong(home, server):
    declare(home, "git@127.0.0.1:acme/absent.git")
    assert "ssh: No such file" in home.fails("plan")
    stand_in_for_ssh(home, server)
    assert "repository was not found" in home.fails("plan")
    stand_in_for_ssh(home, server, "git@127.0.0.1: Permission denied (publickey).")
    error = home.fails("plan")
    assert "Permission denied (publickey)" in error
    assert "your ssh key" in error


def test_retries_wait_as_long_as_the_server_asks(home, server, tools, waits):
    server.refusals = [(429, {"Retry-After": "7"}), (503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})]
    home.apply()
    assert (waits, installed(home)) == ([7], FILES)


@pytest.mark.parametrize(
    ("refusal", "message", "pauses"),
    [
        ((429, {}), "is rate limiting", 2),
        ((429, {"Retry-After": "3600"}), "Try again in 3600 s", 0),
        ((403, {"X-RateLimit-Remaining": "0"}), "is rate limiting", 2),
        ((502, {}), "answered HTTP 502", 2),
        ((404, {}), "was not found", 0),
        ((200, {"Content-Type": "text/html"}), "did not answer as a git server", 0),
    ],
)
def test_each_refusal_has_its_own_error_and_leaves_the_skills(home, server, pending, waits, refusal, message, pauses):
    server.refusals = [refusal] * 3
    assert message in home.fails("update", "--yes")
    assert len(waits) == pauses


@pytest.mark.parametrize("length", [0, 4, 60])
def test_a_cut_connection_is_retried_and_then_an_error(home, server, pending, length):
    server.cut_after = length
    assert "was cut short" in home.fails("update", "--yes")
    server.cuts = 2
    home.ok("update", "--yes")
    assert installed(home)["pdf/data.txt"] == "newer"


@pytest.mark.parametrize(("scheme", "silence"), [("http", "did not answer in 0.1 s"), ("git", "timed out")])
def test_a_closed_port_and_a_silent_server_are_errors(home, monkeypatch, scheme, silence):
    monkeypatch.setattr(retries, "TIMEOUT", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        declare(home, f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/acme/tools")
        assert "Connection refused" in home.fails("plan")
        silent.listen()
        assert silence in home.fails("plan")


def test_every_failing_source_is_reported_and_none_is_installed(home, tools):
    home.manifest("sources:\n  a: acme/absent\n  b: acme/tools\n  c: acme/tools#absent\nskills: {b/*: on}\n")
    error = home.fails("apply", "--yes")
    assert [name for name in "abc" if f"source {name}:" in error] == ["a", "c"]


@needs("a pty")
def test_a_terminal_shows_which_sources_are_being_fetched(home, tools):
    reader, terminal = os.openpty()
    home.env["TERM"] = "xterm"
    run = home.spawn("plan", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    assert "pdf" in run.communicate()[0]
    assert b"fetching s" in shown


def test_https_needs_a_certificate_that_the_machine_trusts(home, server, tools):
    pem = certificate(home / "tmp/server.pem")
    with GitServer(server.root, certificate=pem) as secure:
        declare(home, f"{secure.url}/acme/tools")
        assert UNTRUSTED in home.fails("plan")
        home.env["SSL_CERT_FILE"] = str(pem)
        home.apply()
    assert installed(home) == FILES


@needs("signals")
def test_an_interrupt_does_not_wait_for_a_silent_server(home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        declare(home, f"http://127.0.0.1:{silent.getsockname()[1]}/acme/tools")
        run = home.spawn("plan", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        with silent.accept()[0]:
            run.send_signal(signal.SIGINT)
            error = run.communicate(timeout=retries.TIMEOUT - 5)[1]
    assert (run.returncode, error.strip()) == (1, "Cancelled.")
