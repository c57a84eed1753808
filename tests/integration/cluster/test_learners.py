import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LOOPBACK_ONLY = HERE.parents[2] / "scripts" / "loopback-only"


@pytest.mark.ray
@pytest.mark.drill
def test_remote_learners():
    if subprocess.run([LOOPBACK_ONLY, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a network namespace")
    command = [LOOPBACK_ONLY, sys.executable, "-m", "pytest", "-q", HERE / "remote_learners.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "Started a local Ray" not in done.stderr
