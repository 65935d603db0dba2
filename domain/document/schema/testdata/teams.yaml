apiVersion: rollcall/v1
kind: JobTemplate
metadata: {name: restart}
spec:
  playbook: restart
  maxMachines: 1
  parameters:
    - {name: service, type: choice, choices: [nginx, shop], required: true}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: web, environment: production}
spec:
  nodes: {web-1: {}}
  jobTemplates: [restart]
  runsOn: dmz
  promotion: {from: staging/web}
