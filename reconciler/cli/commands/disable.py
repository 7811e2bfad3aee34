"""`skillmcp disable`."""

from reconciler.cli.toggle import toggle_command

command = toggle_command("disable", "disable 'powers/*' --project .", "disable deploy --model", on=False)
