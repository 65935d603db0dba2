- name: Databases
  hosts: db
  gather_facts: true
  gather_subset: ["!all", "!min", platform]
  roles:
    - {role: database, tags: [database]}

- name: Web servers
  hosts: web
  serial: 1
  roles:
    - {role: app, tags: [app]}

- name: Load balancers
  hosts: lb
  roles:
    - {role: balancer, tags: [balancer]}
