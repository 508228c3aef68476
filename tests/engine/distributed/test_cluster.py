import os
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch
import torch.distributed as dist
from detectron2.utils import comm

from mevis_ext.cli import main
from mevis_ext.config import load_config
from mevis_ext.engine import optimizer, processes
from mevis_ext.engine.cluster import Membership, membership, process_group
from mevis_ext.engine.launch import launch_run
from tests.support.runs import CHECKOUT, read_results, tiny_arguments, wait_for

SLURM = {"SLURM_JOB_ID": "100", "SLURM_STEP_ID": "2", "SLURM_PROCID": "5", "SLURM_LOCALID": "1"}


def test_two_processes_under_torchrun_train_as_one_and_score_as_one_does(tiny_scenes, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    launcher += ["--local-addr=127.0.0.1", "-m", "mevis_ext", "train"]
    subprocess.run([*launcher, *tiny_arguments(tiny_scenes, tmp_path / "two")], check=True)
    assert "cpu x 2" in (tmp_path / "two/log.txt").read_text()
    changes = {"MODEL.WEIGHTS": tmp_path / "two/model_final.pth"}
    main(["train", *tiny_arguments(tiny_scenes, tmp_path, "--eval-only", changes=changes)])
    two, one = (read_results(each)["sentences"] for each in (tmp_path / "two", tmp_path))
    assert [x["J&F"] for x in two] == pytest.approx([x["J&F"] for x in one], abs=1e-3)


@pytest.mark.parametrize(
    ("nodes", "first"),
    [("gpu[07-09,12],big1", "gpu07"), ("a1,b[2-3]", "a1"), ("r[1-2]n[03,05]", "r1n03")],
)
def test_the_tasks_of_srun_meet_on_its_first_node(nodes, first):
    variables = SLURM | {"SLURM_STEP_NUM_TASKS": "8", "SLURM_STEP_NODELIST": nodes}
    assert membership(variables) == Membership("srun", 5, 8, 1, f"tcp://{first}:15702")


def test_a_batch_script_and_a_single_task_are_no_group():
    assert membership(SLURM | {"SLURM_NTASKS": "8"}) is None
    assert membership(SLURM | {"SLURM_STEP_NUM_TASKS": "1"}) is None


def test_a_launcher_and_num_gpus_together_are_refused(tiny_scenes, tmp_path, monkeypatch, capsys):
    variables = {"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match="1"):
        main(["train", *tiny_arguments(tiny_scenes, tmp_path, "--num-gpus", "2")])
    assert "Leave out --num-gpus" in capsys.readouterr().err


def test_the_slurm_script_lets_the_run_save_and_requeues_it_at_the_time_limit(tmp_path):
    commands = {
        "srun": 'trap "sleep 0.2; touch saved; exit 143" TERM; echo "$@" >args; echo $$ >pid\n'
        "while :; do sleep 0.05; done",
        "scancel": 'kill "$(cat pid)"',
        "scontrol": 'test -e saved && echo "$@" >told',
    }
    for name, text in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    command = ["bash", CHECKOUT / "tools/slurm.sh", "--config-file", "a b"]
    with subprocess.Popen(command, cwd=tmp_path, env=variables) as script:
        wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), script)
        script.send_signal(signal.SIGUSR1)
    assert script.returncode == 143 and (tmp_path / "told").read_text() == "requeue 7\n"
    assert "--resume --config-file a b" in (tmp_path / "args").read_text()


def test_processes_gather_over_a_group_that_waits_for_days(tmp_path, monkeypatch):
    monkeypatch.setattr(comm, "_get_global_gloo_group", comm._get_global_gloo_group)
    monkeypatch.setattr(comm, "_LOCAL_PROCESS_GROUP", None)
    monkeypatch.setattr(dist, "get_backend", lambda *_: "nccl")  # Detectron2 would make its own.
    with process_group(Membership("torchrun", 0, 1, 0, f"file://{tmp_path}/meeting"), "cpu"):
        backend = comm._get_global_gloo_group()._get_backend(torch.device("cpu"))
        assert backend.options._timeout.days >= 1


@pytest.mark.parametrize(("eval_only", "backend"), [(False, "nccl"), (True, "gloo")])
def test_only_an_evaluations_processes_may_share_a_gpu(monkeypatch, eval_only, backend):
    monkeypatch.setattr(processes, "membership", lambda: Membership("torchrun", 1, 2, 1))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", set_device := Mock())
    monkeypatch.setattr(dist, "init_process_group", init := Mock(side_effect=TimeoutError))
    with pytest.raises(TimeoutError):
        launch_run(load_config("jhmdb"), processes.Cluster(), eval_only=eval_only)
    assert set_device.call_args.args == (0,) and init.call_args.args[0] == backend


def test_detectron2s_launch_is_told_to_wait_for_days(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(processes, "launch", launch := Mock())
    processes.run_in_processes(print, processes.Cluster(2), "cuda")
    assert launch.call_args.kwargs["timeout"].days >= 1


@pytest.mark.parametrize("is_native", [False, True])
def test_a_gpu_that_emulates_bfloat16_gets_a_warning(monkeypatch, is_native):
    monkeypatch.setattr(optimizer, "has_bfloat16", lambda _: is_native)
    monkeypatch.setattr(optimizer.logger, "warning", warning := Mock())
    optimizer.mixed_precision(load_config("mevis/r50"), torch.device("cuda"))
    assert warning.called != is_native
