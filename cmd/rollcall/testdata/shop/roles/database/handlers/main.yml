- name: Restart the database
  ansible.builtin.raw: echo database >> restarts
