"""The application that spark-submit starts. Its arguments are those of `motherlode run`."""

import sys

from motherlode.pipelines.command import main

sys.argv[1:] = ["run", "--set", "engine=spark", *sys.argv[1:]]
main()
