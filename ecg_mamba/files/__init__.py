"""Records on disk: writing them, and running the tasks on files and folders."""
