# stoker framework launch --cloud CLOUD examples/ray/ray-2-nodes.yaml. This is opus's format.
computeFramework:
  type: ray
  name: ray-2-nodes
head:
  resources:
    cpu: 1
    memory: 4G
worker:
  replicas: 1
  resources:
    cpu: 1
    memory: 4G
