"""How we reach a git server: credentials, proxies, time-outs and retries."""

import logging
import netrc
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from dulwich.client import GitClient, TCPGitClient, Urllib3HttpGitClient, get_transport_and_path

from reconciler.errors import Failure
from reconciler.machine import Machine
from reconciler.sources.git.address import GITHUB

TIMEOUT = 30
ATTEMPTS = 3
LONGEST_WAIT = 30
logging.getLogger("dulwich").addHandler(logging.NullHandler())  # it logs each server without filters


def connect(url: str, machine: Machine) -> tuple[GitClient, str]:
    """A client, and the repository's path for it."""
    mirror = machine.env.get("SKILLMCP_GITHUB_URL", "").rstrip("/")
    own_host = urlsplit(url).hostname if url.startswith("https://") else None
    if url.startswith(GITHUB + "/"):
        url = (mirror or GITHUB) + url.removeprefix(GITHUB)
        url += "" if mirror else ".git"
        # A mirror is someone else's host, unless it is this machine.
        own_host = own_host if urlsplit(url).hostname in ("github.com", "127.0.0.1", "localhost", "::1") else None
    parts = urlsplit(url)
    if parts.scheme in ("http", "https"):
        user, password = _credentials(own_host, parts.hostname or "", machine)
        pool: Any = _Pool(url, machine, authenticated=bool(password))
        origin = f"{parts.scheme}://{parts.netloc}/"
        # dulwich sends these to this origin alone, whatever the redirects.
        return Urllib3HttpGitClient(origin, pool_manager=pool, username=user, password=password, quiet=True), parts.path
    if parts.scheme == "git":
        return TCPGitClient(parts.hostname or "", parts.port, timeout=TIMEOUT, quiet=True), parts.path
    options = f"-o ConnectTimeout={TIMEOUT} -o ServerAliveInterval=10 -o ServerAliveCountMax=3"
    return get_transport_and_path(url, quiet=True, ssh_command=machine.env.get("GIT_SSH_COMMAND") or f"ssh {options}")


def _credentials(own_host: str | None, host: str, machine: Machine) -> tuple[str | None, str | None]:
    env = machine.env
    if own_host == "github.com" and (token := env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")):
        return "x-access-token", token
    if own_host == "gitlab.com" and (token := env.get("GITLAB_TOKEN")):
        return "oauth2", token
    path = env.get("NETRC") or os.path.join(machine.home, ".netrc")
    try:
        # Not `authenticators`: its `default` entry would go to any host that a manifest names.
        user, _, password = netrc.netrc(path).hosts.get(host, (None, None, None))
    except FileNotFoundError:
        return None, None
    except netrc.NetrcParseError as error:
        raise Failure("invalid netrc file", path, error.lineno, "Repair it.") from None
    return user, password


def _proxy(url: str, machine: Machine) -> str | None:
    env = {name.lower(): value for name, value in sorted(machine.env.items())}
    parts = urlsplit(url)
    proxy = env.get(f"{parts.scheme}_proxy") or env.get("all_proxy")
    if not proxy:
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if proxy_bypass_environment(parts.netloc, {"no": env.get("no_proxy", "")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _retry_after(response: urllib3.BaseHTTPResponse, attempt: int) -> float:
    header = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError):
        return (
            float(int(header))
            if header.isdigit()
            else max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
        )
    return 0.5 * 2.0**attempt


class _Pool:
    """Stands in for dulwich's pool manager, to retry and to give each refusal its own message."""

    def __init__(self, url: str, machine: Machine, *, authenticated: bool) -> None:
        self.headers = {"User-Agent": "git/skillmcp"}
        self._authenticated = authenticated
        retries = urllib3.Retry(total=6, connect=1, read=1, redirect=4, other=0, respect_retry_after_header=False)
        options: dict[str, Any] = {"timeout": TIMEOUT, "retries": retries}
        self._pool = urllib3.PoolManager(**options)
        if proxy := _proxy(url, machine):
            if not proxy.startswith(("http://", "https://")):
                raise Failure("only HTTP and HTTPS proxies are supported", hint="Set HTTPS_PROXY to one.")
            login, _, host = proxy.partition("://")[2].rpartition("@")
            headers = urllib3.make_headers(proxy_basic_auth=unquote(login) or None)
            self._pool = urllib3.ProxyManager(f"{proxy.partition('://')[0]}://{host}", proxy_headers=headers, **options)

    def request(self, method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
        host = urlsplit(url).netloc
        for attempt in range(ATTEMPTS):
            try:
                response = self._pool.request(method, url, **options)
            except urllib3.exceptions.MaxRetryError as error:
                cause = error.reason.__cause__ if error.reason and error.reason.__cause__ else error.reason
                raise Failure(f"cannot reach {host} ({cause})", hint="Check the network and any proxy.") from None
            if response.status == 200:
                return response
            response.close()
            limited = response.status == 429 or (response.status == 403 and "Retry-After" in response.headers)
            wait = _retry_after(response, attempt)
            if (
                not (limited or response.status in (500, 502, 503, 504))
                or wait > LONGEST_WAIT
                or attempt == ATTEMPTS - 1
            ):
                break
            time.sleep(wait)
        if limited:
            raise Failure(
                f"{host} is rate limiting this machine", hint=f"Try again in {max(wait, 1):.0f} s, or use a token."
            )
        if response.status in (401, 403) and self._authenticated:
            raise Failure(f"{host} refused the token", hint="Check that it is current and may read this repository.")
        if response.status in (401, 403, 404):
            hint = "Check the address. A private one needs GITHUB_TOKEN, GITLAB_TOKEN, ~/.netrc or an ssh address."
            raise Failure(f"the repository was not found on {host}, or is private (HTTP {response.status})", hint=hint)
        raise Failure(f"{host} answered HTTP {response.status}", hint="Try again later.")
