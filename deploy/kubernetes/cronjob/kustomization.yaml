# The one-off job, wrapped in a schedule.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../job]
patches:
  - target: {kind: Job, name: distperm}
    options: {allowKindChange: true}
    patch: |-
      - {op: replace, path: /kind, value: CronJob}
      - {op: move, from: /spec, path: /job}
      - op: add
        path: /spec
        value:
          schedule: "0 3 * * *"
          concurrencyPolicy: Forbid
          failedJobsHistoryLimit: 7
          jobTemplate: {}
      - {op: move, from: /job, path: /spec/jobTemplate/spec}
      # 23 hours: a stuck job must end before the next one is due, or Forbid skips every later one.
      - {op: add, path: /spec/jobTemplate/spec/activeDeadlineSeconds, value: 82800}
