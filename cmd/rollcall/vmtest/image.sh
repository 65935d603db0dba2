#!/usr/bin/env bash
# Builds the guest of make vms: image.sh FILE. It is Debian with cloud-init, OpenSSH and Python,
# and boots from its own disk. Nothing is mounted, so this needs no loop device.
set -euo pipefail

# An emulated processor is slow, so the system has little to start and a tiny initrd.
bootstrap() {
	local packages=(linux-image-cloud-amd64 tiny-initramfs grub-pc-bin systemd-sysv dbus udev cloud-init cloud-guest-utils openssh-server python3 sudo)
	packages+=(ifupdown iproute2 net-tools) # for ifupdown, cloud-init adds routes with the last, and says nothing if it is missing
	# shellcheck disable=SC2016 # the hooks' shells expand these
	mmdebstrap --quiet --variant=minbase --include="${packages[*]}" \
		--dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
		--chrooted-customize-hook='mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,ext4,crc32c_generic $(ls /lib/modules)' \
		--chrooted-customize-hook='grub-mkimage -O i386-pc -o /boot/core.img -p "(hd0,msdos1)/boot/grub" biosdisk part_msdos ext2 linux normal' \
		bookworm root.tar
}

configure() {
	local kernel=(boot/vmlinuz-*) unit
	mkdir -p boot/grub
	cat >boot/grub/grub.cfg <<-END
		linux /${kernel[0]} root=/dev/vda1 rw console=ttyS0 quiet mitigations=off no_timer_check cryptomgr.notests
		initrd /boot/initrd
		boot
	END
	echo '/dev/vda1 / ext4 defaults 0 0' >etc/fstab
	echo localhost >etc/hostname
	: >etc/resolv.conf
	rm -f etc/ssh/ssh_host_*
	cat >etc/cloud/cloud.cfg.d/90-small.cfg <<-END
		datasource_list: [NoCloud]
		cloud_init_modules: [write-files, growpart, resizefs, set_hostname, users-groups, ssh]
		cloud_final_modules: [runcmd, scripts-vendor, scripts-user, final-message]
	END
	rm -r usr/lib/python3/dist-packages/{jsonschema,jinja2} # cloud-init does without, and starts sooner
	mkdir -p etc/systemd/system.conf.d
	printf '%s\n' '[Manager]' DefaultTimeoutStartSec=20min DefaultDeviceTimeoutSec=20min >etc/systemd/system.conf.d/slow.conf
	for unit in cloud-config.service apt-daily{,-upgrade}.timer dpkg-db-backup.timer e2scrub_{all.timer,reap.service} fstrim.timer \
		getty.target ldconfig.service systemd-{pstore,binfmt,journal-flush,journal-catalog-update,sysusers}.service modprobe@.service \
		dev-{hugepages,mqueue}.mount sys-kernel-{debug,tracing,config}.mount; do
		ln -sf /dev/null "etc/systemd/system/$unit"
	done
}

# assemble runs under fakeroot, which keeps the files' owners.
assemble() {
	mkdir root
	tar -xf root.tar -C root --numeric-owner
	(cd root && configure)
	truncate -s 1G disk
	echo 'start=2048, bootable' | sfdisk --quiet disk
	mke2fs -q -t ext4 -d root -E offset=$((2048 * 512)) disk 1023M
	dd status=none conv=notrunc if=root/usr/lib/grub/i386-pc/boot.img of=disk bs=440 count=1
	dd status=none conv=notrunc if=root/boot/core.img of=disk seek=1
}

mkdir -p "$(dirname "$1")"
image=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
bootstrap
fakeroot bash -euo pipefail -c "$(declare -f configure assemble); assemble"
qemu-img convert -O qcow2 disk "$image.part"
mv "$image.part" "$image"
