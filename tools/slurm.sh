#!/bin/bash
# Trains on a SLURM cluster, and goes on by itself after pre-emption or the time limit:
#
#   ./run mevis fetch --config-file mevis/swin_tiny     # Once, where there is a network.
#   sbatch tools/slurm.sh --config-file mevis/swin_tiny OUTPUT_DIR /shared/run
#
# Submit it from the checkout. Give other sizes, a partition or an account as options of sbatch.
#SBATCH --job-name=mevis
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=6
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300

# SLURM requeues a pre-empted job itself, and SIGTERM makes the run save. The time limit is ours.
is_due=
trap 'is_due=1; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
trap : TERM

srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit \
  ./run tools/train_net.py --resume "$@" &
step=$!
# A signal ends `wait` early, while the run is still saving.
while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done

if [ -n "$is_due" ] && [ "$status" != 0 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
