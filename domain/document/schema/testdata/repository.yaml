apiVersion: rollcall/v1
kind: Repository
metadata: {name: infra}
spec:
  git: {url: "git@git.example.test:ops/infra.git", ref: main, secret: deploy-key}
  sets:
    - {environment: production, paths: [inventories/production, rollcall.yaml]}
  prune: false
  vaultSecret: vault
