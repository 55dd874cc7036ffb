"""SeaweedFS as an S3 store on loopback."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

from pyarrow import fs

KEY, SECRET = "MOTHERLODETESTKEY", "c2VjcmV0LW9ubHktZm9yLXRlc3Rz"
READER_KEY = "MOTHERLODEREADER"  # may read and list, but not write


class Folder:
    """`folder / name` is an address."""

    def __init__(self, client, key):
        self.client, self.key = client, key

    def __truediv__(self, name):
        return f"s3://{self.key}/{name}"

    def put(self, name, content):
        with self.client.open_output_stream(f"{self.key}/{name}", None) as sink:
            sink.write(content.encode() if isinstance(content, str) else content)
        return self / name

    def put_all(self, folder, under):
        for path in filter(Path.is_file, folder.rglob("*")):
            self.put(f"{under}/{path.relative_to(folder)}", path.read_bytes())
        return self / under

    def objects(self, under=""):
        """Hidden ones too, with their bytes."""
        base = f"{self.key}/{under}".rstrip("/")
        found = self.client.get_file_info(fs.FileSelector(base, True, recursive=True))
        return {
            info.path[len(base) + 1 :]: self.client.open_input_file(info.path).read()
            for info in found
            if info.is_file
        }


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def settings(port):
    """With all of these, Arrow's client looks for no other host."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextlib.contextmanager
def running(weed, folder):
    """Yields its port, and a client that may make buckets."""
    rights = {KEY: ["Admin", "Read", "List", "Write"], READER_KEY: ["Read", "List"]}
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
        for key, actions in rights.items()
    ]
    (folder / "logins.json").write_text(json.dumps({"identities": identities}))
    parts = ("s3", "master", "volume", "filer")
    flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = free_ports(len(flags))
    command = [
        *(weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *(f"-dir={folder}", "-volume.max=100", "-master.volumeSizeLimitMB=256"),
        *("-s3", "-s3.config=logins.json", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
    ]
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield ports[0], _client(ports[0], server)
    finally:
        server.kill()
        server.wait()


def _client(port, server):
    client = fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=f"http://127.0.0.1:{port}",
        allow_bucket_creation=True,
        request_timeout=60,
    )
    deadline = time.monotonic() + 120
    while True:
        try:
            client.create_dir("tests")
            with client.open_output_stream("tests/ready") as sink:
                sink.write(b"ready")
            return client
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.3)
