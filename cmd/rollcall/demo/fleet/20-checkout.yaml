apiVersion: rollcall/v1
kind: ImageStream
metadata: {name: checkout}
spec:
  tags:
    stable: {ref: "registry.example.test/shop/checkout:1.4"}
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: checkout}
spec:
  inline: |
    - hosts: all
      gather_facts: false
      tasks:
        - name: Run the image
          ansible.builtin.copy:
            dest: "{{ host_dir }}/checkout.image"
            mode: "0600"
            content: "{{ checkout_image }}\n"
---
apiVersion: rollcall/v1
kind: Playbook
metadata: {name: checkout-health}
spec:
  inline: |
    # The demo pulls nothing. An image is sick here if its name says so.
    - hosts: all
      gather_facts: false
      tasks:
        - name: Ask which image runs
          ansible.builtin.raw: cat {{ host_dir | quote }}/checkout.image
          register: running
          changed_when: false

        - name: Place a test order
          ansible.builtin.assert:
            that: "'broken' not in running.stdout"
            fail_msg: The checkout answers 503 with {{ checkout_image }}.
            quiet: true
---
apiVersion: rollcall/v1
kind: NodeSet
metadata:
  name: checkout
  labels: {team: shop}
spec:
  template:
    images: {checkout_image: ""} # set by the trigger below
    varsFrom: [{varSet: demo-hosts}]
    ssh: {keySecret: fleet-key}
  nodes:
    checkout-1: {address: 127.0.0.1, ssh: {port: [[ port "checkout-1" ]]}}
    checkout-2: {address: 127.0.0.1, ssh: {port: [[ port "checkout-2" ]]}}
    checkout-3: {address: 127.0.0.1, ssh: {port: [[ port "checkout-3" ]]}}
  playbooks: [checkout]
  triggers:
    configChange: true
    images: [{from: "checkout:stable", to: [checkout_image], automatic: true}]
  rollout:
    canary: 1
    checks: [{playbook: checkout-health}]
    onFailure: rollback
