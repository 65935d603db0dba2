#!/usr/bin/env bash
# What both checks do with a server. The SSH host is on loopback, port 2222, and takes $key for the user deploy.

export ROLLCALL_URL=http://127.0.0.1:8080 ROLLCALL_TOKEN=a-token-for-checking-the-packages

await_server() {
	for _ in $(seq 120); do
		rollcall get nodesets >/dev/null 2>&1 && return
		sleep 0.5
	done
	rollcall get nodesets
}

# roll_out KEY HOME GREETING has a playbook write the greeting, and a secret, in the host's HOME.
roll_out() {
	rollcall apply -f - <<-END
		{apiVersion: rollcall/v1, kind: Secret, metadata: {name: key}, spec: {values: {privateKey: "$(sed -z 's/\n/\\n/g' "$1")"}}}
		---
		{apiVersion: rollcall/v1, kind: Secret, metadata: {name: db}, spec: {values: {password: opensesame}}}
		---
		{apiVersion: rollcall/v1, kind: Playbook, metadata: {name: site}, spec: {
		  inline: "[{hosts: all, gather_facts: false, tasks: [{copy: {dest: ~/greeting, content: '{{ greeting }} {{ password }}'}}]}]"}}
	END
	rollcall apply -f - <<-END
		{apiVersion: rollcall/v1, kind: NodeSet, metadata: {name: web}, spec: {
		  template: {ssh: {user: deploy, port: 2222, keySecret: key}, varsFrom: [{secret: db}], vars: {greeting: $3}},
		  nodes: {web-1: {address: 127.0.0.1}}, playbooks: [site]}}
	END
	ship "$2" "$3"
}

# ship HOME GREETING
ship() {
	rollcall rollout web --wait --timeout 5m || { rollcall rollout log web && false; }
	[ "$(cat "$1/greeting")" = "$2 opensesame" ]
}
