"""The SparkSession of a job that was not given one."""

import os
import re
import shlex
import sys
import tempfile
import warnings
from collections.abc import Sequence

from pyspark import SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from motherlode.sketches.errors import InputError

_STARTED_WITH: list[str] = []


def job_session(arguments: Sequence[str], workers: int | None) -> SparkSession:
    """The running session, or a new one from spark-submit's arguments, by default on this machine."""
    warnings.filterwarnings("ignore", message=".*pandas >= 3")  # we pass it Arrow only
    if running := SparkSession.getActiveSession():
        if arguments and list(arguments) != _STARTED_WITH:  # as for the next day of a backfill
            raise InputError("a SparkSession is already running, so Spark's arguments cannot apply")
        return running
    if arguments and "PYSPARK_GATEWAY_PORT" in os.environ:
        raise InputError("under spark-submit, give Spark's arguments to it, and not to the job")
    _STARTED_WITH[:] = arguments
    if "PYSPARK_GATEWAY_PORT" not in os.environ and not SparkContext._gateway:  # no JVM yet
        SparkContext._ensure_initialized(gateway=_start_jvm(arguments, workers))
    return SparkSession.builder.appName("motherlode").getOrCreate()


def _start_jvm(arguments: Sequence[str], workers: int | None) -> object:
    """A job says what went wrong in one line, so the JVM's log shows only with spark.log.level."""
    given, settings = " ".join(arguments), ["spark.ui.showConsoleProgress=false"]
    if "master" not in given:
        arguments = ["--master", f"local[{workers or '*'}]", *arguments]
    if re.search(r"master[ =]local", " ".join(arguments)):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings.append("spark.ui.enabled=false")
    defaults = [word for setting in settings for word in ("--conf", setting)]
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*defaults, *arguments, "pyspark-shell"])
    with tempfile.TemporaryFile("w+") as log:
        try:
            return launch_gateway(
                popen_kwargs={} if "log.level" in given else {"stdout": log, "stderr": log}
            )
        except PySparkRuntimeError as error:
            log.seek(0)
            said = [
                line.strip() for line in log if re.search("error|exception", line, re.IGNORECASE)
            ]
            raise InputError(f"Spark did not start: {said[0] if said else error}") from error
