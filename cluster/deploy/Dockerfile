# From the root of the checkout:
#   docker build -f cluster/deploy/Dockerfile -t graphopt:cpu .
#   docker build -f cluster/deploy/Dockerfile -t graphopt:gpu --build-arg TORCH_INDEX=https://pypi.org/simple .
FROM python:3.11-slim
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

# Ray's launcher needs ssh and rsync on the head, and KubeRay's probes need wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY constraints.txt /opt/graphopt/
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "$(grep '^torch==' /opt/graphopt/constraints.txt)"
COPY . /opt/graphopt
RUN pip install --no-cache-dir --constraint /opt/graphopt/constraints.txt /opt/graphopt boto3

# Kernels are kept by their source, for any x86 CPU with AVX2. So what small fits compile now
# serves every job that brings the same graphopt, whichever machine built the image.
ENV NUMBA_CACHE_DIR=/opt/kernels NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2
ENV NUMBA_CACHE_LOCATOR_CLASSES=graphopt.common.kernel_cache.BySource,UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator
RUN cd /tmp && python -c "import networkx as nx; nx.write_edgelist(nx.les_miserables_graph(), 'a.txt', data=False)" \
    && graphopt fit a.txt -o run --preset quick \
    && graphopt predict run --top 5 -o links.tsv \
    && graphopt fit a.txt -o run --preset quick --given nothing --set cloning_updates=60 --overwrite \
    && rm -r a.txt links.tsv run
ENV RAY_USAGE_STATS_ENABLED=0
WORKDIR /root
