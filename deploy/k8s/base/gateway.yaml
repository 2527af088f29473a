apiVersion: apps/v1
kind: Deployment
metadata:
  name: cauce-gateway
  labels: {app.kubernetes.io/component: gateway}
spec:
  # The autoscaler sets the replicas.
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: cauce
          args: [serve, gateway]
          env:
            - name: CAUCE_HTTP_LISTEN
              value: 0.0.0.0:8080
            - name: CAUCE_LISTEN
              value: 0.0.0.0:50051
            - name: CAUCE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: cauce, key: admin-token}
            - name: CAUCE_OIDC_CLIENT_SECRET
              valueFrom:
                secretKeyRef: {name: cauce, key: oidc-client-secret, optional: true}
            - name: CAUCE_CREDENTIAL_KEYS
              valueFrom:
                secretKeyRef: {name: cauce, key: credential-keys}
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 50051}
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
  name: cauce-gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cauce-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: cauce-gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cauce-gateway}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
