ansible_host: 127.0.0.1
ansible_python_interpreter: "{{ ansible_playbook_python }}"
domain: production.example.test
