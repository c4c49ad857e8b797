# Sourced by the scripts that start a scheduler. It runs its caller again in private namespaces, as the host
# `login`: the only network is a bridge of its own, /run and /etc/hosts are covered and not changed, and every
# process dies with the command.
set -euo pipefail
PATH="$PATH:/usr/sbin:/sbin"

if [[ $$ != 1 ]]; then
    for program in ip "${needs[@]}"; do
        command -v "$program" > /dev/null || { echo "There is no $program. See the head of $0." >&2; exit 1; }
    done
    exec unshare --net --mount --uts --ipc --pid --mount-proc --kill-child bash "$0" "$@"
fi

wait_for() {
    for _ in {1..600}; do
        "$@" &> /dev/null && return
        sleep 0.5
    done
    tail /run/logs/* >&2
    exit 1
}

mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/logs
printf '%s\n' '127.0.0.1 localhost' '10.9.0.254 login' 10.9.0.{1\ node1,2\ node2,3\ node3} > /run/hosts
mount --bind /run/hosts /etc/hosts
hostname login
ip link set lo up
ip link add switch type bridge
ip address add 10.9.0.254/24 dev switch
ip link set switch up
