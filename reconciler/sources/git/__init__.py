"""Git sources, on dulwich.

`pinning` makes a source's offer and pin from one `checkout` of its repository, and one of each plugin that its
`marketplace` names. A checkout reads the skills of a `worktree`: a `commit`, with those of its submodules in place.
Their files come from the `cache`, or else from the `remote` repository and its `lfs` server.
Only those two and what they import load dulwich, so a plan that finds everything in the cache does not pay for that.
"""
