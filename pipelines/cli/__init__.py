"""From a command line or a job file to the calls that it asks for."""
