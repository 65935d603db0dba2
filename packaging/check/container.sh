#!/usr/bin/env bash
# container.sh ROOT PODMAN... runs the image in the namespaces that run.sh makes, with an SSH host in ROOT.
set -euxo pipefail
# shellcheck source=packaging/check/fleet.sh
. packaging/check/fleet.sh
root=$1 && shift
podman=("$@")

rollcall() { "${podman[@]}" exec --interactive --env ROLLCALL_URL --env ROLLCALL_TOKEN server rollcall "$@"; }

ip link set lo up
mkdir -p "$root/run/sshd"
chroot "$root" /usr/sbin/sshd -o UsePAM=no -o ListenAddress=127.0.0.1:2222
"${podman[@]}" run --detach --name server --network host --env "ROLLCALL_ADMIN_TOKEN=$ROLLCALL_TOKEN" localhost/rollcall
trap '"${podman[@]}" logs server; "${podman[@]}" rm --force --volumes server' EXIT
await_server
rollcall version
roll_out "$root/check/key" "$root/home/deploy" contained
# A container's defaults may forbid the sandbox, which the log then says.
rollcall doctor --no-sandbox
