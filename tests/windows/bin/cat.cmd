@rem Stands in for the POSIX program, which tests name as a command that exists.
