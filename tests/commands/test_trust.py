"""A manifest that was merely found in the working directory starts nothing until it is trusted."""


def test_a_clone_is_trusted_only_after_its_session_commands_were_shown(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.write("skillmcp.yaml", "sessions: {review: {mcp: {x: {command: surprise}}}}\n")
    refused = home.run("apply")
    assert (refused.status, "surprise" in refused.out) == (1, True)
    assert "has not been applied" in home.fails("check")
    home.ok("apply", "--yes")
    home.ok("check")
    assert home.ok("apply").out == "No changes.\n"


def test_a_manifest_that_you_have_just_started_is_trusted(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.ok("init")
    home.ok("add", "e", "--yes", "--", "echo")
    home.ok("check")
