#!/bin/sh
# Runs a command beside a libvirtd. It is the first process of new user, network, mount and
# process namespaces, so nothing here reaches the machine, and all of it ends with the command.
set -eu
PATH=$PATH:/usr/sbin

# Without root, .ci/install unpacks packages in .tools. libvirt and QEMU know only /usr.
unpacked=$(dirname "$(command -v libvirtd)")/../lib/debian
if [ -d "$unpacked/usr/share/libvirt" ]; then
	mount -t overlay -o "lowerdir=$unpacked/usr:/usr" overlay /usr
fi

mount -t sysfs sysfs /sys
for folder in /run /var/lib /var/log /var/cache; do mount -t tmpfs tmpfs $folder; done

# There is no /dev/kvm, so that guests are emulated and a test is the same on every machine.
mkdir -p /run/dev/net /run/dev/pts /run/dev/shm
for device in null zero full random urandom tty net/tun; do
	if [ -w /dev/$device ]; then touch /run/dev/$device && mount --bind /dev/$device /run/dev/$device; fi
done
mount -t devpts -o ptmxmode=666 devpts /run/dev/pts
ln -s pts/ptmx /proc/self/fd /run/dev
mount --rbind /run/dev /dev

# The other drivers would only look at the machine's hardware.
export LIBVIRT_DRIVER_DIR=/run/drivers
mkdir $LIBVIRT_DRIVER_DIR
for driver in qemu storage network; do
	ln -s /usr/lib/*/libvirt/connection-driver/libvirt_driver_$driver.so $LIBVIRT_DRIVER_DIR
done

# There is one account here, and it cannot change its groups. An id of -1 keeps libvirt
# from trying, and a group that does not exist does the same for dnsmasq.
mkdir -p /run/etc/libvirt /var/lib/misc /var/log/libvirt
cp -R /etc/alternatives /etc/ld.so.cache /run/etc
cd /run/etc
printf '%s\n' "root:x:0:0::$HOME:/bin/sh" libvirt-qemu:x:0:0::/: nobody:x:0:65534::/: user:x:1000:1000::/:/bin/sh >passwd
printf '%s\n' root:x:0: libvirt-qemu:x:0: >group
echo "127.0.0.1 localhost $(uname -n)" >hosts
cat >libvirt/qemu.conf <<END
user = "+4294967295"
group = "+4294967295"
dynamic_ownership = 0
remember_owner = 0
security_driver = "none"
namespaces = []
cgroup_controllers = []
END
printf '%s\n' 'auth_unix_rw = "none"' 'listen_addr = "127.0.0.1"' >libvirt/libvirtd.conf
cd "$OLDPWD"
mount --bind /run/etc /etc

ip link set lo up
# Not exec: this shell must stay, to reap the guests.
"$@"
exit
