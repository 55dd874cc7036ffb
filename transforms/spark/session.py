"""The SparkSession of a job that was not given one."""

import os
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from motherlode.sketches.errors import InputError

_QUIET_LOG = Path(__file__).with_name("quiet.properties")


def job_session(arguments: Sequence[str], workers: int | None) -> SparkSession:
    """The running session, or a new one from spark-submit's arguments, by default on this machine."""
    if running := SparkSession.getActiveSession():
        if arguments:
            raise InputError("a SparkSession is already running, so Spark's arguments cannot apply")
        return running
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("the spark engine needs Java 17 or later; install it, or set JAVA_HOME")
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # else spark-submit has started the JVM
        given = " ".join(arguments)
        is_local = "master" not in given or re.search(r"master[ =]local", given)
        defaults = ["--driver-java-options", f'-Dlog4j2.configurationFile="{_QUIET_LOG.as_uri()}"']
        settings = ["spark.ui.showConsoleProgress=false"]
        if is_local:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            defaults += ["--master", f"local[{workers or '*'}]"]
            settings += ["spark.ui.enabled=false", "spark.driver.host=127.0.0.1"]
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        defaults += [word for setting in settings for word in ("--conf", setting)]
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*defaults, *arguments, "pyspark-shell"])
    warnings.filterwarnings("ignore", message=".*pandas >= 3")  # we pass it Arrow only
    return SparkSession.builder.appName("motherlode").getOrCreate()
