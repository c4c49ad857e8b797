"""Following jobs on a model of SLURM, whose clock is ours. tests/slurm/ has the real one."""

import subprocess
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breeding_sim.errors import InputError
from breeding_sim.study.running.journal import Journal
from breeding_sim.study.running.profiles import choose_profile
from breeding_sim.study.running.slurm import commands, requests, submission
from breeding_sim.study.running.slurm.queue import Queue, Task
from breeding_sim.yaml_files import as_yaml

FULL = "sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates accounting/QOS policy"
PARTITIONS = """\
PartitionName=debug Default=YES QoS=N/A MaxTime=00:05:00 MaxMemPerNode=UNLIMITED
PartitionName=long Default=NO QoS=N/A MaxTime=7-00:00:00 MaxMemPerNode=UNLIMITED
PartitionName=endless Default=NO QoS=N/A MaxTime=UNLIMITED MaxMemPerNode=3000
PartitionName=ruled Default=NO QoS=strict MaxTime=UNLIMITED MaxMemPerNode=UNLIMITED
"""
DATABASE = {
    "user": "wheat\n",
    "association": "|normal|normal,study||\nendless|normal|normal|1-00:00:00|\n",
    "qos": "normal|||\nstudy||00:25:00|cpu=4,mem=1.50G\nstrict||02:00:00|\nfirst|OverPartQOS|03:00:00|\n",
}


@dataclass
class Cluster:
    """`jobs` holds the name, state and reason of each by its id, and `gone` those that have ended."""

    room: int = 100
    refusal: str = FULL
    remembers: bool = True
    answers: bool = True
    now: float = 0
    jobs: dict = field(default_factory=dict)
    gone: set = field(default_factory=set)
    calls: list = field(default_factory=list)

    def run(self, command, **_):
        self.calls.append(command)
        try:
            return subprocess.CompletedProcess(command, 0, getattr(self, command[0])(*command[1:]), "")
        except ConnectionError as error:
            return subprocess.CompletedProcess(command, 1, "", str(error))

    def sbatch(self, *options):
        if len(self.jobs) - len(self.gone) >= self.room:
            raise ConnectionError(self.refusal)
        if "--test-only" in options:
            return ""
        self.jobs[str(len(self.jobs) + 1)] = (options[1].removeprefix("--job-name="), "PENDING", "Priority")
        return f"Welcome, 2 jobs are yours\n{len(self.jobs)};test\n"

    def squeue(self, *options):
        if not self.answers:
            raise ConnectionError("slurm_load_jobs error: Unable to contact slurm controller")
        hidden = set() if "--states=all" in options and self.remembers else self.gone
        rows = [(job, *rest) for job, rest in self.jobs.items() if job not in hidden]
        return "".join(f"{name}|{job}|{state}|{reason}|node1\n" for job, name, state, reason in rows)

    def sacct(self, *_):
        raise ConnectionError("Slurm accounting storage is disabled")

    def scancel(self, _quiet, *ids):
        for job in ids:
            self.set(job, "CANCELLED", ends=True)
        return ""

    def scontrol(self, *options):
        return PARTITIONS if "partition" in options else "ClusterName = test\nMinJobAge = 0 sec\n"

    def sinfo(self, *_):
        return "8000\n64000\n"

    def sacctmgr(self, _flags, _show, table, *_):
        return DATABASE[table]

    def set(self, job, state, reason="None", *, ends=False):
        self.jobs[job] = (self.jobs[job][0], state, reason)
        self.gone |= {job} if ends else set()

    def submitted(self):
        return [call for call in self.calls if call[0] == "sbatch"]


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    monkeypatch.setattr(commands.subprocess, "run", cluster.run)
    monkeypatch.setattr(submission.shutil, "which", lambda _: True)
    for name in ("PARTITION", "QOS", "ACCOUNT"):
        monkeypatch.delenv(f"SBATCH_{name}", raising=False)
    requests.limits.cache_clear()
    yield cluster
    requests.limits.cache_clear()


