"""What `login` and `logout` have done, and what is left to each agent."""

from collections.abc import Iterator

from reconciler.core.masking import printable
from reconciler.ops.login import SignIns


def sign_ins_data(sign_ins: SignIns) -> dict[str, object]:
    return {
        "bridged": [agent for sign_in in sign_ins.bridge for agent in sign_in.agents],
        "by_themselves": [
            {"agent": own.agent, "command": own.command, "signed_in": own.is_signed_in} for own in sign_ins.own
        ],
    }


def login_lines(name: str, sign_ins: SignIns) -> Iterator[str]:
    for sign_in in sign_ins.bridge:
        yield printable(f"Signed in to {name}, for {', '.join(sign_in.agents)}. Restart any that is running.")
    for own in sign_ins.own:
        done = " (it is signed in already)" if own.is_signed_in else ""
        yield printable(f"{own.agent} signs in by itself{done}: {own.command}")


def logout_lines(name: str, sign_ins: SignIns, *, had_tokens: bool) -> Iterator[str]:
    yield printable(f"Signed out of {name}." if had_tokens else f"The bridge was not signed in to {name}.")
    for own in sign_ins.own:
        if own.is_signed_in is not False:
            yield f"{own.agent} keeps its own tokens, so sign out there too."
