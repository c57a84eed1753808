# ray up cluster/deploy/autoscaler.yaml
# First push the images from the Dockerfile, and put their names and your region here.
cluster_name: graphopt
max_workers: 20
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
auth:
  ssh_user: ubuntu
docker:
  image: YOUR-REGISTRY/graphopt:cpu
  container_name: graphopt

head_node_type: head
available_node_types:
  head:
    # The head runs the command itself, and no runner.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
  cpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: c6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    # No CPU is offered here, which keeps the runners off the dear machines.
    resources: {CPU: 0, GPU: 1}
    docker:
      worker_image: YOUR-REGISTRY/graphopt:gpu
    node_config:
      InstanceType: g5.xlarge

setup_commands: []
head_setup_commands: []
worker_setup_commands: []
