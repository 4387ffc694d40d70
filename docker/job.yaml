# kubectl apply -f docker/job.yaml
# Every pod runs the image's whole list, and they divide each study's trials. They share no disk:
# studies live in PostgreSQL, and results in MLflow, where the first pod also puts the report.
# Set `image` and the number of workers, and first make the secret:
#   kubectl create secret generic stillgraph --from-env-file=stillgraph.env
# with MLFLOW_TRACKING_URI, MLFLOW_TRACKING_USERNAME, MLFLOW_TRACKING_PASSWORD, STILLGRAPH_STORAGE
# and PGPASSWORD in that file.
# stillgraph's page on clusters shows how to start an MLflow server with a login.
apiVersion: batch/v1
kind: Job
metadata:
  name: stillgraph
spec:
  completionMode: Indexed
  completions: &workers 4
  parallelism: *workers
  backoffLimitPerIndex: 4
  podFailurePolicy:
    rules:
      - action: Ignore  # pre-emption is no failure: the next pod joins the work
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
        - name: worker
          image: registry.example.org/stillgraph:latest
          command: [sh, -c, 'exec run-studies --worker="$JOB_COMPLETION_INDEX"']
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
