all:
  hosts:
    stage-1: {ansible_port: PORT_OF_stage-1}
  children:
    db: {hosts: {stage-1: }}
    web: {hosts: {stage-1: }}
    lb: {hosts: {stage-1: }}
