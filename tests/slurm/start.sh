#!/usr/bin/env bash
# Run a command beside a real SLURM of one node: tests/slurm/start.sh [--accounting] COMMAND...
#
# Needs root, and `apt-get install slurmctld slurmd slurm-client munge iproute2`. With --accounting it also
# has a database, with the account `wheat`, and needs `slurmdbd mariadb-server`.
#
# It all lives in private namespaces: the only network is a loopback of its own, the machine's /etc/slurm is
# covered and not changed, and every process dies with the command.
set -euo pipefail
PATH="$PATH:/usr/sbin:/sbin"

if [[ $$ != 1 ]]; then
    for program in slurmctld slurmd sbatch munged ip; do
        command -v $program > /dev/null || { echo "There is no $program. See the head of $0." >&2; exit 1; }
    done
    exec unshare --net --mount --uts --ipc --pid --mount-proc --kill-child bash "$0" "$@"
fi

wait_for() {
    for _ in {1..120}; do
        "$@" &> /dev/null && return
        sleep 0.5
    done
    tail /run/slurm/*.log >&2
    exit 1
}
node_is_idle() { [[ $(sinfo --noheader --partition main --format %T) == idle ]]; }

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo finds nothing while 127.0.0.1 is the only address
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /etc/slurm  # Snakemake's plugin drops SLURM_CONF
mkdir -p /run/munge /run/slurm/{state,spool}

cat > /etc/slurm/slurm.conf << END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE
PartitionName=short Nodes=ALL MaxTime=25
END

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/slurm/munged.log --seed-file /run/munge/seed

if [[ $1 == --accounting ]]; then
    shift
    mariadb-install-db --no-defaults --datadir=/run/slurm/database &> /run/slurm/install.log
    mariadbd --no-defaults --datadir=/run/slurm/database --user=root --socket=/run/slurm/database.socket \
        --bind-address=127.0.0.1 --skip-grant-tables &> /run/slurm/database.log &
    wait_for mariadb-admin --no-defaults --socket=/run/slurm/database.socket status
    install -m 600 /dev/stdin /etc/slurm/slurmdbd.conf << END
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
LogFile=/run/slurm/slurmdbd.log
END
    cat >> /etc/slurm/slurm.conf << END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageEnforce=associations
END
    slurmdbd
    wait_for sacctmgr --immediate add cluster test
    sacctmgr --immediate add account wheat > /dev/null
    sacctmgr --immediate add user root account=wheat > /dev/null
fi

slurmctld
slurmd
wait_for node_is_idle
# Not by exec: as the first process of the namespace, this shell collects the orphans.
PRIVATE_SLURM=1 "$@"
exit
