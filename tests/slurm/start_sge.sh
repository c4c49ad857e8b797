#!/usr/bin/env bash
# Run a command beside a real Grid Engine of one node: tests/slurm/start_sge.sh COMMAND...
#
# Needs root, and `apt-get install gridengine-master gridengine-exec gridengine-client iproute2`.
needs=(sge_qmaster sge_execd qsub)
source "$(dirname "$0")/namespaces.sh"

cell=/var/lib/gridengine/default
mount -t tmpfs tmpfs $cell
mount -t tmpfs tmpfs /var/spool/gridengine
mkdir -p $cell/common /var/spool/gridengine/{spooldb,execd,qmaster/job_scripts} /run/gridengine
sed 's/^admin_user .*/admin_user none/' /usr/share/gridengine/default-bootstrap > $cell/common/bootstrap
echo login > $cell/common/act_qmaster
/usr/share/gridengine/scripts/init_cluster /var/lib/gridengine default /var/spool/gridengine/spooldb root > /run/logs/init

# Change some keys of a setting that qconf would open in an editor: qconf_with OPTIONS KEY=VALUE...
qconf_with() {
    local options=$1 pair
    shift
    { echo '#!/bin/sh' && echo 'sleep 1'; } > /run/editor  # qconf looks for a later modification time
    for pair; do echo "sed -i 's/^${pair%%=*} .*/${pair/=/ }/' \"\$1\""; done >> /run/editor
    chmod +x /run/editor
    EDITOR=/run/editor qconf $options &>> /run/logs/qconf
}

sge_qmaster
wait_for qconf -as login
qconf_with '-mconf global' min_uid=0 min_gid=0 load_report_time=00:00:05
qconf_with -msconf schedule_interval=0:0:2
sge_execd
wait_for qconf -se login
qconf_with '-aq all.q' hostlist=login slots=2 load_thresholds=NONE pe_list=NONE
PRIVATE_CLUSTER=1 "$@"
exit
