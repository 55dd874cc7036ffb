"""A standalone master and two workers on loopback, whose Python has nothing of ours installed."""

import importlib.metadata
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack
from pathlib import Path

import pyspark
from packaging.requirements import Requirement

from tests.conftest import ROOT
from tests.object_store import free_ports

SPARK = Path(pyspark.__file__).parent
# Outside the virtual environment.
BARE_PYTHON = str(Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}"))
_THRIFTY = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # JVMs that live for a minute


def pack_installed(path):
    """What pack.sh makes, from what is installed here, and with the kernels compiled so far."""
    wanted, folders = ["motherlode", "pandas"], {}
    for name in wanted:
        found = importlib.metadata.distribution(name)
        needs = (Requirement(line) for line in found.requires or ())
        wanted += [
            n.name for n in needs if n.name not in wanted and (not n.marker or n.marker.evaluate())
        ]
        tops = {file.parts[0] for file in found.files if name != "motherlode"} - {
            "..",
            "__pycache__",
        }
        folders |= {top: found.locate_file(top) for top in tops}
    folders |= {f"motherlode/{top}": ROOT / top for top in ("sketches", "transforms", "pipelines")}
    with tarfile.open(path, "w", dereference=True) as archive:
        for name, folder in folders.items():
            archive.add(folder, name, filter=lambda each: None if "/tests/" in each.name else each)
    return path


class Cluster(ExitStack):
    def __init__(self, folder, workers=2):
        super().__init__()
        self.folder, (port, *others) = folder, free_ports(2 + 2 * workers)
        self._processes = {}
        self.master = f"spark://127.0.0.1:{port}"
        self._environment = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("PYTHON", "PYSPARK"))
            },
            "SPARK_HOME": str(SPARK),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder),
            "SPARK_DAEMON_JAVA_OPTS": f"{_THRIFTY} -Dspark.master.rest.enabled=false",
            "PYSPARK_PYTHON": BARE_PYTHON,
            "PYSPARK_DRIVER_PYTHON": sys.executable,
        }
        self._daemon("master", "master.Master", port, others.pop())
        self.wait_for("master.log", "ALIVE")
        for number in range(workers):
            more = [
                "--cores",
                1,
                "--memory",
                "2g",
                "--work-dir",
                folder / f"work{number}",
                self.master,
            ]
            self._daemon(f"worker{number}", "worker.Worker", others.pop(), others.pop(), *more)

    def submit(self, name, archive, *arguments, cwd):
        """As docs/deployment.md has it. The log is NAME.log."""
        shipped = [
            "--archives",
            f"{archive}#motherlode",
            "--conf",
            "spark.executorEnv.PYTHONPATH=motherlode",
        ]
        endpoints = {name: value for name, value in os.environ.items() if "AWS_ENDPOINT" in name}
        self._environment |= endpoints
        return self._start(
            name,
            *(SPARK / "bin/spark-submit", "--master", self.master, *(shipped if archive else ())),
            *("--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"),
            *("--conf", "spark.log.level=INFO", "--conf", "spark.locality.wait=0"),
            *(
                "--driver-java-options",
                _THRIFTY,
                "--conf",
                f"spark.executor.extraJavaOptions={_THRIFTY}",
            ),
            *(
                word
                for pair in endpoints.items()
                for word in ("--conf", "spark.executorEnv." + "=".join(pair))
            ),
            *(ROOT / "deploy/spark/submit.py", *arguments),
            cwd=cwd,
        )

    def log(self, name):
        return (self.folder / name).read_text()

    def wait_for(self, log, pattern, start=0):
        deadline = time.monotonic() + 300
        while not (found := re.compile(pattern).search(self.log(log), start)):
            is_running = self._processes[log.removesuffix(".log")].poll() is None
            assert is_running and time.monotonic() < deadline, self.log(log)[-3000:]
            time.sleep(0.02)
        return found

    def kill_executor(self, number):
        """It is the child of one of our workers."""
        listed = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,args="], text=True)
        (pid,) = [
            int(pid)
            for pid, parent, command in (line.split(None, 2) for line in listed.splitlines())
            if int(parent) in [each.pid for each in self._processes.values()]
            and f"--executor-id {number} " in command
        ]
        os.kill(pid, signal.SIGKILL)

    def _daemon(self, name, kind, port, page, *more):
        flags = ["--host", "127.0.0.1", "--port", port, "--webui-port", page, *more]
        self._start(
            name,
            SPARK / "bin/spark-class",
            f"org.apache.spark.deploy.{kind}",
            *flags,
            cwd=self.folder,
        )

    def _start(self, name, *command, cwd):
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd,
                env=self._environment,
                stdout=log,
                stderr=log,
            )
        self._processes[name] = process
        self.callback(_end, process)
        return process


def _end(process):
    process.terminate()  # a worker then ends its executors
    process.wait()
