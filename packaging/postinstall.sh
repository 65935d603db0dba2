#!/bin/sh
set -e

getent group rollcall >/dev/null || groupadd --system rollcall
getent passwd rollcall >/dev/null || useradd --system --gid rollcall --home-dir /var/lib/rollcall --shell /usr/sbin/nologin rollcall
[ -e /var/lib/rollcall ] || install -d -o rollcall -g rollcall -m 0700 /var/lib/rollcall
# The package does not own this file, so that dpkg asks nothing about one that was written by hand.
[ -e /etc/rollcall/environment ] || install -D -g rollcall -m 0640 /usr/share/rollcall/environment /etc/rollcall/environment

if grep -qs /usr/local/bin/rollcall /etc/systemd/system/rollcall.service; then
	echo "A Rollcall that was installed by hand hides this one. To switch, with all its data:"
	echo "  rm /usr/local/bin/rollcall /etc/systemd/system/rollcall.service"
	echo "  systemctl daemon-reload && systemctl reenable rollcall && systemctl restart rollcall"
elif [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart rollcall
	systemctl is-active --quiet rollcall || echo "Start Rollcall with: systemctl enable --now rollcall"
fi
