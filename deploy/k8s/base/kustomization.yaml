# The five services, highly available. An overlay adds the database.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cauce

resources:
  - namespace.yaml
  - journal.yaml
  - engine.yaml
  - history.yaml
  - scheduler.yaml
  - gateway.yaml
  - ingress.yaml
  - network-policies.yaml

labels:
  - pairs: {app.kubernetes.io/name: cauce}
    includeSelectors: true

patches:
  - path: every-service.yaml
    target: {kind: Deployment}
  # A sheet is laid out on disk before it is packed into an xlsx file, and a pod that overfills /tmp is evicted.
  - target: {kind: Deployment, name: cauce-engine}
    patch: |
      - {op: replace, path: /spec/template/spec/volumes/0/emptyDir/sizeLimit, value: 8Gi}

# Every service gets these. The map's name carries a hash, so a change rolls the pods.
configMapGenerator:
  - name: cauce
    literals:
      - CAUCE_HEALTH_LISTEN=0.0.0.0:9090
      - CAUCE_JOURNAL=cauce-journal:7701
      - CAUCE_HISTORY=cauce-history:7703
      - CAUCE_SCHEDULER=cauce-scheduler:7704
      - CAUCE_LOG_FORMAT=json
