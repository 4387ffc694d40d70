#!/bin/sh
# sbatch docker/studies.sbatch stillgraph.sif
# An array with a study for each line of the image's list, or of $STUDIES. It works in the folder
# that it is submitted from. A job that is pre-empted is requeued, and resumes its study.
#SBATCH --job-name=stillgraph
#SBATCH --array=0-9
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
  "$1" run-studies "$SLURM_ARRAY_TASK_ID"
