"""A client for Ray's Jobs API: upload code and files, follow a job, and fetch its output."""

import asyncio
import binascii
import logging
import sys
import tempfile
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphopt.cluster import archives
from graphopt.cluster.resources import DRIVER_GPUS
from graphopt.common.errors import GraphOptError
from graphopt.common.uri_names import show_as

STOP_SECONDS = 60
"""How long a stopped job has to clean up before Ray kills it."""
KERNEL_LOCATORS = (
    "graphopt.common.kernel_cache.BySource,"
    "UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator"
)
VARIABLES = {
    "RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS),
    "PYTHONUNBUFFERED": "1",
    "NUMBA_CACHE_LOCATOR_CLASSES": KERNEL_LOCATORS,
}
NOISY_LOGGERS = ("ray", "ray.dashboard.modules.dashboard_sdk", "ray.dashboard.modules.job.sdk")
"""Ray's loggers that would report each upload and closed socket amid the job's own output."""


class Jobs:
    """A client for the Jobs server at `address`. Every failure is raised as a `GraphOptError`.

    Ray finds the authentication token, in `RAY_AUTH_TOKEN` or in the file at `RAY_AUTH_TOKEN_PATH`.
    """

    def __init__(self, address: str) -> None:
        from ray.job_submission import JobSubmissionClient

        # Any other form would make Ray's client join the cluster, or start one.
        self.address = address if "://" in address else f"http://{address}"
        show_as(self.address, self.address)
        if not self.address.startswith(("http://", "https://")):
            raise GraphOptError(f"{address} is not a Ray Jobs URL. Use the form http://HOST:8265.")
        for logger in NOISY_LOGGERS:
            logging.getLogger(logger).setLevel(logging.WARNING)
        with self._translate_errors():
            self._client = JobSubmissionClient(self.address)

    def submit(
        self, entrypoint: str, code: Path, payload: Path, metadata: dict[str, str], gpus: float = 0
    ) -> str:
        """Start a job that runs `entrypoint JOB_ID` in the folder `code`, and return its id.

        The job reads the folder `payload` with `archives.take_parts`. It is uploaded separately, so
        that the code is sent once and the data goes to only one node. `gpus` is for the driver.
        """
        name = f"graphopt-{uuid.uuid4().hex[:12]}"
        with tempfile.TemporaryDirectory(prefix="graphopt-") as scratch, self._translate_errors():
            parts = [*map(str, archives.write_parts(archives.pack(payload), Path(scratch), name))]
            return self._client.submit_job(
                entrypoint=f"{entrypoint} {name}",
                submission_id=name,
                runtime_env={"working_dir": str(code), "py_modules": parts, "env_vars": VARIABLES},
                metadata=metadata | {DRIVER_GPUS: str(gpus)},
                entrypoint_num_gpus=gpus or None,
            )

    def info(self, job: str) -> Any:
        """Return Ray's details of a job, including its status."""
        with self._translate_errors():
            return self._client.get_job_info(job)

    def logs(self, job: str) -> str:
        """Return a job's log so far."""
        with self._translate_errors():
            return self._client.get_job_logs(job)

    def follow(self, job: str) -> int:
        """Print a job's log as it grows, and return its exit status."""

        async def stream() -> None:
            async for text in self._client.tail_job_logs(job):
                print(text, end="", flush=True)

        with self._translate_errors():
            asyncio.run(stream())
        info = self.wait(job)
        if info.status == "SUCCEEDED":
            return 0
        if not info.driver_exit_code:
            print(f"{job}: {info.status.value}. {info.message}", file=sys.stderr)
        return max(info.driver_exit_code or 1, 1)

    def wait(self, job: str) -> Any:
        """Wait until a job ends, and return its details."""
        while not (info := self.info(job)).status.is_terminal():
            time.sleep(0.5)
        return info

    def stop(self, job: str) -> Any:
        """Stop a job, wait until it ends, and return its details."""
        with self._translate_errors():
            self._client.stop_job(job)
        return self.wait(job)

    def fetch(self, job: str, entrypoint: str, code: Path, folder: Path) -> None:
        """Run `entrypoint JOB_ID` on the head, and extract any archive it prints into `folder`."""
        self.info(job)
        with self._translate_errors():
            fetch_job = self._client.submit_job(
                entrypoint=f"{entrypoint} {job}",
                runtime_env={"working_dir": str(code)},
                entrypoint_resources=archives.ON_HEAD,
            )
        info = self.wait(fetch_job)
        if info.status != "SUCCEEDED":
            raise GraphOptError(f"Cannot fetch the output of {job}. {info.message}")
        try:
            if packed := archives.read_lines(self.logs(fetch_job)):
                archives.unpack(packed, folder)
        except (zipfile.BadZipFile, binascii.Error):
            raise GraphOptError(f"The download of {job} is incomplete. Fetch it again.") from None

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            try:
                yield
            except AuthenticationError:
                raise GraphOptError(self._token_advice()) from None
        except OSError:
            raise GraphOptError(
                f"No Ray Jobs server answers at {self.address}. "
                "Check the URL. The usual port is 8265."
            ) from None
        except (RuntimeError, ValueError) as error:
            raise GraphOptError(f"{self.address}: {str(error).strip().splitlines()[-1]}") from None

    def _token_advice(self) -> str:
        """Explain an authentication error, which Ray raises for missing and unwanted tokens."""
        import requests

        if requests.get(f"{self.address}/api/version", timeout=30).ok:
            return f"{self.address} has authentication off. Set RAY_AUTH_MODE=disabled to use it."
        return (
            f"{self.address} needs a valid token. Put it in RAY_AUTH_TOKEN, or name its file "
            "in RAY_AUTH_TOKEN_PATH, and leave RAY_AUTH_MODE unset."
        )
