# All that Stoker needs in a namespace:
#
#   kubectl apply --namespace ml --filename role.yaml
#
# To let a person use it under their own name, add them to the RoleBinding's subjects.
apiVersion: v1
kind: ServiceAccount
metadata: {name: stoker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: stoker}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [services], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stoker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stoker}
subjects:
  - {kind: ServiceAccount, name: stoker}
