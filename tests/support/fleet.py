"""Workers and clients with homes of their own, on one Temporal server and perhaps one bucket."""

import json
import secrets
import signal
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

from durable_debate.system.ports import LOOPBACK, free_port
from durable_debate.system.programs import Program
from support.homes import CACHE, Home, until

SEAWEEDFS = Program("weed", "seaweedfs 4.*")
_SERVERS = ("master", "volume", "filer", "s3")


class Fleet:
    def __init__(self, folder, address, scripts):
        """`scripts`: the home whose scripts all its agents follow and log to."""
        self._folder, self._scripts, self._workers = folder, scripts, []
        self.queue, self.env = f"fleet-{secrets.token_hex(4)}", {"TEMPORAL_ADDRESS": address}

    def home(self, config="", **env):
        (folder := self._folder / secrets.token_hex(4)).mkdir()
        home = Home(folder)
        home.configure(f'[service]\ntask_queue = "{self.queue}"\n{config}\n')
        home.env |= self.env | env
        (home.path / "scripts").symlink_to(self._scripts.path / "scripts")
        return home

    def worker(self, home, *flags):
        log = home.user / f"worker-{len(self._workers)}.log"
        with log.open("w") as output:
            worker = home.popen("worker", *flags, stdin=None, stdout=output, stderr=output)
        worker.log = log.read_text
        self._workers.append(worker)
        until(lambda: "worker started" in worker.log() or worker.poll(), "a worker to start")
        assert worker.poll() is None, worker.log()
        return worker

    def close(self):
        for worker in self._workers:
            worker.send_signal(signal.SIGKILL)
            worker.wait()


async def seaweedfs():
    return await SEAWEEDFS.get(None, {}, CACHE, lambda progress: None)


@contextmanager
def s3_server(weed, folder):
    """A real one, which checks signatures. Yields the variables that lead to its bucket."""
    ports = {}
    for name in (f"{server}.port{kind}" for server in _SERVERS for kind in ("", ".grpc")):
        ports[name] = free_port(but_not=ports.values())
    keys = {"accessKey": "made-up", "secretKey": "made-up-secret"}
    identities = {"identities": [{"name": "test", "credentials": [keys], "actions": ["Admin"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    flags = ports | {
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.telemetry": "false",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.volumeSizeLimitMB": 64,
        "volume.max": 50,
        "volume.minFreeSpace": "0",
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in flags.items())]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_a_bucket():
        with suppress(OSError):
            url = f"http://{LOOPBACK}:{ports['filer.port']}/buckets/debates/ready"
            direct.open(urllib.request.Request(url, b"ready", method="PUT"), timeout=10).close()
            direct.open(f"http://{LOOPBACK}:{ports['s3.port']}/healthz", timeout=10).close()
            return True

    with (folder / "log").open("w") as log:
        env = {"HOME": str(folder), "TMPDIR": str(folder)}
        server = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)
    try:
        until(has_a_bucket, "the S3 server")
        yield {
            "DEBATE_STORE": "s3://debates/team",
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "no_proxy": LOOPBACK,
        }
    finally:
        server.kill()
        server.wait()
