apiVersion: rollcall/v1
kind: Network
metadata: {name: ctlplane}
spec:
  domain: ctl.example.test
  subnets:
    - name: main
      cidr: 192.0.2.0/24
      gateway: 192.0.2.1
      ranges: [{start: 192.0.2.10, end: 192.0.2.49}]
      exclude: [192.0.2.13]
    - name: six
      cidr: 2001:db8::/64
      ranges: [{start: "2001:db8::10", end: "2001:db8::ffff:ffff"}]
---
apiVersion: rollcall/v1
kind: VarSet
metadata: {name: common}
spec:
  vars:
    timezone: UTC # where the logs are read
    http_port: 80
    ntp_servers: [ntp1.example.test, ntp2.example.test]
---
apiVersion: rollcall/v1
kind: Secret
metadata: {name: database}
spec:
  values: {password: hunter2-hunter2}
---
apiVersion: rollcall/v1
kind: Group
metadata: {name: front/ends}
spec:
  vars: {log_level: warn}
---
# The shop's front.
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: web}
spec:
  template:
    groups: [front/ends]
    networks: [{name: ctlplane, subnet: main}]
    varsFrom:
      - {varSet: common}
      - {secret: database, prefix: db_}
    vars:
      http_port: 8080 # behind the balancer
      workers: 4

  nodes:
    web-1: {labels: {rack: a}}
    web-2:
      networks: [{name: ctlplane, subnet: main, address: 192.0.2.77}]
      vars: {http_port: 9090}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: db}
spec:
  template:
    varsFrom: [{varSet: common}]
  nodes:
    db-1: {}
    db-2: {vars: {timezone: Asia/Tokyo, motd: <script>alert(1)</script>}}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: web, environment: staging}
spec:
  template:
    varsFrom: [{varSet: common}]
  nodes:
    web-1: {}
