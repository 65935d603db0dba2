apiVersion: rollcall/v1
kind: VarSet
metadata: {name: proxy}
spec:
  vars: {worker_processes: 4, domain: shop.example.test}
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: proxy}
spec:
  inline: |
    # Paths start at each demo host's own folder.
    - hosts: all
      gather_facts: false
      tasks:
        - name: Write nginx.conf
          ansible.builtin.copy:
            dest: etc/nginx/nginx.conf
            content: |
              worker_processes {{ worker_processes }};
              server_name {{ inventory_hostname }}.{{ domain }};
          notify: Reload nginx

        - name: Keep root from signing in
          ansible.builtin.lineinfile:
            path: etc/ssh/sshd_config
            regexp: ^PermitRootLogin
            line: PermitRootLogin no

        - name: Warm the cache
          ansible.builtin.command: echo warm
      handlers:
        - name: Reload nginx
          ansible.builtin.file: {path: etc/nginx/reload, state: touch}
---
apiVersion: rollcall/v1
kind: NodeSet
metadata:
  name: [[ baseline "proxy" ]]
  labels: {team: shop}
spec:
  template:
    varsFrom: [{varSet: demo-hosts}, {varSet: proxy}]
    ssh: {keySecret: fleet-key}
  nodes:
    proxy-1: {address: 127.0.0.1, ssh: {port: [[ proxy "proxy-1" "no" ]]}}
    proxy-2: {address: 127.0.0.1, ssh: {port: [[ proxy "proxy-2" "no" ]]}}
    proxy-3: {address: 127.0.0.1, ssh: {port: [[ proxy "proxy-3" "no" ]]}}
    proxy-4: {address: 127.0.0.1, ssh: {port: [[ proxy "proxy-4" "yes" ]]}}
    proxy-5: {address: 127.0.0.1, ssh: {port: [[ proxy "proxy-5" "no" ]]}}
  playbooks: [proxy]
  rollout: {rehearse: required, approval: required, batchSize: 2}
