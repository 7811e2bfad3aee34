"""Git sources, on dulwich: addresses, transport, and the cache."""
