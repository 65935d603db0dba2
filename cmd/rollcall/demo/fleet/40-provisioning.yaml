apiVersion: rollcall/v1
kind: Network
metadata: {name: replication}
spec:
  subnets:
    - {name: a, cidr: 198.18.1.0/24, zones: [east-a], providerID: DC0_DVPG0, ranges: [{start: 198.18.1.10, end: 198.18.1.49}]}
    - {name: b, cidr: 198.18.2.0/24, zones: [east-b], providerID: DC0_DVPG1, ranges: [{start: 198.18.2.10, end: 198.18.2.49}]}
---
apiVersion: rollcall/v1
kind: Application
metadata: {name: object-store}
spec:
  # Ask for 200G, and the plan says what becomes of each machine and its disks.
  constraints: cores=4 mem=16G
  bindings: {cluster: replication}
  storage: {objects: "fast,100G,2"}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: [[ rollOut "simulated-storage" ]]}
spec:
  # The application decides the machine type, the disks and the network of these simulated VMs.
  template:
    applications: [object-store]
    ssh: {port: [[ port "simulated-storage-guests" ]], keySecret: fleet-key}
    varsFrom: [{varSet: demo-hosts}]
    vars:
      host_dir: [[ hostsFolder "simulated-storage-guests" ]]
  pool:
    cloud: simulated
    zones: [east-a, east-b]
    image: {name: ubuntu, version: "24.04"}
    min: 0
    max: 4
    replicas: 2
    creationTimeout: 20s
    labels: {simulated: "true"}
---
apiVersion: rollcall/v1
kind: Cloud
metadata: {name: basement}
spec:
  # This cloud builds nothing. It gives existing machines their defaults and images.
  region: basement
  storagePools: [{name: san, provider: iscsi, attributes: {portal: san.example.test}}]
  imageSources: [{name: sample-mirror, folder: [[ mirror ]], unsigned: true}]
  defaults:
    base: ubuntu@24.04
    constraints: arch=amd64 mem=2G
    tags: {cost-centre: shop}
    cloudInit: {packages: [chrony], package_upgrade: true}
---
apiVersion: rollcall/v1
kind: Application
metadata: {name: vpn}
spec:
  constraints: cores=2 mem=4G
  revision: 7
  lxdProfile:
    devices: {tun: {type: unix-char, path: /dev/net/tun}}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: [[ rollOut "gateway" ]]}
spec:
  template:
    cloud: basement
    networks: [{name: backend, defaultRoute: true}]
    ssh: {keySecret: fleet-key}
    varsFrom: [{varSet: demo-hosts}]
  nodes:
    gateway-1:
      address: 127.0.0.1
      ssh: {port: [[ port "gateway-1" ]]}
      constraints: mem=32G
      interfaces: {backend: eno1.30}
      volumes: [{size: 500G, pool: san}]
    gateway-1-lxd-0:
      address: 127.0.0.1
      ssh: {port: [[ port "gateway-1-lxd-0" ]]}
      parent: gateway-1
      applications: [vpn]
      cloudInit: {packages: [wireguard], package_upgrade: false}
