#!/bin/bash
# One sweep, shared among the job's tasks. The flags give the whole load:
#
#   sbatch --nodes 4 sweep.sbatch --base-url http://SERVER:8000 --label A --concurrency 256,1024
#
#SBATCH --job-name=screen
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=30
set -euo pipefail

screen=${SCREEN_BIN:-llm-screen}
results=screen-$SLURM_JOB_ID # in the submit folder, which the nodes must share
mkdir -p "$results"

# The start is counted from now, since the job may have queued for hours after its submission.
# The delay gives every task time to start, size its prompts and warm the server.
start=$(($(date +%s) + ${SCREEN_LEAD_SECONDS:-60}))

# 30s is only a default: a --duration in the arguments overrides it.
code=0
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
  --output="$results/shard-%t.jsonl" --error="$results/shard-%t.log" \
  "$screen" --duration 30s "$@" --shard "$SLURM_NTASKS" --start-at "$start" --format jsonl || code=$?
if [[ $code -ne 0 ]]; then
  tail -n 3 "$results"/shard-*.log >&2
  exit "$code"
fi

"$screen" report "$results"
