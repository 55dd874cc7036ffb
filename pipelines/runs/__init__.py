"""One run of a job, from its checks to its commit, and what it tells on the way."""
