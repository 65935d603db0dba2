- name: Restart the application
  ansible.builtin.raw: echo app >> restarts

- name: Tell the load balancer
  ansible.builtin.raw: echo {{ inventory_hostname }} {{ release }} >> deployments
  delegate_to: "{{ groups['lb'][0] }}"
