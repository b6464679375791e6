# One sweep, shared among four pods. docs/cluster.md has the commands.
apiVersion: batch/v1
kind: Job
metadata:
  name: screen
spec:
  completionMode: Indexed # gives each pod its JOB_COMPLETION_INDEX
  # Keep these two equal to --shard, since all shards must run at once.
  completions: 4
  parallelism: 4
  backoffLimit: 0 # a retried shard would start too late to be merged
  activeDeadlineSeconds: 1800
  template:
    metadata:
      labels:
        app.kubernetes.io/name: screen
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: screen
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: screen
          image: YOUR_IMAGE
          args:
            - --shard=4
            - --start-at=$(START_AT)
            - --label=$(LABEL)
            - --out=/results/$(LABEL)-$(START_AT)/shard-$(JOB_COMPLETION_INDEX).jsonl
            # The whole load, of which each pod carries a quarter.
            - --concurrency=256,1024
            - --duration=30s
          env:
            - {name: SCREEN_BASE_URL, value: "http://YOUR_SERVER:8000"}
            - {name: LABEL, value: A}
            - {name: START_AT, value: SET_AT_SUBMISSION}
            - name: SCREEN_API_KEY
              valueFrom:
                secretKeyRef: {name: screen, key: api-key, optional: true}
          resources:
            # No CPU limit: a throttled client sends and reads late.
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
            - {name: tmp, mountPath: /tmp} # locks and the store
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: screen-results}
        - name: tmp
          emptyDir: {}
