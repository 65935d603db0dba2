#!/usr/bin/env bash
# Runs as root in the booted Debian root that run.sh makes.
exec >/check/log 2>&1
set -euxo pipefail
cd /check
# shellcheck source=packaging/check/fleet.sh
. ./fleet.sh
export DEBIAN_FRONTEND=noninteractive

start() {
	echo "ROLLCALL_ADMIN_TOKEN=$ROLLCALL_TOKEN" >>/etc/rollcall/environment
	systemctl daemon-reload
	systemctl enable --now rollcall
	await_server
}

wants_packaged_server() {
	local pid
	pid=$(systemctl show --property MainPID --value rollcall)
	[ "$(stat -c %U "/proc/$pid")" = rollcall ]
	[ "$(readlink "/proc/$pid/exe")" = /usr/bin/rollcall ]
	runuser -u rollcall -- rollcall doctor --data /var/lib/rollcall
	[ "$(journalctl -u rollcall | grep -c 'not contained')" = 0 ]
}

# stored prints what users have stored, always through the first release's client.
stored() {
	rm -rf exported
	./first-release export exported --reveal >/dev/null
	grep -r '' exported | sort
	./first-release get inventory
	./first-release get machines
	./first-release rollout log web 1
	./first-release get rollouts web -o json | grep -E '"(version|phase|revision|total)"'
	sha256sum /var/lib/rollcall/key /etc/rollcall/environment
}

mkdir -p /run/sshd && /usr/sbin/sshd -o UsePAM=no -o ListenAddress=127.0.0.1:2222

: A fresh installation
apt-get install -qq --no-install-recommends ./rollcall.deb >/dev/null
[ -z "$(systemd-analyze verify rollcall.service 2>&1)" ]
bash -c '. /usr/share/bash-completion/completions/rollcall && complete -p rollcall'
rollcall version
start
roll_out key /home/deploy hello
wants_packaged_server

: An upgrade restarts the server, and a purge stops it and keeps the data
dpkg --install rollcall.deb
await_server
wants_packaged_server
dpkg --purge rollcall
[ "$(systemctl is-active rollcall)" = inactive ]
[ -s /var/lib/rollcall/key ]
rm -r /var/lib/rollcall /etc/rollcall && userdel rollcall && hash -r

: The first release, installed as its manual says
useradd --system --home-dir /var/lib/rollcall rollcall
install first-release /usr/local/bin/rollcall
cp first-release.service /etc/systemd/system/rollcall.service
mkdir /etc/rollcall
start
roll_out key /home/deploy before
stored >before

: The package over it, and the commands that it prints
dpkg --install rollcall.deb | grep '^  ' | sh -ex
hash -r
await_server
wants_packaged_server
stored | diff before -
rollcall get machines | grep -E 'ready +true'
rollcall get nodeset web | sed 's/greeting: before/greeting: after/' | rollcall apply -f -
ship /home/deploy after
touch passed
