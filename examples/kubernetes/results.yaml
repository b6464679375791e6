# The shards write their runs to this volume. Pod logs cannot hold them: logs are rotated, and include stderr.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: screen-results
spec:
  accessModes: [ReadWriteMany] # set storageClassName if the default class lacks it
  resources:
    requests: {storage: 1Gi}
---
# `kubectl cp` needs a running pod, and the Job's pods have ended by the time you copy.
apiVersion: v1
kind: Pod
metadata:
  name: screen-results
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: idle
      image: YOUR_IMAGE
      command: [tail, -f, /dev/null]
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: results, mountPath: /results, readOnly: true}
  volumes:
    - name: results
      persistentVolumeClaim: {claimName: screen-results}
