"""`skillmcp enable`."""

from reconciler.cli.toggle import toggle_command

command = toggle_command("enable", "enable github", "enable noisy-helper --project .", on=True)
