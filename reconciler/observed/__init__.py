"""What a plan starts from, all of it read-only: the files, who owns what in them, and the projects."""
