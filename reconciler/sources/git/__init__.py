"""Git sources, on dulwich.

`checkout` offers the skills of a `commit`, whose files come from the `cache` or else from the `remote` repository.
Only `remote` and what it imports load dulwich, so a plan that finds everything in the cache does not pay for that.
"""
