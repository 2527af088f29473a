# Selecting every service closes it to all that is not allowed here. Egress is open: workflows call the world.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: cauce}
  ingress:
    - ports: [{port: health}]
      from:
        - namespaceSelector:
            matchLabels: {cauce/monitoring: "true"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  ingress:
    - ports: [{port: http}, {port: grpc}]
      from:
        - namespaceSelector:
            matchLabels: {cauce/client: "true"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-journal
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: journal}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [engine, gateway, history, scheduler]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-engine
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: engine}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [engine, gateway, scheduler]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-history
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: history}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [gateway]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-scheduler
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: scheduler}
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [gateway]}
