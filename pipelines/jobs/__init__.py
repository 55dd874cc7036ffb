"""One file per job: its options, and how it runs."""
