"""Work on files: `plan` turns a request into jobs, and `run` turns one job into outputs and a report row."""
