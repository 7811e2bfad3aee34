"""The one HTTP policy, for git sources, the catalogs and the health checks.

- `retries`: how long to wait, and what to try again.
- `routes`: the proxy and the certificates, which come from a `Machine` and never from the process.
- `failures`: the words for what went wrong.
- `client`: requests that follow all three.

`client` is built on urllib3, which loads faster than httpx2. The MCP SDK works only with httpx2, so the bridge and the
health checks hand that library their `routes` instead.
"""
