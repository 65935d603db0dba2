- name: Reload the load balancer
  ansible.builtin.raw: echo balancer >> restarts
