apiVersion: apps/v1
kind: Deployment
metadata:
  name: cauce-journal
  labels: {app.kubernetes.io/component: journal}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: journal}
  template:
    metadata:
      labels: {app.kubernetes.io/component: journal}
    spec:
      containers:
        - name: cauce
          args: [serve, journal]
          env:
            - name: CAUCE_LISTEN
              value: 0.0.0.0:7701
            - name: CAUCE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cauce-postgres-app, key: uri}
            # For CAUCE_FILE_BUCKET, unless the pod has a role.
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef: {name: cauce, key: bucket-key-id, optional: true}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: cauce, key: bucket-secret-key, optional: true}
          ports:
            - {name: grpc, containerPort: 7701}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          # Serve on until the Service has stopped sending connections here.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  name: cauce-journal
spec:
  selector: {app.kubernetes.io/component: journal}
  ports:
    - {name: grpc, port: 7701, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cauce-journal
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: journal}
