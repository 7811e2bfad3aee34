"""The SDK's OAuth client, set up for one sign-in. It discovers, registers and refreshes; we keep its tokens."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from reconciler.bridge.http import Routes, client_options
from reconciler.bridge.tokens import TokenFile
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure

logging.getLogger("mcp").addHandler(logging.NullHandler())  # or its warnings would go to stderr, unmasked


class _Store(InMemoryOAuthStore):
    """Tokens in their file, and a login in progress in memory.

    The SDK marks a refresh in the stored value before it sends one, by `compare_and_set`. So of several bridges one
    spends the refresh token, and the others wait and read its result.
    """

    def __init__(self, sign_in: TokenFile) -> None:
        super().__init__()
        self._sign_in = sign_in

    async def get(self, key: StoreKey) -> str | None:
        return self._sign_in.text() if key.kind == "tokens" else await super().get(key)

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        if key.kind == "tokens":
            return self._sign_in.replace(expected, value)
        return await super().compare_and_set(key, expected, value, ttl)


def auth_for(sign_in: TokenFile, machine: Machine, issuer: str | None = None, redirect: str | None = None) -> UserAuth:
    """It never asks a person. A static client's secret goes only to `issuer`, or else to that of the stored tokens."""
    client_options(sign_in.url, machine)  # a bad proxy or certificate file fails here, in our words
    oauth, issuer = sign_in.oauth, issuer or sign_in.issuer
    client = None
    if oauth.client_id and issuer:
        secret = str(oauth.client_secret) if oauth.client_secret else None
        client = RegisteredClient(issuer=issuer, client_id=str(oauth.client_id), client_secret=secret)
    try:
        settings = ServerSettings(
            client=client,
            scopes=oauth.scopes or None,
            redirect_uri=redirect,
            allow_fixed_redirect_uri=True,
            assume_pkce_support=True,  # it is always used, and some issuers have it without saying so
        )
    except (ValueError, TypeError):
        raise Failure(Code.INVALID_SERVER, "its OAuth scopes are not valid", hint="List each on its own.") from None
    app = OAuthApp(
        "skillmcp",
        store=_Store(sign_in),
        server_settings={sign_in.url: settings},
        http_client_factory=lambda: httpx2.AsyncClient(transport=Routes(machine), trust_env=False),
    )
    return app.auth(sign_in.url, user_id="skillmcp")


def access_token(sign_in: TokenFile, machine: Machine, rejected: str | None = None) -> str:
    """A token to send, refreshed if it has expired or was `rejected`."""
    with worded_errors(sign_in):
        auth = auth_for(sign_in, machine)
        return anyio.run(lambda: auth.get_access_token(rejected_token=rejected))


@contextmanager
def worded_errors(sign_in: TokenFile) -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        raise failure_of(error, sign_in) from None


def failure_of(error: OAuthError, sign_in: TokenFile) -> Failure:
    cause = str(error).partition(". ")[0]  # the rest is advice for programmers
    if isinstance(error, PreRegistrationRequiredError):
        hint = "Register one there, and give its `client_id` and a `callback_port` under `oauth`."
        return Failure(Code.NOT_SIGNED_IN, "its authorization server lets no client register itself", hint=hint)
    if error.reason == "store_failed":
        return Failure(Code.UNWRITABLE, "the tokens cannot be kept", sign_in.path, hint="Check its folder.")
    if isinstance(error, OAuthUnavailableError):
        return Failure(Code.UNREACHABLE, f"cannot sign in ({cause})", hint="Check the network and any proxy.")
    if error.reason == "insufficient_scope":
        why = "it asks for more scopes than were granted, which belong in `oauth.scopes`"
        return sign_in.needed(why)
    if isinstance(error, AuthorizationRequiredError) or error.reason == "new_token_rejected":
        return sign_in.needed(f"the sign-in was refused ({cause})")
    return Failure(Code.ACCESS_DENIED, f"cannot sign in ({cause})")
