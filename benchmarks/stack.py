"""The services of docker-compose.yml as processes on 127.0.0.1, with that file's commands, settings and checks."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import psycopg

from benchmarks.harness import RAREFY, Json, Server, eventually, free_port

ROOT = Path(__file__).parent.parent
PROGRAMS = ("docker-compose", "initdb", "weed", "wget")
DEBIAN_POSTGRES = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
PATH = os.pathsep.join(map(str, [RAREFY.parent, os.environ["PATH"], *DEBIAN_POSTGRES]))
# Nothing else is inherited, so that no proxy, key or endpoint of the caller's can lead a service elsewhere.
INHERITED = ("HOME", "NUMBA_CACHE_DIR", "OPENBLAS_CORETYPE")  # another BLAS kernel would change a model's last digits
BARE = {"PATH": PATH} | {name: os.environ[name] for name in INHERITED if name in os.environ}


def missing_programs() -> list[str]:
    return [program for program in PROGRAMS if not shutil.which(program, path=PATH)]


def read_compose(file: str, **variables: str) -> subprocess.CompletedProcess[str]:
    command = ["docker-compose", "--file", file, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=BARE | variables, capture_output=True, text=True, timeout=60)


class Container(Server):
    """One instance of a service. Keyword arguments add to its environment, or change it."""

    def __init__(self, stack: "Stack", name: str, **variables: object) -> None:
        super().__init__(Path(tempfile.mkdtemp(prefix=f"{name}-", dir=stack.folder)))
        self._ports = stack.ports | {"8000": self.port, "8787": free_port()}
        service = stack.services[name]
        self.command = [self._localise(word) for word in service["command"] or []]
        self.check = [self._localise(word) for word in service["healthcheck"]["test"][1:]]
        self.environment = BARE | {name: self._localise(value) for name, value in service["environment"].items()}
        self.environment |= {"RAREFY_LOG_LEVEL": "warning"} | {name: str(value) for name, value in variables.items()}
        self.user: str | None = None

    def launch(self) -> None:
        self.process = psutil.Popen(self.command, env=self.environment, cwd=self.data_dir, user=self.user)

    def wait_until_healthy(self) -> None:
        def healthy() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.command[:2]} exited with code {self.process.returncode}")
            time.sleep(0.2)
            return subprocess.run(self.check, env=BARE, timeout=60).returncode == 0

        eventually(healthy, 600)

    def start(self) -> None:
        self.launch()
        self.wait_until_healthy()

    def stop(self) -> None:
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    def run(self, *command: object) -> subprocess.CompletedProcess[str]:
        """As `docker compose exec` would."""
        return subprocess.run([*map(str, command)], env=self.environment, capture_output=True, text=True, timeout=120)

    def _localise(self, text: str) -> str:
        text = re.sub(r"0\.0\.0\.0|(?<=[/@=])(postgres|s3|scheduler)(?=:\d|$)", "127.0.0.1", text)
        text = re.sub(r"(?<=[:=])\d{4}\b", lambda port: str(self._ports.get(port[0], port[0])), text)
        return re.sub(r"/data$", str(self.data_dir), text)


class Stack:
    """PostgreSQL and SeaweedFS, on which any number of separate deployments can be brought up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports = {port: free_port() for port in ("5432", "8333", "8786")}
        self._password = secrets.token_hex()
        config = read_compose("docker-compose.yml", POSTGRES_PASSWORD=self._password, S3_SECRET_KEY=secrets.token_hex())
        config.check_returncode()
        self.services: Json = json.loads(config.stdout)["services"]
        self.postgres, self.s3 = self._postgres(), self._seaweed()

    def new_deployment(self) -> dict[str, str]:
        """Variables that name an empty database, an empty place in the bucket, and the keys to both."""
        name, server = (
            f"d{secrets.token_hex(6)}",
            f"postgresql://rarefy:{self._password}@127.0.0.1:{self.ports['5432']}",
        )
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        keys = {name: value for name, value in Container(self, "worker").environment.items() if name.startswith("AWS_")}
        url = f"{server}/{name}".replace(f":{self._password}", "")
        return keys | {
            "PGPASSWORD": self._password,
            "RAREFY_DATABASE_URL": url,
            "RAREFY_STORAGE_URL": f"s3://rarefy/{name}",
        }

    def _postgres(self) -> Container:
        """What the image's entry point does."""
        postgres = Container(self, "postgres")
        if os.geteuid() == 0:  # which PostgreSQL refuses
            postgres.user = "nobody"
            self.folder.chmod(0o711)
            shutil.chown(postgres.data_dir, postgres.user)
        (postgres.data_dir / "password").write_text(postgres.environment["POSTGRES_PASSWORD"])
        user = postgres.environment["POSTGRES_USER"]
        postgres.command = f"initdb -D data -U {user} --pwfile password -A scram-sha-256 -E UTF8 --no-sync".split()
        postgres.launch()
        postgres.process.wait(120)
        postgres.command = ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.ports["5432"]), "-k", ""]
        return postgres

    def _seaweed(self) -> Container:
        """Outside a container, its private ports must be free ones too."""
        s3 = Container(self, "s3")
        ports = [
            "s3.port.grpc",
            *(f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")),
        ]
        sockets = [f"-{part}.localSocket={s3.data_dir}/{part}.sock" for part in ("filer", "s3")]
        s3.command = ["weed", *s3.command, *sockets, *(f"-{port}={free_port()}" for port in ports)]
        return s3


@contextmanager
def up(*containers: Container) -> Iterator[None]:
    """Start them all at once, and kill them at the end."""
    with ExitStack() as cleanup:
        for container in containers:
            container.launch()
            cleanup.callback(container.http.close)
            cleanup.callback(container.kill)
        for container in containers:
            container.wait_until_healthy()
        yield


def let_in(*replicas: Container) -> None:
    """Make a key, and have each replica's client send it."""
    key = replicas[0].run("rarefy", "keys", "create", secrets.token_hex(4)).stdout.strip()
    for replica in replicas:
        replica.http.headers["authorization"] = f"Bearer {key}"
        eventually(lambda replica=replica: replica.http.get("/v1/jobs").is_success)


@contextmanager
def running_stack() -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder))
        with up(stack.postgres, stack.s3):
            try:
                yield stack
            finally:
                stack.postgres.stop()  # if killed, it would leave its shared memory behind
