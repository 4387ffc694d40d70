#!/bin/sh
# sbatch --array=0-7 docker/studies.sbatch stillgraph.sif    (eight workers)
# Every task runs the image's whole list, or that of $STUDIES, and they divide each study's trials.
# They work in the folder that this is submitted from, where the first ends with the report.
# A task that is pre-empted is requeued, and joins the work again.
#SBATCH --job-name=stillgraph
#SBATCH --array=0-3
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
: "${1:?give the image, as in: sbatch docker/studies.sbatch stillgraph.sif}"
: "${MLFLOW_TRACKING_URI:?set it to your MLflow server; SQLite is not safe across nodes}"

export STILLGRAPH_STORAGE="${STILLGRAPH_STORAGE:-journal:///optuna.journal}"
export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"
# APPTAINER_FLAGS is for --nv, or for --bind to reach a mirror.
exec apptainer exec --bind "$PWD:/workspace" --pwd /workspace ${APPTAINER_FLAGS:-} \
  "$1" run-studies --worker=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))
