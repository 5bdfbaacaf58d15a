#!/usr/bin/env bash
#SBATCH --job-name=liftbench
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=01:00:00
#SBATCH --requeue
#
# sbatch examples/slurm.sh /shared/liftbench_results, from an environment that has liftbench installed.
# A requeued job continues where it stopped.
set -euo pipefail

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# Starts a head on the first node and workers on the rest, waits for all of them, and runs the command on the head.
srun ray symmetric-run \
  --address "$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1):6379" \
  --min-nodes "$SLURM_JOB_NUM_NODES" \
  --num-cpus "$SLURM_CPUS_PER_TASK" \
  --num-gpus 1 \
  -- env RAY_ADDRESS=auto python -m harness.sweep table1 --out "$1"
