- name: Configure the database
  ansible.builtin.template:
    src: database.conf.j2
    dest: ./database.conf
    mode: "0600"
  notify: Restart the database

- name: Back up the database
  ansible.builtin.raw: cp database.conf backup
  tags: [never, backup]