class Run:
    def __init__(self, cluster, store, count=1):
        self.cluster, self.store = cluster, store
        self.queue = Queue(store, "run", poll_seconds=10, latency_seconds=120, clock=lambda: cluster.now)
        resources = {"runtime": 11, "mem_mb": 900, "slurm_partition": "long"}
        self.tasks = [Task("fit", "true", [], f"{n}.out", f"logs/{n}.log", resources) for n in range(count)]
        self.task = self.tasks[0]
        self.wait(1)

    def wait(self, seconds):
        for _ in range(0, seconds, 5):
            self.queue.advance([task for task in self.tasks if not task.ended])
            self.cluster.now += 5

    def complete(self, task):
        (self.store / task.output).touch()
        self.cluster.set(task.id, "COMPLETED", ends=True)

    def told(self):
        return [event.detail for event in Journal(self.store).read() if event.notable]


@pytest.mark.parametrize("state", ["PREEMPTED", "NODE_FAIL", "BOOT_FAIL"])
def test_a_mishap_costs_no_retry_and_changes_no_request(state, cluster, tmp_path):
    run = Run(cluster, tmp_path)
    for _ in range(5):
        cluster.set(run.task.id, state, ends=True)
        run.wait(15)
    run.complete(run.task)
    run.wait(15)
    assert (run.task.ended, run.task.cause, len(run.told())) == (True, "", 5)
    assert len(cluster.submitted()) == 6
    assert len({call[3:] for call in cluster.submitted()}) == 1


def test_endless_mishaps_become_a_failure(cluster, tmp_path):
    run = Run(cluster, tmp_path)
    for _ in range(21):
        cluster.set(run.task.id, "PREEMPTED", ends=True)
        run.wait(15)
    assert run.task.cause == "SLURM job 21 was preempted"


@pytest.mark.parametrize(
    ("state", "cause"),
    [("TIMEOUT", "ran out of time"), ("OUT_OF_MEMORY", "ran out of memory"), ("CANCELLED", "was cancelled")],
)
def test_a_fault_is_named_at_the_next_poll(state, cause, cluster, tmp_path):
    run = Run(cluster, tmp_path)
    cluster.set("1", state, ends=True)
    run.wait(15)
    assert run.task.cause == f"SLURM job 1 {cause}"


STATES = "SUSPENDED STOPPED SPECIAL_EXIT REQUEUE_HOLD RESV_DEL_HOLD STAGE_OUT DEADLINE REVOKED COMPLETED"


@settings(max_examples=60)
@given(
    state=st.sampled_from([*STATES.split(), "COMPLETING"]) | st.text("ABCXYZ_", min_size=1),
    ends=st.booleans(),
    remembers=st.booleans(),
)
def test_no_state_makes_a_run_wait_in_silence(tmp_path_factory, state, ends, remembers):
    cluster = Cluster(remembers=remembers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commands.subprocess, "run", cluster.run)
        run = Run(cluster, tmp_path_factory.mktemp("store"))
        cluster.set("1", state, ends=ends)
        run.wait(700)
    requests.limits.cache_clear()
    if ends or state == "COMPLETED":
        assert "without its output" in run.task.cause
    else:
        assert run.told() == [
            f"SLURM job 1 {'hung while ending' if run.task.id == '2' else f'is {state} (None)'}"
        ]


def test_an_output_that_shows_late_counts_though_the_job_is_forgotten(cluster, tmp_path):
    cluster.remembers = False
    run = Run(cluster, tmp_path)
    cluster.set("1", "COMPLETED", ends=True)
    run.wait(100)
    assert not run.task.ended
    run.complete(run.task)
    run.wait(15)
    assert (run.task.ended, run.task.cause) == (True, "")


def test_a_job_that_cannot_start_is_taken_out_of_the_queue(cluster, tmp_path):
    run = Run(cluster, tmp_path, 3)
    for job, reason in enumerate(
        ["QOSMaxWallDurationPerJobLimit", "launch failed requeued held", "JobHeldAdmin"], 1
    ):
        cluster.set(str(job), "PENDING", reason)
    run.wait(90)
    impossible, relaunched, held = run.tasks
    assert "can never start: it is PENDING (QOSMaxWall" in impossible.cause
    assert (relaunched.id, held.id, held.ended, cluster.gone) == ("4", "3", False, {"1", "2"})


