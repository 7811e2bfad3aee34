"""Signing in to a recipe's server, and out. Nothing here prints, and the SDK loads only when it is needed."""

from collections.abc import Callable
from contextlib import suppress

from reconciler.bridge.resolution import resolved
from reconciler.bridge.tokens import TokenFile
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.core.recipes import Recipe
from reconciler.core.servers import Http, Server


def log_in(
    recipe: Recipe,
    machine: Machine,
    show_address: Callable[[str], None],
    read_redirect: Callable[[], str] | None = None,
) -> None:
    """Send the user to an address, and store the tokens that this brings.

    With `read_redirect`, the user pastes the address that the browser ended on. Without, we listen for it, and
    `show_address` is called on another thread, where it may block.
    """
    sign_in = _sign_in(recipe, machine, with_secret=True)
    from reconciler.bridge.authorization import authorize

    authorize(sign_in, machine, show_address, read_redirect)
    sign_in.label()


def log_out(recipe: Recipe, machine: Machine) -> bool:
    """Delete the tokens, and ask their issuer to revoke them. Returns whether there were any."""
    sign_in = _sign_in(recipe, machine, with_secret=False)
    if sign_in.text() is None:
        return False
    with suppress(Failure):
        sign_in = _sign_in(recipe, machine, with_secret=True)
    delete_tokens(sign_in, machine)
    return True


def delete_tokens(sign_in: TokenFile, machine: Machine) -> None:
    import anyio

    from reconciler.bridge.oauth import auth_for, worded_errors

    with suppress(Failure), worded_errors(sign_in):  # they go whether or not the issuer can be told
        anyio.run(auth_for(sign_in, machine).delete_tokens)
    sign_in.delete()


def _sign_in(recipe: Recipe, machine: Machine, *, with_secret: bool) -> TokenFile:
    """Only what signing in needs is resolved, so that no other secret's command runs."""
    url, oauth = recipe.server.url, recipe.server.oauth
    if url is None or oauth is None:
        hint = "If it should, give it `oauth: on`."
        raise Failure(Code.INVALID_SERVER, f"server {recipe.name} does not sign in", hint=hint)
    needed = Server(Http(url), oauth=oauth if with_secret else oauth._replace(client_secret=None))
    sign_in = TokenFile.of(recipe, resolved(recipe._replace(server=needed), machine, recipe.text).server, machine)
    assert sign_in
    return sign_in
