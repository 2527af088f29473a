apiVersion: apps/v1
kind: Deployment
metadata:
  name: cauce-scheduler
  labels: {app.kubernetes.io/component: scheduler}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scheduler}
    spec:
      containers:
        - name: cauce
          args: [serve, scheduler]
          env:
            - name: CAUCE_LISTEN
              value: 0.0.0.0:7704
          ports:
            - {name: grpc, containerPort: 7704}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 256Mi}
---
# Gateways ask it only whether a scheduler is up.
apiVersion: v1
kind: Service
metadata:
  name: cauce-scheduler
spec:
  selector: {app.kubernetes.io/component: scheduler}
  ports:
    - {name: grpc, port: 7704, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cauce-scheduler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: scheduler}
