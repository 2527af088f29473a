# Three Postgres instances under the CloudNativePG operator, with synchronous replication.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cauce

resources:
  - ../../base
  - postgres.yaml

images:
  - {name: cauce, newName: registry.example.com/cauce, newTag: 0.1.0}

configMapGenerator:
  - name: cauce
    behavior: merge
    literals:
      # Fixed at the first start. It is also the most engines that can share the work.
      - CAUCE_PARTITIONS=12
      - CAUCE_PUBLIC_URL=https://cauce.example.com
      # Large files go to Postgres unless there is a bucket.
      # - CAUCE_FILE_BUCKET=s3://BUCKET/cauce
      # - AWS_REGION=eu-west-1

patches:
  - target: {kind: Ingress}
    patch: |
      - {op: replace, path: /spec/rules/0/host, value: cauce.example.com}
      - {op: replace, path: /spec/tls/0/hosts/0, value: cauce.example.com}
