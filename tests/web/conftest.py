from importlib.util import find_spec

collect_ignore = [] if find_spec("playwright") else ["browser"]  # `make test` does not install it
