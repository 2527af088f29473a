# The operator creates the Secret cauce-postgres-app, whose `uri` always leads to the primary.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: cauce-postgres
spec:
  instances: 3
  imageName: ghcr.io/cloudnative-pg/postgresql:17
  bootstrap:
    initdb: {database: cauce, owner: cauce, dataChecksums: true}
  postgresql:
    synchronous:
      method: any
      number: 1
      # With no standby left, commits wait rather than rest on one disk.
      dataDurability: required
      # Promote only a standby that is known to hold every acknowledged commit.
      failoverQuorum: true
    parameters:
      max_connections: "200"
      shared_buffers: 1GB
  # The operator then refuses to change `imageName` and `parameters` in one update.
  primaryUpdateMethod: switchover
  affinity:
    podAntiAffinityType: required
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 4Gi}
  storage: {size: 100Gi}
  walStorage: {size: 20Gi}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cauce-postgres
spec:
  podSelector:
    matchLabels: {cnpg.io/cluster: cauce-postgres}
  ingress:
    - ports: [{port: 5432}]
      from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [journal, history]}
    # Replication, and each instance's status for its peers and the operator.
    - ports: [{port: 5432}, {port: 8000}]
      from:
        - podSelector:
            matchLabels: {cnpg.io/cluster: cauce-postgres}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: cnpg-system}
    - ports: [{port: 9187}]
      from:
        - namespaceSelector:
            matchLabels: {cauce/monitoring: "true"}
