import os
import subprocess
import sys

from graphopt.cluster.jobs import VARIABLES
from graphopt.common.kernel_cache import source_digest
from graphopt.jobs import _code

COUNT_HITS = """
import numpy as np
from graphopt.graph_data import triple_index
triple_index.find_group(np.zeros(2, np.int32), np.zeros(0, np.int32), 0, 0)
from graphopt.common.kernel_cache import source_digest
print(triple_index.__file__, source_digest(), len(triple_index.find_group.stats.cache_hits))
"""


def test_a_job_reuses_compiled_kernels_only_if_the_source_is_the_same(tmp_path):
    def hits(edit=""):
        with _code() as code:
            with (code / "graphopt/envs/kernel/layout.py").open("a") as other_file:
                other_file.write(edit)
            environment = os.environ | VARIABLES | {"NUMBA_CACHE_DIR": str(tmp_path)}
            command = [sys.executable, "-c", COUNT_HITS]
            said = subprocess.check_output(command, cwd=code, env=environment, text=True)
            assert said.startswith(str(code)) and (source_digest() in said) == (not edit)
            return int(said.split()[-1])

    assert [hits(), hits(), hits("# changed")] == [0, 1, 0]
