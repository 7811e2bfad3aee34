"""A remote MCP server on loopback, which records what it is sent. Standard library only.

`/mcp` speaks streamable HTTP and `/sse` the older transport. `/oauth/mcp` and `/oauth/sse` want a token from the
authorization server beside them, which approves at once, checks PKCE and takes each refresh token only once.
A path may have any query, by which a test can tell its servers apart.
"""

import base64
import hashlib
import json
import queue
import secrets
import socket
import threading
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

TOOLS = ["echo", "read_note", "write_note", "delete_note"]
PAGE = 3
STATIC_ID, STATIC_SECRET = "static-client", "canary-client-secret"


class Seen(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    """By lower-case name."""
    body: dict
    """A JSON-RPC message, or a form."""
    port: int
    """The client's, which tells connections apart."""


def browse(address):
    """Do what a user's browser would."""
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=30).close()


def answer_to(message):
    params = message.get("params") or {}
    match message["method"]:
        case "initialize":
            info = {"name": "remote", "version": "1"}
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
        case "ping":
            result = {}
        case "tools/list":
            start = int(params.get("cursor") or 0)
            schema = {"type": "object", "properties": {"text": {"type": "string"}}}
            result = {"tools": [{"name": n, "description": n, "inputSchema": schema} for n in TOOLS[start:][:PAGE]]}
            if start + PAGE < len(TOOLS):
                result["nextCursor"] = str(start + PAGE)
        case "tools/call":
            result = {"content": [{"type": "text", "text": params.get("arguments", {}).get("text", params["name"])}]}
        case _:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "no such method"}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


class Remote(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.lifetime = 3600
        """Of the next access tokens, in seconds, as the client is told."""
        self.access_tokens, self.refresh_tokens = set(), set()
        """Those that are good. Clear one to revoke them."""
        self.issued = []
        """Every token ever, to look for in files and output."""
        self.clients = {STATIC_ID: STATIC_SECRET}
        self.lets_clients_register = True
        self.answers_in_streams = False
        self.before_refresh = lambda: None
        self.sessions, self.streams, self.codes, self.connections = set(), {}, {}, []

    def sent(self, method):
        """The requests that held this JSON-RPC method, or this OAuth grant."""
        return [one for one in self.seen if method in (one.body.get("method"), one.body.get("grant_type"))]

    def die(self):
        self.shutdown()
        self.socket.close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for stream in self.streams.values():
            stream.put(None)

    def handle_error(self, request, client_address):
        """Clients hang up."""


@contextmanager
def remote_server():
    remote = Remote()
    threading.Thread(target=remote.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield remote
    finally:
        remote.die()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def do_GET(self):
        address, raw = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw) if raw.startswith(b"{") else dict(parse_qsl(raw.decode()))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, address.path, dict(parse_qsl(address.query)), headers, body, self.client_address[1])
        self.server.seen.append(seen)
        token = headers.get("authorization", "").removeprefix("Bearer ")
        if seen.path.startswith("/oauth/") and token not in self.server.access_tokens:
            metadata = f"{self.server.url}/.well-known/oauth-protected-resource{seen.path}"
            return self.reply(401, {}, {"WWW-Authenticate": f'Bearer resource_metadata="{metadata}"'})
        route = seen.path.removeprefix("/oauth").split("/")[1].replace(".well-known", "metadata")
        return getattr(self, f"at_{route}", lambda _: self.reply(404))(seen)

    do_POST = do_DELETE = do_GET

    def reply(self, status, body=None, headers=None):
        data = b"" if body is None else json.dumps(body).encode()
        self.start(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, events, headers=None):
        self.start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **(headers or {})})
        for kind, data in events:
            event = f"event: {kind}\ndata: {data}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")

    def at_mcp(self, seen):
        session, sessions = seen.headers.get("mcp-session-id"), self.server.sessions
        if seen.method == "GET":
            return self.reply(405)
        if seen.body.get("method") == "initialize":
            session = secrets.token_hex(8)
            sessions.add(session)
        if session not in sessions:
            error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "no such session"}}
            return self.reply(404 if session else 400, error)
        if seen.method == "DELETE":
            sessions.remove(session)
            return self.reply(200)
        if not {"id", "method"} <= seen.body.keys():
            return self.reply(202)
        answer, headers = answer_to(seen.body), {"Mcp-Session-Id": session}
        if self.server.answers_in_streams:
            return self.stream([("message", json.dumps(answer))], headers)
        return self.reply(200, answer, headers)

    def at_sse(self, seen):
        if seen.method != "GET":
            return self.reply(405)
        session, events = secrets.token_hex(8), queue.SimpleQueue()
        self.server.streams[session] = events
        events.put(("endpoint", f"{seen.path.removesuffix('sse')}messages?session={session}"))
        return self.stream(iter(events.get, None))

    def at_messages(self, seen):
        if {"id", "method"} <= seen.body.keys():
            self.server.streams[seen.query["session"]].put(("message", json.dumps(answer_to(seen.body))))
        self.reply(202)

    def at_metadata(self, seen):
        url = self.server.url
        if seen.path.startswith("/.well-known/oauth-protected-resource/oauth/"):
            resource = url + seen.path.removeprefix("/.well-known/oauth-protected-resource")
            document = {"resource": resource, "authorization_servers": [f"{url}/issuer"], "scopes_supported": ["notes"]}
            return self.reply(200, document)
        if seen.path != "/.well-known/oauth-authorization-server/issuer":
            return self.reply(404)
        document = {
            "issuer": f"{url}/issuer",
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "revocation_endpoint": f"{url}/revoke",
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }
        registration = {"registration_endpoint": f"{url}/register"} if self.server.lets_clients_register else {}
        return self.reply(200, document | registration)

    def at_register(self, seen):
        client = f"client-{len(self.server.clients)}"
        self.server.clients[client] = None
        self.reply(201, seen.body | {"client_id": client, "token_endpoint_auth_method": "none"})

    def at_authorize(self, seen):
        code = secrets.token_hex(8)
        self.server.codes[code] = seen.query["code_challenge"]
        back = urlencode({"code": code, "state": seen.query["state"]})
        self.reply(302, headers={"Location": f"{seen.query['redirect_uri']}?{back}"})

    def at_token(self, seen):
        remote, form = self.server, seen.body
        client, secret = form.get("client_id"), form.get("client_secret")
        if basic := seen.headers.get("authorization"):
            client, secret = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":")
        if (client, secret) not in remote.clients.items():
            return self.reply(401, {"error": "invalid_client"})
        if not self.spend_grant(form):
            return self.reply(400, {"error": "invalid_grant"})
        access, refresh = (f"canary-{kind}-{secrets.token_hex(8)}" for kind in ("access", "refresh"))
        remote.access_tokens.add(access)
        remote.refresh_tokens.add(refresh)
        remote.issued += [access, refresh]
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return self.reply(200, tokens | {"expires_in": remote.lifetime})

    def spend_grant(self, form):
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            return self.server.codes.pop(form["code"], None) == proof.decode().rstrip("=")
        self.server.before_refresh()
        with suppress(KeyError):
            self.server.refresh_tokens.remove(form["refresh_token"])
            return True
        return False

    def at_revoke(self, seen):
        self.server.access_tokens.discard(seen.body["token"])
        self.server.refresh_tokens.discard(seen.body["token"])
        self.reply(200, {})
