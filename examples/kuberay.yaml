# table1 on two GPU nodes. The image must have liftbench installed, and a CUDA build of torch.
# Create the token first:  kubectl create secret generic liftbench \
#   --from-literal=RAY_AUTH_MODE=token --from-literal=RAY_AUTH_TOKEN="$(openssl rand -hex 32)" \
#   --from-literal=MLFLOW_TRACKING_URI=... --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: liftbench-table1
spec:
  entrypoint: python -m harness.sweep table1 --out s3://YOUR-BUCKET/liftbench
  shutdownAfterJobFinishes: true
  backoffLimit: 3 # a new attempt continues where the last one stopped
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: &image YOUR-REGISTRY/liftbench:latest
          envFrom: &secrets [{secretRef: {name: liftbench}}]
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: head
              image: *image
              envFrom: *secrets
              resources: {limits: {cpu: "2", memory: 8Gi}}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources: {limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}}
