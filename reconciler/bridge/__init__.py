"""The bridge: it runs one server from a recipe, for an agent that cannot say all of the server's definition itself.

- `resolution` gives a recipe its values, some from `secret_commands`.
- `agent` is the agent's end of a relay, with the `tool_filter`. The other end is `local` or `remote`.
- `login` signs in and out, through `oauth`, and `tokens` keeps the result.

An agent waits for every import, so the way to a local server loads only the standard library.
"""
