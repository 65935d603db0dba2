apiVersion: rollcall/v1
kind: Secret
metadata: {name: fleet-key}
spec:
  values:
    privateKey: [[ privateKey ]]
---
apiVersion: rollcall/v1
kind: VarSet
metadata: {name: demo-hosts}
spec:
  # The demo's hosts are no sandbox: tasks act on this computer, as you.
  # Each has a folder, and the playbooks write nowhere else.
  vars:
    host_dir: [[ hostsFolder "{{ inventory_hostname }}" ]]
    ansible_remote_tmp: "{{ host_dir }}/.ansible"
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
---
apiVersion: rollcall/v1
kind: Network
metadata: {name: backend}
spec:
  domain: shop.example.test
  nameservers: [203.0.113.53]
  subnets:
    - name: main
      cidr: 203.0.113.0/24
      gateway: 203.0.113.1
      vlan: 30
      ranges: [{start: 203.0.113.10, end: 203.0.113.49}]
---
apiVersion: rollcall/v1
kind: VarSet
metadata: {name: common}
spec:
  vars:
    timezone: UTC
    log_level: info
    ntp_servers: [ntp1.example.test, ntp2.example.test]
---
apiVersion: rollcall/v1
kind: Secret
metadata: {name: database}
spec:
  values:
    password: [[ password ]]
---
apiVersion: rollcall/v1
kind: Group
metadata: {name: europe}
spec:
  vars: {currency: EUR}
---
apiVersion: rollcall/v1
kind: Group
metadata: {name: americas}
spec:
  vars: {currency: USD}
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: web}
spec:
  inline: |
    - hosts: all
      gather_subset: [min]
      tasks:
        - name: Configure the shop
          ansible.builtin.copy:
            dest: "{{ host_dir }}/shop.conf"
            mode: "0600"
            content: |
              listen = {{ backend_ip }}:{{ http_port }}
              workers = {{ workers }}
              greeting = {{ greeting }}
              currency = {{ currency }}
              database = postgres://shop:{{ db_password }}@{{ hostvars[groups.db[0]].backend_ip }}/shop
              log_level = {{ log_level }}
              timezone = {{ timezone }}
              ntp_servers = {{ ntp_servers | join(" ") }}
          register: configuration

        - name: Say where the file is
          ansible.builtin.debug:
            msg: "{{ configuration.dest | default(host_dir) }}"
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: db}
spec:
  inline: |
    - hosts: all
      gather_subset: [min]
      tasks:
        - name: Configure the database
          ansible.builtin.copy:
            dest: "{{ host_dir }}/database.conf"
            mode: "0600"
            content: |
              listen_addresses = {{ backend_ip }}
              role = {{ db_role }}
              max_connections = {{ max_connections }}
              log_level = {{ log_level }}
              timezone = {{ timezone }}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata:
  name: [[ rollOut "web" ]]
  labels: {team: shop}
spec:
  template:
    # Change one of these, and see which machines it touches.
    vars:
      greeting: Welcome to the shop
      http_port: 8080
      workers: 4
    varsFrom:
      - {varSet: demo-hosts}
      - {varSet: common}
      - {secret: database, prefix: db_}
    networks: [{name: backend}]
    ssh: {keySecret: fleet-key}
  nodes:
    web-1:
      address: 127.0.0.1
      ssh: {port: [[ port "web-1" ]]}
      groups: [europe]
      labels: {rack: a}
    web-2:
      address: 127.0.0.1
      ssh: {port: [[ port "web-2" ]]}
      groups: [europe]
      labels: {rack: b}
    web-3:
      address: 127.0.0.1
      ssh: {port: [[ port "web-3" ]]}
      groups: [americas]
      labels: {rack: c}
    web-4:
      address: 127.0.0.1
      ssh: {port: [[ port "web-4" ]]}
      groups: [americas]
      labels: {rack: d}
      vars: {workers: 16} # the big one
  playbooks: [web]
  sees: [db]
  rollout: {batchSize: 50%}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata:
  name: [[ rollOut "db" ]]
  labels: {team: data}
spec:
  template:
    vars:
      db_role: replica
      max_connections: 200
    varsFrom:
      - {varSet: demo-hosts}
      - {varSet: common}
    networks: [{name: backend}]
    ssh: {keySecret: fleet-key}
  nodes:
    db-1:
      address: 127.0.0.1
      ssh: {port: [[ port "db-1" ]]}
      groups: [europe]
      labels: {rack: a}
      vars: {db_role: primary}
    db-2:
      address: 127.0.0.1
      ssh: {port: [[ port "db-2" ]]}
      groups: [americas]
      labels: {rack: c}
  playbooks: [db]
