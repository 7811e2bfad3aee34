"""A credential in a source's address is refused, and never repeated."""

import json

import pytest

from reconciler.core.credentials import in_address

TOKEN = "glpat-Canary7x9Qm2Lk4Zp8Rt"


@pytest.mark.parametrize(
    "address",
    [
        f"http://127.0.0.1:9/r?private_token={TOKEN}",
        "http://127.0.0.1:9/r?ref_type=heads&access_token=Canary",
        "owner/repo?token=Canary",
        f"http://{TOKEN}@127.0.0.1:9/r",
        "http://Canary7x9Qm2Lk4Zp8Rt5Vw@127.0.0.1:9/r",
        "http://me%3ACanary@127.0.0.1:9/r",
        "ssh://me:Canary/x@127.0.0.1:9/r",
        "oauth2:Canary@127.0.0.1/r",
    ],
)
def test_an_address_with_a_credential_is_refused_unquoted_by_every_command(home, address):
    said = [home.fails("add", address, "--yes", "--no-apply"), home.fails("show", f"{address}@s")]
    said.append(home.fails("run", "--with", f"{address}@s", "-f", home.manifest("version: 1\n"), "--", "true"))
    home.manifest(json.dumps({"sources": {"s": address}}))
    said += [home.fails("validate"), home.fails("plan")]
    for text in said:
        assert "holds credentials" in text
        assert "Canary" not in text


@pytest.mark.parametrize(
    "address",
    [
        "git@host:owner/repo.git@pdf",
        "ssh://git@host:2222/repo@pdf",
        "http://[::1]:8080/repo@pdf",
        "https://gitlab.com/g/r/-/tree/main/skills?ref_type=heads",
        "https://contoso@dev.azure.com/contoso/p/_git/r@pdf",
        "https://jane.doe%40example.com@git.example.com/r.git",
        "https://git.example.com/r?version=GC3f2a9c1d7e5b8a04c6f19e2d3b7a5c8e0f4d6b19",
        "owner/repo?ref=3f2a9c1d7e5b8a04c6f19e2d3b7a5c8e0f4d6b19&path=skills/pdf",
        "npm:@scope/package@pdf",
        "owner/repo@pd?",
    ],
)
def test_an_ordinary_address_holds_no_credential(address):
    assert not in_address(address)
