- name: Configure the load balancer
  ansible.builtin.template:
    src: balancer.cfg.j2
    dest: ./balancer.cfg
    mode: "0644"
  notify: Reload the load balancer
