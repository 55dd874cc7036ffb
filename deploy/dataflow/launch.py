"""What a Flex Template starts. Its own parameters go to `motherlode run`, and the rest to Beam."""

import argparse
import shlex
import sys

from motherlode.pipelines.command import main

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--job_file", required=True)
parser.add_argument("--job_date")
parser.add_argument("--job_env")
parser.add_argument("--job_settings", default="", type=shlex.split)
given, for_beam = parser.parse_known_args()

ours = [f"--set={setting}" for setting in ["engine=beam", *given.job_settings]]
ours += [f"--date={given.job_date}"] if given.job_date else []
ours += [f"--env={given.job_env}"] if given.job_env else []
sys.argv[1:] = ["run", given.job_file, *ours, "--", *for_beam]
main()
