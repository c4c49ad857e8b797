#!/usr/bin/env bash
# Run a command beside a real SLURM of three nodes: tests/slurm/start.sh [--policies] COMMAND...
#
# Needs root, and `apt-get install slurmctld slurmd slurm-client munge iproute2`. The plain cluster has no database
# and forgets a job after two seconds. With --policies it needs `slurmdbd mariadb-server` too, and has accounting, a
# mandatory QoS, a submit limit, preemption and enforced memory.
needs=(slurmctld slurmd sbatch munged)
source "$(dirname "$0")/namespaces.sh"

mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mkdir -p /run/munge /run/slurm/state
cat > /etc/slurm/slurm.conf << END
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmctldLogFile=/run/logs/slurmctld
SlurmdLogFile=/run/logs/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
SlurmdTimeout=45
ReturnToService=2
KillWait=5
NodeName=node[1-3] CPUs=1 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES MaxTime=5
PartitionName=long Nodes=ALL MaxTime=7-0
END

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/logs/munged --seed-file /run/munge/seed

if [[ $1 == --policies ]]; then
    shift
    mariadb-install-db --no-defaults --datadir=/run/slurm/database &> /run/logs/install
    mariadbd --no-defaults --datadir=/run/slurm/database --user=root --socket=/run/slurm/database.socket \
        --bind-address=127.0.0.1 --skip-grant-tables --innodb-use-native-aio=0 &> /run/logs/database &
    wait_for mariadb-admin --no-defaults --socket=/run/slurm/database.socket status
    install -m 600 /dev/stdin /etc/slurm/slurmdbd.conf << END
DbdHost=login
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
LogFile=/run/logs/slurmdbd
END
    cat >> /etc/slurm/slurm.conf << END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStorageEnforce=associations,limits,qos
PreemptType=preempt/qos
PreemptMode=CANCEL
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=5
JobAcctGatherParams=OverMemoryKill
JobRequeue=0
END
    slurmdbd
    wait_for sacctmgr --immediate add cluster test
    {
        sacctmgr --immediate add qos study MaxWall=25 MaxSubmitJobsPerUser=4
        sacctmgr --immediate add qos urgent Preempt=study
        sacctmgr --immediate add account wheat
        # With several to choose from and no default, a job must name its QoS.
        sacctmgr --immediate add user root account=wheat qos=study,urgent
    } > /run/logs/sacctmgr
else
    echo MinJobAge=2 >> /etc/slurm/slurm.conf
fi

slurmctld
for number in 1 2 3; do
    node=node$number
    ip netns add $node
    ip link add $node type veth peer name wire netns $node
    ip link set $node master switch up
    ip -n $node address add 10.9.0.$number/24 dev wire
    ip -n $node link set wire up
    ip -n $node link set lo up
    nsenter --net=/run/netns/$node unshare --uts sh -c "hostname $node && slurmd"
done
nodes_are_idle() { [[ $(sinfo --noheader --partition long --format '%D %T') == '3 idle' ]]; }
wait_for nodes_are_idle
# Not by exec: as the first process of the namespace, this shell collects the orphans.
PRIVATE_CLUSTER=1 "$@"
exit
