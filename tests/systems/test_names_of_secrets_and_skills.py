"""Names that become files, on systems that cannot keep them apart or write them."""

import json

import pytest
from support.needs import needs
from support.rows import declared
from support.web import machine_of

from reconciler import ops
from reconciler.core.problems import Failure
from reconciler.disk.secret_store import SecretStore
from reconciler.ops.new import New


def store_of(home):
    return SecretStore(str(home / ".local/state/skillmcp"))


@needs("case-blind file names")
def test_a_secret_is_not_overwritten_by_one_in_another_case(home):
    home.manifest("agents: [claude]\n")
    home.ok("secret", "set", "Tok", stdin="first")
    assert "the secret Tok is stored already" in home.fails("secret", "set", "TOK", stdin="second")
    assert (store_of(home).value("Tok"), store_of(home).value("TOK")) == ("first", None)


def test_import_gives_secrets_names_that_differ_in_more_than_case(home):
    values = {"Api_Token": "Zk3Qw8Rt5Yp2Lm9Xc4Vb", "API_TOKEN": "Nh1Jd6Fs0Ga3KeW7Uy4T"}
    servers = {f"s{number}": {"command": "srv", "env": dict([pair])} for number, pair in enumerate(values.items())}
    home.write(".claude.json", json.dumps({"mcpServers": servers}))
    home.ok("import", "--yes")
    stored = {name: store_of(home).value(name) for name in declared(home)["secrets"]}
    assert stored == {"Api_Token": values["Api_Token"], "S1_API_TOKEN": values["API_TOKEN"]}


def test_new_refuses_a_name_that_windows_reserves(home):
    home.manifest("agents: [claude]\n")
    workspace = ops.open_workspace(machine_of(home)._replace(os="windows"))
    with pytest.raises(Failure, match="Windows cannot have a file named con"):
        ops.preview(workspace, New(name="con", description="About it."))
