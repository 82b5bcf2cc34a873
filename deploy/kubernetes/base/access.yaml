apiVersion: v1
kind: ServiceAccount
metadata: {name: distperm}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: distperm}
rules:
  - {apiGroups: [kubernetes.dask.org], resources: [daskclusters], verbs: [create, delete, list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: distperm}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: distperm}
subjects:
  - {kind: ServiceAccount, name: distperm}
