# kubectl apply -f cluster/deploy/rayjob.yaml
# It needs KubeRay 1.5.1 or later.
# First push the images from the Dockerfile, and put their names and your bucket here.
# The head writes to S3, with the credentials of the service account `graphopt`. On EKS:
#   eksctl create iamserviceaccount --cluster YOUR-CLUSTER --name graphopt \
#     --attach-policy-arn YOUR-POLICY --approve
# docs/guides/clusters.md lists the policy's rights.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: graphopt-fit
spec:
  entrypoint: >-
    graphopt fit pubmed -o s3://YOUR-BUCKET/runs/pubmed --resume
    --runners 16 --learners 1 --gpus 1 --set episodes=16
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
    headGroupSpec:
      # The head runs the command itself, and no runner.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: graphopt
          containers:
            - name: ray-head
              image: YOUR-REGISTRY/graphopt:cpu
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: YOUR-REGISTRY/graphopt:cpu
                resources:
                  limits: {cpu: "8", memory: 16Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        # No CPU is offered here, which keeps the runners off the expensive machines.
        rayStartParams: {num-cpus: "0"}
        template:
          spec:
            containers:
              - name: ray-worker
                image: YOUR-REGISTRY/graphopt:gpu
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
