# The test fills in the words in capitals.
apiVersion: rollcall/v1
kind: Secret
metadata: {name: guests}
spec:
  values: {privateKey: PRIVATE}
---
apiVersion: rollcall/v1
kind: Cloud
metadata: {name: lab}
spec:
  libvirt: {uri: "qemu:///system", storagePool: STORE}
  zones: [{name: a}]
  machineTypes:
    - {name: small, cpus: 1, memory: 512Mi, disk: 2Gi}
    - {name: large, cpus: 2, memory: 768Mi, disk: 2Gi}
  images: [{name: debian, version: "12", template: "IMAGE", sha256: "CHECKSUM"}]
---
apiVersion: rollcall/v1
kind: Network
metadata: {name: back}
spec:
  mtu: 1400
  subnets:
    - name: a
      cidr: 10.77.0.0/24
      providerID: back
      ranges: [{start: 10.77.0.10, end: 10.77.0.19}]
      routes: [{destination: 198.51.100.0/24, nexthop: 10.77.0.1}]
---
apiVersion: rollcall/v1
kind: Application
metadata: {name: db}
spec:
  storage: {data: 1G}
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: configure}
spec:
  inline: |
    - hosts: all
      gather_facts: false
      become: true
      tasks:
        - name: Sign the data disk
          ansible.builtin.shell: |
            set -e
            disk=/dev/disk/by-id/virtio-db-data-0
            blkid $disk || mkfs.ext4 -q $disk
            mountpoint /srv || mount $disk /srv
            test "$(tail -1 /srv/history)" = {{ inventory_hostname }} || echo {{ inventory_hostname }} >>/srv/history
            touch /etc/configured
            sync
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: drain}
spec:
  inline: |
    - hosts: all
      gather_facts: false
      become: true
      tasks:
        - name: Leave a word, which only a clean shutdown writes out
          ansible.builtin.raw: echo drained >>/srv/history
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: db}
spec:
  pool:
    cloud: lab
    zones: [a]
    image: {name: debian, version: "12"}
    min: 0
    max: 2
    replicas: 2
    creationTimeout: 40m
    portGroups: [default]
    sshPublicKeys: ["PUBLIC"]
    userData: |
      #cloud-config
      user: {name: ops}
      write_files: [{path: /etc/from-user-data, content: hello}]
  template:
    ssh: {user: ops, keySecret: guests}
    networks: [{name: back}]
    applications: [db]
    constraints: cores=1 mem=512M root-disk=3G
    vars: {ansible_python_interpreter: /usr/bin/python3, ansible_ssh_timeout: 300}
  playbooks: [configure]
  removePlaybook: drain
