"""Ray's Jobs API: ship code and files, follow a job, and bring its output back."""

import asyncio
import base64
import io
import logging
import sys
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphopt.common.errors import GraphOptError

STOP_SECONDS = 60
"""How long a stopped job has to tidy up, before Ray kills it."""
ARCHIVE_LINE = "graphopt-archive:"
ARCHIVE_CHUNK = 3 * 2**14
NARRATORS = (
    "dashboard.modules.dashboard_sdk",
    "dashboard.modules.job.sdk",
    "_private.runtime_env.packaging",
)
"""Ray's loggers that would print each upload and closed socket among the job's own lines."""


class Jobs:
    """A client for one cluster. Ray finds the token: see docs/clusters.md."""

    def __init__(self, address: str) -> None:
        from ray.job_submission import JobSubmissionClient

        # Any other form would make Ray's client join the cluster, or start one.
        self.address = address if "://" in address else f"http://{address}"
        if not self.address.startswith(("http://", "https://")):
            raise GraphOptError(f"{address} is no Jobs server. Give its URL: http://HOST:8265.")
        for narrator in NARRATORS:
            logging.getLogger(f"ray.{narrator}").setLevel(logging.WARNING)
        with self._asking():
            self._client = JobSubmissionClient(self.address)

    def submit(
        self, entrypoint: str, code: Path, payload: Path, metadata: dict[str, str], gpus: float = 0
    ) -> str:
        """Run `entrypoint ID` in the folder `code`, with the package `payload` importable.

        They travel apart so that the code, and what is compiled from it, serves later jobs.
        """
        name = f"graphopt-{uuid.uuid4().hex[:12]}"
        environment = {
            "working_dir": str(code),
            "py_modules": [str(payload)],
            "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS), "PYTHONUNBUFFERED": "1"},
        }
        with self._asking():
            return self._client.submit_job(
                entrypoint=f"{entrypoint} {name}",
                submission_id=name,
                runtime_env=environment,
                metadata=metadata,
                entrypoint_num_gpus=gpus or None,
            )

    def info(self, job: str) -> Any:
        with self._asking():
            return self._client.get_job_info(job)

    def logs(self, job: str) -> str:
        with self._asking():
            return self._client.get_job_logs(job)

    def follow(self, job: str) -> int:
        """Print a job's log as it grows, and return its exit status."""

        async def stream() -> None:
            async for text in self._client.tail_job_logs(job):
                print(text, end="", flush=True)

        with self._asking():
            asyncio.run(stream())
        info = self.wait(job)
        if info.status == "SUCCEEDED":
            return 0
        if not info.driver_exit_code:
            print(f"{job}: {info.status.value}. {info.message}", file=sys.stderr)
        return max(info.driver_exit_code or 1, 1)

    def wait(self, job: str) -> Any:
        while not (info := self.info(job)).status.is_terminal():
            time.sleep(0.5)
        return info

    def stop(self, job: str) -> Any:
        with self._asking():
            self._client.stop_job(job)
        return self.wait(job)

    def fetch(self, job: str, entrypoint: str, code: Path, folder: Path) -> None:
        """Unpack into `folder` what `entrypoint JOB` prints with `print_archive`, if anything.

        The Jobs API has no files, so a second job on the same node sends them through its log.
        """
        node = self.info(job).driver_node_id
        with self._asking():
            courier = self._client.submit_job(
                entrypoint=f"{entrypoint} {job}",
                runtime_env={"working_dir": str(code)},
                entrypoint_label_selector={"ray.io/node-id": node} if node else None,
            )
        info = self.wait(courier)
        if info.status != "SUCCEEDED":
            raise GraphOptError(f"Cannot fetch the output of {job}. {info.message}")
        lines = [line for line in self.logs(courier).splitlines() if line.startswith(ARCHIVE_LINE)]
        packed = base64.b64decode("".join(line.removeprefix(ARCHIVE_LINE) for line in lines))
        if packed:
            try:
                with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                    archive.extractall(folder)
            except zipfile.BadZipFile:
                raise GraphOptError(f"The output of {job} arrived cut. Fetch it again.") from None

    @contextmanager
    def _asking(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise GraphOptError(
                f"{self.address} wants its token. Put it in RAY_AUTH_TOKEN, or name its file "
                "in RAY_AUTH_TOKEN_PATH."
            ) from None
        except OSError:
            raise GraphOptError(
                f"No Ray Jobs server answers at {self.address}. Check the URL; the port is 8265."
            ) from None
        except (RuntimeError, ValueError) as error:
            raise GraphOptError(f"{self.address}: {str(error).strip().splitlines()[-1]}") from None


def print_archive(folder: Path) -> None:
    """Print a folder as lines that `Jobs.fetch` reads."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for entry in folder.rglob("*"):
            archive.write(entry, entry.relative_to(folder))
    packed.seek(0)
    while chunk := packed.read(ARCHIVE_CHUNK):
        print(ARCHIVE_LINE + base64.b64encode(chunk).decode())
