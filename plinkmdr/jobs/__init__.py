"""A file for each job. Options become a plan here, and a job owns its prefix, log and saved progress."""
