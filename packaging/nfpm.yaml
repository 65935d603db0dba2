# make dist gives ARCH and VERSION, and fills dist/contents.
name: rollcall
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The Rollcall project
description: |-
  Previews and safe rollouts for Ansible
  Rollcall shows what a change will do to every machine, then rolls it out
  behind canaries, checks and approvals. It is one server with a dashboard,
  a JSON API and a command line.
umask: 0o022

contents:
  - {src: "dist/rollcall-linux-${ARCH}", dst: /usr/bin/rollcall, expand: true}
  - {src: dist/contents/rollcall.service, dst: /usr/lib/systemd/system/rollcall.service}
  - {src: packaging/environment, dst: /usr/share/rollcall/environment}
  - {src: dist/contents/bash, dst: /usr/share/bash-completion/completions/rollcall}
  - {src: dist/contents/fish, dst: /usr/share/fish/vendor_completions.d/rollcall.fish}
  - {src: dist/contents/zsh, dst: /usr/share/zsh/vendor-completions/_rollcall, packager: deb}
  - {src: dist/contents/zsh, dst: /usr/share/zsh/site-functions/_rollcall, packager: rpm}

scripts:
  postinstall: packaging/postinstall.sh
  preremove: packaging/preremove.sh

recommends: [sshpass]
overrides:
  deb:
    depends: [ansible-core, bubblewrap, ca-certificates, "git (>= 1:2.32)", openssh-client, passwd]
  rpm:
    depends: [ansible-core, bubblewrap, ca-certificates, git-core >= 2.32, openssh-clients, shadow-utils]
