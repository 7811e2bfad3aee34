"""The way from a machine to an address: the proxy to go through, and the certificates to trust."""

import ipaddress
import os
import re
import ssl
import sys
from base64 import b64encode
from functools import cache
from threading import Lock
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure

DEFAULT_PORTS = {"http": 80, "https": 443}
_USUAL_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
"""Where Linux distributions keep their authorities, for a Python that was built on another one."""
_loading = Lock()


class Proxy(NamedTuple):
    """An HTTP or HTTPS proxy. Its login is kept out of its address, which errors may quote."""

    url: str
    authorization: str | None

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": self.authorization} if self.authorization else {}

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("https://")


def split_login(url: str) -> tuple[str, str]:
    """An address without its `USER:PASSWORD@`, and that login, or "" if it has none."""
    match = re.fullmatch(r"(?P<scheme>\w+://)(?P<login>[^/]*)@(?P<rest>.*)", url, re.S)
    if not match:
        return url, ""
    return match["scheme"] + match["rest"], match["login"]


def basic_authorization(login: str) -> str:
    """The value of a header for `USER:PASSWORD`, as an address spells that."""
    user, _, password = login.partition(":")
    return "Basic " + b64encode(unquote_to_bytes(f"{user}:{password}")).decode()


def proxy_for(url: str, machine: Machine) -> Proxy | None:
    """The proxy that the machine's variables name for this address, if they do not exempt it."""
    # Lower case sorts last, so `http_proxy` beats `HTTP_PROXY`, as in other programs.
    variables = {name.lower(): value for name, value in sorted(machine.env.items())}
    address = urlsplit(url)
    setting = variables.get(f"{address.scheme}_proxy") or variables.get("all_proxy")
    if not setting:
        return None
    exemptions = variables.get("no_proxy", "").lower().split(",")
    if any(_exempts(entry.strip(), address) for entry in exemptions):
        return None
    return _parse_proxy(setting)


def _exempts(entry: str, address: SplitResult) -> bool:
    """Whether an entry of NO_PROXY covers the address.

    It may be `*`, a network such as 10.0.0.0/8, or a host with those under it, and then it may have a port.
    """
    if entry == "*":
        return True
    name = entry.removeprefix(f"{address.scheme}://").lstrip("*.")
    if not name:
        return False
    host = address.hostname or ""
    if "/" in name:
        return _is_in_network(host, name)
    port = address.port or DEFAULT_PORTS.get(address.scheme)
    bracketed = f"[{host}]" if ":" in host else host
    spellings = (host, bracketed, f"{bracketed}:{port}")
    return any(spelling == name or spelling.endswith(f".{name}") for spelling in spellings)


def _is_in_network(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def _parse_proxy(setting: str) -> Proxy:
    if "://" not in setting:
        setting = f"http://{setting}"
    scheme, _, rest = setting.partition("://")
    login, _, host = rest.rpartition("@")
    url = f"{scheme.lower()}://{host}"
    if not is_http_address(url):
        hint = "Set HTTPS_PROXY and its like to http://HOST:PORT."
        raise Failure(Code.INVALID_ADDRESS, "the proxy is not an HTTP or HTTPS address", hint=hint)
    return Proxy(url, basic_authorization(login) if login else None)


def is_http_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in DEFAULT_PORTS and bool(address.hostname) and address.port != 0
    except ValueError:  # a bad port, or unmatched brackets
        return False


def tls_context(machine: Machine) -> ssl.SSLContext:
    """A context that trusts the machine's SSL_CERT_FILE, or else the system's authorities, and its SSL_CERT_DIR."""
    named_file = machine.env.get("SSL_CERT_FILE")
    named_folders = machine.env.get("SSL_CERT_DIR", "").split(os.pathsep)
    file = machine.path(named_file) if named_file else None
    folders = tuple(machine.path(folder) for folder in named_folders if folder)
    try:
        with _loading:
            return _load_context(file, folders)
    except OSError as error:
        message = f"cannot load the certificates ({error.strerror})"
        raise Failure(Code.UNREADABLE, message, file, hint="Check SSL_CERT_FILE.") from None


@cache
def _load_context(file: str | None, folders: tuple[str, ...]) -> ssl.SSLContext:
    """Shared, since loading the certificates costs more than the rest of a small fetch."""
    if file:
        context = _empty_context()
        context.load_verify_locations(cafile=file)
    else:
        context = _system_context()
    for folder in folders:
        context.load_verify_locations(capath=folder)
    return context


def _empty_context() -> ssl.SSLContext:
    """As strict as `ssl.create_default_context`, which would read the process's own variables."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.version_info >= (3, 13):
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | ssl.VERIFY_X509_STRICT
    return context


def _system_context() -> ssl.SSLContext:
    if sys.platform in ("darwin", "win32"):  # these keep their authorities in no file
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = _empty_context()
    built_in = ssl.get_default_verify_paths()
    bundles = [path for path in (built_in.openssl_cafile, *_USUAL_BUNDLES) if os.path.isfile(path)]
    if bundles:
        context.load_verify_locations(cafile=bundles[0])
    if os.path.isdir(built_in.openssl_capath):
        context.load_verify_locations(capath=built_in.openssl_capath)
    return context
