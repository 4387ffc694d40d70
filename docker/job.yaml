# One study for each index, from the image's list. The pods share no disk: studies live in
# PostgreSQL and results in MLflow. Set `image`, and first make the secret:
#   kubectl create secret generic stillgraph --from-env-file=stillgraph.env
# with MLFLOW_TRACKING_URI, MLFLOW_TRACKING_USERNAME, MLFLOW_TRACKING_PASSWORD, STILLGRAPH_STORAGE
# and PGPASSWORD in that file. docs/cluster.md shows how to start an MLflow server with a login.
apiVersion: batch/v1
kind: Job
metadata:
  name: stillgraph
spec:
  completionMode: Indexed
  completions: 10  # the studies in the list
  parallelism: 4
  backoffLimitPerIndex: 4
  podReplacementPolicy: Failed  # so that a new pod does not meet the old one on the same study
  podFailurePolicy:
    rules:
      - action: Ignore  # pre-emption is no failure: the next pod resumes the study
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120  # to stop the search, and send MLflow its last records
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: study
          image: registry.example.org/stillgraph:latest
          command: [sh, -c, 'exec run-studies "$JOB_COMPLETION_INDEX"']
          envFrom:
            - secretRef:
                name: stillgraph
          resources:
            requests:
              cpu: "8"
              memory: 32Gi
            limits:
              cpu: "8"
              memory: 32Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: workspace
              mountPath: /workspace
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: workspace
          emptyDir: {}
        - name: scratch
          emptyDir: {}
