"""Git over HTTP: credentials, proxies and retries."""

import netrc
import os
import re
import ssl
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from threading import Lock
from time import sleep, time
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from dulwich.client import GitClient, Urllib3HttpGitClient
from dulwich.errors import GitProtocolError

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.sources.git import ATTEMPTS, TIMEOUT, Cut
from reconciler.sources.git.address import GITHUB
from reconciler.sources.git.pack import Download

LONGEST_WAIT = 30
_tls_lock = Lock()


class _HttpClient(Urllib3HttpGitClient):
    """dulwich asks for the refs before every fetch, which costs two requests each time."""

    _refs: Any = None

    def _discover_references(self, *arguments: Any, **options: Any) -> Any:
        self._refs = self._refs or super()._discover_references(*arguments, **options)
        return self._refs


def connect(url: str, machine: Machine) -> tuple[GitClient, str]:
    own_host = urlsplit(url).hostname if url.startswith("https://") else None
    if url.startswith(GITHUB + "/"):
        mirror = machine.env.get("SKILLMCP_GITHUB_URL", "").rstrip("/")
        if mirror and not re.match(r"https?://[^/]", mirror):
            raise Failure(
                Code.UNREACHABLE,
                "SKILLMCP_GITHUB_URL is not an HTTP address",
                hint="Start it with https://, or unset it.",
            )
        url = mirror + url.removeprefix(GITHUB) if mirror else url + ".git"
        # A mirror is someone else's host, unless it is this machine.
        own_host = own_host if urlsplit(url).hostname in ("github.com", "127.0.0.1", "localhost", "::1") else None
    parts = urlsplit(url)
    user, password = _credentials(own_host, parts.hostname or "", machine)
    pool: Any = _Pool(url, machine)
    origin = f"{parts.scheme}://{parts.netloc}/"
    # dulwich sends the credentials to this origin alone, whatever the redirects.
    return _HttpClient(origin, pool_manager=pool, username=user, password=password, quiet=True), parts.path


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
        raise Failure(Code.UNREACHABLE, "invalid netrc file", path, error.lineno, "Repair it.") from None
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
        seconds = int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time()
        return max(0.0, seconds)
    return 0.5 * 2.0**attempt


@cache
def _tls(authorities: str | None) -> ssl.SSLContext:
    """Shared, since loading the certificates costs more than the rest of a small fetch."""
    return ssl.create_default_context(cafile=authorities)


class _Pool:
    """Stands in for dulwich's pool manager, to retry and to give each refusal its own message."""

    def __init__(self, url: str, machine: Machine) -> None:
        self.headers = {"User-Agent": "git/skillmcp"}
        retries = urllib3.Retry(total=6, connect=1, read=1, redirect=4, other=0, respect_retry_after_header=False)
        options: dict[str, Any] = {"timeout": TIMEOUT, "retries": retries}
        if url.startswith("https://"):
            with _tls_lock:
                options["ssl_context"] = _tls(machine.env.get("SSL_CERT_FILE") or None)
        self._pool = urllib3.PoolManager(**options)
        if proxy := _proxy(url, machine):
            scheme, _, rest = proxy.partition("://")
            login, _, host = rest.rpartition("@")
            headers = urllib3.make_headers(proxy_basic_auth=unquote(login) or None)
            try:
                self._pool = urllib3.ProxyManager(f"{scheme}://{host}", proxy_headers=headers, **options)
            except ValueError:
                hint = "Set HTTPS_PROXY and its like to http://HOST:PORT."
                raise Failure(Code.UNREACHABLE, "the proxy is not an HTTP or HTTPS address", hint=hint) from None

    def request(self, method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
        host = urlsplit(url).netloc
        for attempt in range(ATTEMPTS):
            try:
                response = self._pool.request(method, url, **options)
            except urllib3.exceptions.HTTPError as error:
                cause: BaseException = error
                while cause.__cause__:
                    cause = cause.__cause__
                raise Failure(
                    Code.UNREACHABLE, f"cannot reach {host} ({cause})", hint="Check the network and any proxy."
                ) from None
            if response.status == 200:
                return _whole(response, host)
            response.close()
            wait = _retry_after(response, attempt)
            passing = _is_limited(response) or response.status in (500, 502, 503, 504)
            if not passing or wait > LONGEST_WAIT or attempt == ATTEMPTS - 1:
                break
            sleep(wait)
        raise _refusal(response, host, wait, authenticated="authorization" in options["headers"])


def _whole(response: urllib3.BaseHTTPResponse, host: str) -> urllib3.BaseHTTPResponse:
    """Read to the end, so that the connection serves the next request too."""
    body = Download()
    with closing(response):
        if not response.headers.get("Content-Type", "").startswith("application/x-git-"):
            raise Failure(
                Code.UNREACHABLE, f"{host} did not answer as a git server does", hint="Check the address and any proxy."
            )
        try:
            for chunk in response.stream():
                body.receive(chunk)
        except urllib3.exceptions.HTTPError as error:
            raise Cut("it timed out" if "timed out" in str(error) else "the connection closed") from None
    body.seek(0)
    if (start := body.read(256))[4:8] == b"ERR ":  # dulwich would read this as an empty pack
        raise GitProtocolError(start[8:].decode(errors="replace"))
    body.seek(0)
    return urllib3.HTTPResponse(body, response.headers, 200, preload_content=False, request_url=response.url)


def _is_limited(response: urllib3.BaseHTTPResponse) -> bool:
    spent = "Retry-After" in response.headers or response.headers.get("X-RateLimit-Remaining") == "0"
    return response.status == 429 or (response.status == 403 and spent)


def _refusal(response: urllib3.BaseHTTPResponse, host: str, wait: float, *, authenticated: bool) -> Failure:
    if _is_limited(response):
        hint = f"Try again in {max(wait, 1):.0f} s, or use a token."
        return Failure(Code.UNREACHABLE, f"{host} is rate limiting this machine", hint=hint)
    if response.status in (401, 403) and authenticated:
        return Failure(
            Code.UNREACHABLE, f"{host} refused the token", hint="Check that it is current and may read this repository."
        )
    if response.status in (401, 403, 404):
        hint = "Check the address. A private one needs GITHUB_TOKEN, GITLAB_TOKEN, ~/.netrc or an ssh address."
        return Failure(
            Code.UNREACHABLE,
            f"the repository was not found on {host}, or is private (HTTP {response.status})",
            hint=hint,
        )
    if response.status == 407:
        return Failure(
            Code.UNREACHABLE, "the proxy refused the login", hint="Write it as http://USER:PASSWORD@HOST:PORT."
        )
    return Failure(Code.UNREACHABLE, f"{host} answered HTTP {response.status}", hint="Try again later.")