@pytest.mark.parametrize("refusal", [FULL, "Our own plugin allows two jobs"])
def test_jobs_wait_for_room(refusal, cluster, tmp_path):
    cluster.room, cluster.refusal = 2, refusal
    run = Run(cluster, tmp_path, 7)
    run.wait(600)
    assert len(cluster.submitted()) <= 3 + 600 / 10
    assert "Waiting for room" in run.told()[0]
    for task in run.tasks:
        run.complete(task)
        run.wait(15)
    assert [(task.ended, task.cause) for task in run.tasks] == [(True, "")] * 7
    assert len(cluster.jobs) == 7


def test_a_refusal_that_will_not_pass_ends_the_job(cluster, tmp_path):
    cluster.room, cluster.refusal = 0, "sbatch: error: Invalid account"
    assert Run(cluster, tmp_path).task.cause == "SLURM's sbatch failed: Invalid account"


def test_a_silent_controller_loses_and_doubles_no_job(cluster, tmp_path):
    taken = cluster.sbatch

    def times_out(*options):
        taken(*options)
        cluster.answers = False
        raise ConnectionError("Socket timed out on send/recv operation")

    cluster.sbatch = times_out
    run = Run(cluster, tmp_path)
    run.wait(3000)
    cluster.answers = True
    run.wait(15)
    assert (run.task.id, run.task.ended, len(cluster.jobs)) == ("1", False, 1)
    assert "Unable to contact" in run.told()[-1]


@pytest.mark.parametrize(
    ("resources", "minutes", "megabytes"),
    [
        ({}, 5, 57600),
        ({"slurm_partition": "long"}, 10080, 57600),
        ({"slurm_partition": "long,debug"}, 5, 57600),
        ({"slurm_partition": "long", "qos": "study"}, 25, 1536),
        ({"slurm_extra": "'-p long --qos=study'"}, 25, 1536),
        ({"slurm_partition": "endless"}, 1440, 3000),
        ({"slurm_partition": "ruled", "qos": "study"}, 120, 1536),
        ({"slurm_partition": "ruled", "qos": "first"}, 180, 57600),
    ],
)
def test_a_request_is_cut_to_its_own_limits(resources, minutes, megabytes, cluster):
    assert requests.request(resources | {"runtime": 10**6, "mem_mb": 10**6})[:2] == [
        f"--time={minutes}",
        f"--mem={megabytes}",
    ]
    assert requests.request(resources | {"runtime": 2, "mem_mb": 9})[:2] == ["--time=2", "--mem=9"]


def checked(folder, content, partition=None):
    (folder / "config.yaml").write_text(as_yaml({"executor": "slurm", **content}))
    profile = choose_profile(str(folder), cores=None, account="wheat", partition=partition)
    return submission.check_cluster(folder / "store", profile, "run", ["fit", "summarise"])


@pytest.mark.parametrize(
    "content",
    [
        {"slurm-qos": "study", "default-resources": {"slurm_partition": "long", "mem_mb": "attempt * 9"}},
        {"default-resources": ["slurm_partition='long'", "qos=study"]},
        {"default-resources": {"slurm_partition": "long", "slurm_extra": "'--qos=study'"}},
        {
            "slurm-qos": "study",
            "set-resources": ["fit:slurm_partition=long", "summarise:slurm_partition=long"],
        },
    ],
)
def test_the_cluster_is_checked_with_the_profiles_qos_and_partition(content, cluster, tmp_path):
    assert checked(tmp_path, content).most_minutes == 25
    [trial] = cluster.submitted()
    assert {"--test-only", "--account=wheat", "--partition=long", "--qos=study"} <= set(trial)


def test_a_full_queue_is_no_reason_to_refuse_a_run_but_a_wrong_partition_is(cluster, tmp_path):
    cluster.room = 0
    assert checked(tmp_path, {}, "long").resources == {"slurm_account": "wheat", "slurm_partition": "long"}
    cluster.refusal = "sbatch: error: invalid partition specified: lnog"
    with pytest.raises(InputError, match="invalid partition"):
        checked(tmp_path, {}, "lnog")
