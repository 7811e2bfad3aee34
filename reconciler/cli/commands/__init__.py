"""One module for each command, named after it. It exports `command`."""
