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

# A small fit compiles the kernel now, and not in every job.
RUN python -c "import graphopt, networkx; graphopt.fit(networkx.karate_club_graph(), preset='quick').generate()"
ENV RAY_USAGE_STATS_ENABLED=0
WORKDIR /root
