# Only what outsiders need. The API, the console and the metrics stay inside the cluster.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cauce
spec:
  tls:
    - hosts: [cauce.example.com]
      secretName: cauce-tls
  rules:
    - host: cauce.example.com
      http:
        paths:
          - path: /webhooks
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
          - path: /approvals
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
          - path: /forms
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
          - path: /auth
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
          - path: /chat
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
          - path: /oauth
            pathType: Prefix
            backend:
              service: {name: cauce-gateway, port: {name: http}}
