#!/bin/sh
# The data, the settings and the user stay, even after a purge: the key in the data folder cannot be made again.
set -e

# dpkg says "remove", and rpm how many versions will be left. An upgrade says something else.
if { [ "$1" = remove ] || [ "$1" = 0 ]; } && [ -d /run/systemd/system ]; then
	systemctl disable --now rollcall
fi
