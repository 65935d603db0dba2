apiVersion: rollcall/v1
kind: Secret
metadata: {name: simulated-vcenter}
spec:
  values: {username: rollcall, password: not-a-real-password}
---
apiVersion: rollcall/v1
kind: Cloud
metadata: {name: simulated}
spec:
  # This vCenter is govmomi's simulator, inside the demo. Its VMs run nothing.
  vsphere:
    url: [[ vcenter.URL ]]
    thumbprint: "[[ vcenter.Thumbprint ]]"
    credentials: simulated-vcenter
    folder: rollcall
    network: VM Network
  region: east
  zones:
    - {name: east-a, datacenter: DC0, computeCluster: DC0_C0, datastore: LocalDS_0}
    - {name: east-b, datacenter: DC0, computeCluster: DC0_C1, datastore: LocalDS_0}
  machineTypes:
    - {name: small, cpus: 2, memory: 4Gi}
    - {name: large, cpus: 8, memory: 32Gi, disk: 80Gi}
  storagePools: [{name: fast, provider: vsphere, attributes: {datastore: LocalDS_0}}]
  images:
    - {name: ubuntu, version: "24.04", template: templates/ubuntu-24.04}
    - {name: ubuntu, version: "26.04", template: templates/ubuntu-26.04}
    - {name: broken, version: "1", template: templates/broken} # never boots
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: [[ rollOut "simulated-pool" ]]}
spec:
  # These VMs are simulated. Change machineType to large, read the plan, and roll out.
  # With the image broken, the rollout stops and the old machines stay.
  pool:
    cloud: simulated
    zones: [east-a, east-b]
    machineType: small
    image: {name: ubuntu, version: "24.04"}
    min: 0
    max: 8
    replicas: 4
    creationTimeout: 20s
    labels: {simulated: "true"}
  rollout: {maxSurge: 1, maxUnavailable: 0}
  template:
    # A simulated guest has no SSH of its own, so one host of the demo answers for all.
    ssh: {port: [[ port "simulated-guests" ]], keySecret: fleet-key}
    varsFrom: [{varSet: demo-hosts}]
    vars:
      host_dir: [[ hostsFolder "simulated-guests" ]]
