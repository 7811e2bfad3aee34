"""The command line: it parses arguments, calls `ops`, and prints. Only it reads the process's environment, and exits."""
