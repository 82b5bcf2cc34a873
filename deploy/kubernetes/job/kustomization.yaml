apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, job.yaml]
images:
  - {name: distperm, newName: distperm, newTag: 0.2.0}
