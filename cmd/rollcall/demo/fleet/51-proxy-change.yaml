# This change to [[ rollOut "proxy" ]] is rehearsed, and then waits for approval.
apiVersion: rollcall/v1
kind: VarSet
metadata: {name: proxy}
spec:
  vars: {worker_processes: 8, domain: store.example.test}
