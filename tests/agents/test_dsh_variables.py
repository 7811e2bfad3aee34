"""dsh reads a `.env` in the folder where it starts, which is no help to a launch elsewhere."""

import sys

ROW = "- insert: [{id: x, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: x, transport: stdio, %s}}]\n"


def test_this_folders_file_does_not_vouch_for_a_reference_in_place_of_a_literal(home):
    home.write(".dsh/cordis.patch.yml", ROW % "command: x, env: {T: works}")
    home.manifest("mcp: {x: {command: x, env: {T: '${T}'}}}\n")
    home.cwd = home.write("w/.env", "T=1\n").parent
    assert "which is not set" in home.fails("apply", "--yes", "--overwrite", "x")
    home.write(".dsh/.env", "T=1\n")
    home.apply("--overwrite", "x")


def test_plan_says_when_only_this_folder_sets_a_global_servers_variable(home):
    home.manifest("mcp: {x: {command: x, env: {T: '${T}'}}}\n")
    home.cwd = home.write("w/.env", "T=1\n").parent
    assert "T is set only in this folder" in home.ok("plan").err


def test_check_reads_the_file_of_the_project_that_it_is_given(home):
    home.manifest(f"mcp: {{x: {{command: {sys.executable}, env: {{T: '${{T}}'}}}}}}\n")
    home.apply()
    home.cwd = home.write("w/.env", "T=1\n").parent
    assert "T is not set" in home.run("check", "--project", "..").out
    home.cwd = home.path
    home.ok("check", "--project", "w")
