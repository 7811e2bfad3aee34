"""Reading the file system, and our cache. What an apply writes goes through `engine` instead."""
