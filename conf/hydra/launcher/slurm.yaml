# One SLURM job for each job of a sweep. Change any of these with hydra.launcher.KEY=VALUE.
defaults: [submitit_slurm]
partition: null
cpus_per_task: 4
gpus_per_node: null  # 1 for a GPU
mem_gb: 16
timeout_min: 720
max_num_timeout: 20  # a job that runs out of time is queued again, and goes on from its last epoch
array_parallelism: 32
