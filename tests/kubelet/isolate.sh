#!/bin/sh
# Usage: unshare -m -n -p -f --mount-proc sh isolate.sh FOLDER COMMAND...
#
# Makes fresh namespaces a place where a kubelet can run and leave no trace, then runs COMMAND.
# Of the host's files only FOLDER stays writable. Every process ends when COMMAND does.
set -eu
[ $$ = 1 ] || { echo "isolate.sh must be the first process of new namespaces" >&2; exit 2; }
folder=$1
shift

mount --bind /proc/sys /proc/sys
findmnt --list --noheadings --output TARGET | grep -Ev '^/(proc$|dev($|/))' | while read -r shared; do
    if mountpoint -q "$shared"; then mount -o remount,bind,ro "$shared"; fi
done
mount --bind "$folder" "$folder"
mount -o remount,bind,rw "$folder"
for private in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs "$private"
done

# The kubelet sets these for the whole machine, unless they already read as it wants them.
pretend() {
    echo "$2" > "/run/${1##*/}"
    mount --bind "/run/${1##*/}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000

# A node needs an address that is not loopback. A bridge without ports leads nowhere and, unlike
# a dummy link, is in every kernel that runs containers.
ip link set lo up
ip link add node0 type bridge
ip address add 192.0.2.1/32 dev node0
ip link set node0 up

# Not exec: the first process must reap orphans, which a shell does while it waits.
TMPDIR=$folder "$@"
