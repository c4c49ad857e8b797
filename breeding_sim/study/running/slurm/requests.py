"""What a job asks of SLURM, and the most that it may: one that asks for more can wait for ever."""

import argparse
import getpass
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from breeding_sim.errors import InputError
from breeding_sim.study.running.slurm.commands import SlurmRefusal, ask

# The options of `sbatch`, by the names that resources have in a Snakemake profile.
_OPTIONS = {
    "slurm_account": "account",
    "slurm_partition": "partition",
    "qos": "qos",
    "reservation": "reservation",
    "exclude": "exclude",
    "constraint": "constraint",
    "gres": "gres",
    "gpu": "gpus",
    "cpus_per_task": "cpus-per-task",
}
_MEGABYTES = {"": 1, "M": 1, "G": 2**10, "T": 2**20}


class Limits(NamedTuple):
    minutes: int | None
    megabytes: int | None


def placement(resources: Mapping[str, Any]) -> list[str]:
    """The options that say where a job runs, and at whose cost."""
    if resources.keys() & {"cluster", "clusters", "slurm_cluster"}:
        raise InputError("Name another cluster in the variable SLURM_CLUSTERS, and not in the profile.")
    named = [f"--{option}={resources[name]}" for name, option in _OPTIONS.items() if resources.get(name)]
    extra = shlex.split(str(resources.get("slurm_extra") or ""))
    # Profiles often quote them all together.
    return named + (shlex.split(extra[0]) if len(extra) == 1 and " -" in extra[0] else extra)


def request(resources: Mapping[str, Any]) -> list[str]:
    """All options for a job with these resources, which are cut down to the limits."""
    where = placement(resources)
    most = limits(tuple(where))
    per_cpu = resources.get("mem_mb_per_cpu")
    return [
        f"--time={_least(resources['runtime'], most.minutes)}",
        f"--mem-per-cpu={per_cpu}" if per_cpu else f"--mem={_least(resources['mem_mb'], most.megabytes)}",
        "--ntasks=1",
        *where,
    ]


@cache
def limits(options: Sequence[str]) -> Limits:
    """Of the partition, the QoS and the account. Of several partitions, the least."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for short, name in (("-A", "account"), ("-p", "partition"), ("-q", "qos")):
        parser.add_argument(short, f"--{name}", default=os.environ.get(f"SBATCH_{name.upper()}"))
    place = parser.parse_known_args(options)[0]
    lines = ask("scontrol", "--all", "--oneliner", "show", "partition").splitlines()
    partitions = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "PartitionName=" in line]
    chosen = [
        _of_partition(one, place.account, place.qos)
        for one in partitions
        if (
            one["PartitionName"] in place.partition.split(",") if place.partition else one["Default"] == "YES"
        )
    ]
    return Limits(_least(*(one.minutes for one in chosen)), _least(*(one.megabytes for one in chosen)))


def _of_partition(partition: Mapping[str, str], account: str | None, qos: str | None) -> Limits:
    name = partition["PartitionName"]
    nodes = re.findall(r"^\d+", ask("sinfo", "--exact", "--noheader", "--format=%m", "-p", name), re.M)
    # A node keeps some of its memory for itself.
    largest = max(map(int, nodes), default=0) * 9 // 10
    policies = _policies(name, partition.get("QoS", ""), account, qos)
    minutes, megabytes = (next(filter(None, of_each), None) for of_each in zip(*policies, strict=True))
    per_node = partition.get("MaxMemPerNode", "")
    return Limits(
        _least(_minutes(partition["MaxTime"]), minutes),
        _least(largest, megabytes, int(per_node) if per_node.isdigit() else None),
    )


def _policies(partition: str, its_qos: str, account: str | None, qos: str | None) -> list[Limits]:
    """In SLURM's order, where the first that sets a limit decides it."""
    cluster = "".join(re.findall(r"^ClusterName *= (\S+)", ask("scontrol", "show", "config"), re.M))
    user, here = getpass.getuser(), f"cluster={cluster}"
    defaults = _database("user", user, here, "format=defaultaccount")
    account = account or (defaults[0][0] if defaults else "")
    columns = "format=partition,defaultqos,qos,maxwall,maxtres"
    rows = _database("association", here, f"user={user}", f"account={account}", columns)
    mine = [row[1:] for wanted in (partition, "") for row in rows if row[0] == wanted]
    default, allowed, *of_account = mine[0] if mine else ("", "", "", "")
    qos = qos or default or (allowed if "," not in allowed else "normal")
    known = {name: rest for name, *rest in _database("qos", "format=name,flags,maxwall,maxtres")}
    order = (qos, its_qos) if "OverPartQOS" in known.get(qos, [""])[0] else (its_qos, qos)
    stated = [*(known[name][1:] for name in order if name in known), of_account]
    return [Limits(_minutes(wall), _memory_in(tres)) for wall, tres in stated]


def _database(*query: str) -> list[list[str]]:
    """Nothing, on a cluster that has none or hides it."""
    try:
        return [line.split("|") for line in ask("sacctmgr", "-nP", "show", *query).splitlines()]
    except SlurmRefusal:
        return []


def _minutes(limit: str) -> int | None:
    """Of `[[days-]hours:]minutes:seconds`, or `UNLIMITED`."""
    fields = [int(field) for field in re.findall(r"\d+", limit)]
    return sum(field * unit for field, unit in zip(fields[-2::-1], (1, 60, 1440), strict=False)) or None


def _memory_in(tres: str) -> int | None:
    """Of a list like `cpu=4,mem=1.5G`."""
    found = re.search(r"(?:^|,)mem=([\d.]+)([MGT]?)", tres)
    return int(float(found[1]) * _MEGABYTES[found[2]]) if found else None


def _least(*amounts: int | None) -> int | None:
    return min(filter(None, amounts), default=None)
