#!/usr/bin/env bash
# run.sh deb|container... tries what make dist built, in a fresh Debian root. It needs root, and pulls no image.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ "$EUID" = 0 ] || { echo "debootstrap and systemd-nspawn need root; run this with sudo." >&2 && exit 1; }

first_release=8b59e0b
work=$(mktemp -d /var/tmp/rollcall-check.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
# The two in .tools are made once: Debian alone, and Debian as an SSH host with systemd.
base=$PWD/.tools/installs/base host=$PWD/.tools/installs/host root=$work/root

# inside ROOT ARGUMENT...
inside() { systemd-nspawn --quiet --register=no --keep-unit --console=pipe --directory "$@"; }

make_roots() {
	if [ ! -d "$base" ]; then
		debootstrap --variant=minbase bookworm "$work/base" >/dev/null
		mkdir -p "${base%/*}" && mv "$work/base" "$base"
	fi
	if [ ! -d "$host" ]; then
		cp -a "$base" "$work/host"
		inside "$work/host" --setenv DEBIAN_FRONTEND=noninteractive sh -ec '
			apt-get update -qq && apt-get install -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io systemd openssh-server python3 >/dev/null
			systemctl disable --quiet ssh
			useradd --create-home --password "*" deploy'
		mv "$work/host" "$host"
	fi
	cp -a "$host" "$root"
	mkdir "$root/check"
	ssh-keygen -q -t ed25519 -N '' -f "$root/check/key"
	install -D "$root/check/key.pub" "$root/home/deploy/.ssh/authorized_keys"
}

check_deb() {
	mkdir "$work/first"
	git archive $first_release | tar -x -C "$work/first"
	CGO_ENABLED=0 go build -C "$work/first" -trimpath -ldflags '-s -w' -o "$root/check/first-release" ./cmd/rollcall
	cp "$work/first/docs/rollcall.service" "$root/check/first-release.service"
	cp packaging/check/{deb,fleet}.sh "$root/check"
	cp dist/rollcall_*_"$(dpkg --print-architecture)".deb "$root/check/rollcall.deb"
	inside "$root" sh -ec 'apt-get update -qq && apt-get install -qq --no-install-recommends --download-only /check/rollcall.deb'
	inside "$root" --console=read-only --private-network --boot -- systemd.run=/check/deb.sh >"$work/console" || true
	cat "$root/check/log" || cat "$work/console"
	[ -e "$root/check/passed" ]
}

# The Dockerfile's two base images are the Debian root, and that with this machine's Go. The build shares Go's caches.
check_container() {
	local storage=(--root "$work/images" --runroot "$work/run") image
	image=$(buildah "${storage[@]}" from scratch)
	buildah "${storage[@]}" add --quiet "$image" "$base" /
	buildah "${storage[@]}" config --env PATH=/usr/local/go/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$image"
	buildah "${storage[@]}" commit --quiet "$image" docker.io/library/debian:bookworm-slim
	buildah "${storage[@]}" add --quiet "$image" "$(go env GOROOT)" /usr/local/go
	buildah "${storage[@]}" config --env GOPROXY=off --env GOMODCACHE=/modules --env GOCACHE=/cache --env "GOFLAGS=$(go env GOFLAGS) -buildvcs=false" "$image"
	buildah "${storage[@]}" commit --quiet --rm "$image" "docker.io/library/$(awk '/^FROM golang/ {print $2}' Dockerfile)"
	go mod download
	buildah "${storage[@]}" build --pull-never --network host --isolation chroot --build-arg "COMMIT=$(git rev-parse --short=12 HEAD)" \
		--volume "$(go env GOMODCACHE):/modules" --volume "$(go env GOCACHE):/cache" --tag rollcall .
	unshare --net --pid --fork --kill-child --mount-proc packaging/check/container.sh "$root" \
		podman "${storage[@]}" --runtime runc --tmpdir "$work/podman" --events-backend none --cgroup-manager cgroupfs
}

make_roots
for check in "$@"; do
	"check_$check"
	echo "The $check check passed."
done
