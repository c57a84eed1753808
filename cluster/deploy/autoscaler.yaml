# ray up cluster/deploy/autoscaler.yaml
# First push the images from the Dockerfile, and put their names, your region and a GPU image here.
# The node that runs a command reads and writes its s3:// URIs, with its instance profile's
# credentials. Ray gives the head a profile with access to all of S3, and gives workers none. With
# `submit --driver-gpus`, the command runs on a GPU node, so name a profile for those below. The
# head then needs iam:PassRole on its role. docs/guides/clusters.md lists the rights to S3.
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
    # No CPU is offered here, which keeps the runners off the expensive machines.
    resources: {CPU: 0, GPU: 1}
    docker:
      worker_image: YOUR-REGISTRY/graphopt:gpu
      # NVIDIA's runtime shows a container no GPU unless it is told to.
      worker_run_options:
        - --env NVIDIA_VISIBLE_DEVICES=all
        - --env NVIDIA_DRIVER_CAPABILITIES=compute,utility
    node_config:
      InstanceType: g5.xlarge
      IamInstanceProfile: {Name: YOUR-S3-PROFILE}
      # Ray's default image has too old a driver for torch's CUDA 13. Take your region's
      # "Deep Learning Base OSS Nvidia Driver GPU AMI (Ubuntu 22.04)".
      ImageId: YOUR-GPU-AMI
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}

setup_commands: []
head_setup_commands: []
worker_setup_commands: []
