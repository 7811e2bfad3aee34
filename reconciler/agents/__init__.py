"""The agents: a description of each in `specs`, and here what reads any description."""
