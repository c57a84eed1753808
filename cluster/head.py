"""The process that hosts a private Ray instance: `python head.py CPUS ADDRESS_FILE`.

It runs until its standard input closes, so it exits even if its parent is killed.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    import ray

    cpus, address_file = int(sys.argv[1]), Path(sys.argv[2])
    context = ray.init(address="local", num_cpus=cpus, include_dashboard=False)
    address_file.with_suffix(".part").write_text(context.address_info["gcs_address"])
    address_file.with_suffix(".part").rename(address_file)
    sys.stdin.read()
    ray.shutdown()
