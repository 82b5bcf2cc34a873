apiVersion: batch/v1
kind: Job
metadata: {name: distperm}
spec:
  backoffLimit: 3  # A retry resumes.
  ttlSecondsAfterFinished: 604800  # A week in which to read the logs.
  podFailurePolicy:
    rules:
      - action: Ignore  # An eviction or a pre-emption is no fault of the run.
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: FailJob  # Bad input does not get better by retrying.
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels: {app.kubernetes.io/name: distperm}
    spec:
      serviceAccountName: distperm
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: distperm
          image: distperm
          args: [run, /config/config.yaml]
          envFrom:
            - secretRef: {name: distperm-s3}
          env:
            - name: DISTPERM_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: DISTPERM_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: distperm-config}}
        - {name: tmp, emptyDir: {}}
