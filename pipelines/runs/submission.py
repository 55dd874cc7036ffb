"""What a job needs before it goes to a cluster: paths that workers can open, and our own code."""

import base64
import hashlib
import os
import re
import socket
from collections.abc import Callable, Iterable, Sequence

from motherlode.pipelines.options.base import WRITTEN, Options
from motherlode.pipelines.stores import is_remote, store_of
from motherlode.sketches.errors import InputError
from motherlode.transforms.code import code_files
from motherlode.transforms.engines import argument, is_dry_run, is_on_dataflow


class Submission:
    def __init__(self, options: Options, note: Callable[[str], None]) -> None:
        arguments, self._options, self._note = options.engine_arguments, options, note
        self.is_on_dataflow = is_on_dataflow(options.engine, arguments)
        self.is_template = options.engine == "beam" and bool(
            argument(arguments, "template_location")
        )

    def check(self, inputs: Sequence[str]) -> None:
        """Workers write all of a live job's output, and all of a template's."""
        written = {name: getattr(self._options, name, None) for name in WRITTEN}
        is_topic = any("://" in path and not is_remote(path) for path in inputs)
        self.refuse_unreachable([*inputs, written["bad_records"]])
        if is_topic or getattr(self._options, "follow", False):
            self.refuse_unreachable([written["output"]])
        if self.is_template:
            if written["state"]:
                raise InputError("a template's launcher cannot hold the lock of a --state")
            if not (written["output"] or written["save"]):
                raise InputError("a job from a template needs --output or --save")
            self.refuse_unreachable(written.values())

    def refuse_unreachable(self, paths: Iterable[str | None]) -> None:
        """A dry run is for trying a job on a laptop, so it only says."""
        path = next((path for path in paths if path and "://" not in path), None)
        if path and self.is_on_dataflow:
            reason = f"Dataflow's workers cannot see {path}, which is on this machine; use gs://"
            if not is_dry_run(self._options.engine_arguments):
                raise InputError(reason)
            self._note(reason)


def reach(path: str, name: str) -> None:
    """On a worker. A folder in a bucket is nothing yet, but looking for it needs the login."""
    try:
        if is_remote(path):
            store_of(path).is_file(path)
        else:
            os.stat(path)
    except OSError as error:
        advice = "" if is_remote(path) else "; use s3://, gs:// or a folder that all machines mount"
        raise InputError(
            f"a worker on {socket.gethostname()} cannot reach {name}: {error.strerror or error}{advice}"
        ) from None


def with_package(arguments: Sequence[str], folder: str) -> list[str]:
    """Beam's options, which stage our code unless the user's bring it."""
    is_brought = argument(arguments, "sdk_container_image") or any(
        re.search(r"motherlode-[^/]*\.(whl|tar\.gz)$", word) for word in arguments
    )
    return [*arguments] if is_brought else [*arguments, f"--extra_package={write_wheel(folder)}"]


def write_wheel(folder: str) -> str:
    """Of the code that is running, tied to the versions that it runs with. It needs no checkout."""
    import importlib.metadata
    import zipfile

    version = importlib.metadata.version("motherlode")
    needed = [
        re.split(r"[^\w.-]", line)[0]
        for line in importlib.metadata.requires("motherlode") or ()
        if "extra ==" not in line
    ]
    about = f"motherlode-{version}.dist-info"
    files = {
        f"{about}/METADATA": "".join(
            [f"Metadata-Version: 2.1\nName: motherlode\nVersion: {version}\n"]
            + [f"Requires-Dist: {name}=={importlib.metadata.version(name)}\n" for name in needed]
        ).encode(),
        f"{about}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files = code_files() | files
    listed = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*listed, f"{about}/RECORD,,\n"]).encode()
    path = os.path.join(folder, f"motherlode-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return path


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
