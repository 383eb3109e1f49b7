#!/usr/bin/env bash
# Runs a command beside a one-node SLURM cluster: cluster.sh COMMAND...
#
# Needs root and Debian's slurm-wlm, munge and iproute2. The cluster lives in its own network,
# mount and process namespaces, so it sees only loopback and ends with the command.
set -euo pipefail

if [ -z "${PLASMODE_TEST_CLUSTER:-}" ]; then
    PLASMODE_TEST_CLUSTER=$(mktemp -d)
    export PLASMODE_TEST_CLUSTER
    trap 'rm -rf "$PLASMODE_TEST_CLUSTER"' EXIT
    unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
    exit
fi

dir=$PLASMODE_TEST_CLUSTER
chmod 755 "$dir"
mkdir "$dir"/{etc,state,spool,munge}
echo CgroupPlugin=cgroup/v1 >"$dir/etc/cgroup.conf"
cat >"$dir/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$dir/munge/socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost CPUs=6 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=held Nodes=ALL State=DOWN
CONF
# The executor clears SLURM_CONF inside a job, so the file must be in its default place.
mount --bind "$dir/etc" /etc/slurm

ip link set lo up
# With 127.0.0.1 alone, getaddrinfo finds no address.
ip addr add 127.0.0.2/8 dev lo
mungekey --create --keyfile "$dir/munge/key"
munged --key-file="$dir/munge/key" --socket="$dir/munge/socket" --pid-file="$dir/munged.pid" \
    --log-file="$dir/munged.log" --seed-file="$dir/munge/seed"
slurmctld
slurmd -N localhost
for _ in $(seq 60); do
    [ "$(sinfo --noheader --partition main --format %t)" = idle ] && break
    sleep 0.5
done
# Not exec: this shell is the namespace's first process, and must reap orphans.
"$@" &
wait $!
