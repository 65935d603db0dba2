- name: Migrate the schema
  ansible.builtin.raw: echo {{ release }} > schema
  delegate_to: "{{ groups['db'][0] }}"
  run_once: true

- name: Configure the application
  ansible.builtin.template:
    src: app.yml.j2
    dest: ./app.yml
    mode: "0640"
  notify:
    - Restart the application
    - Tell the load balancer
