out: s3://lab/distperm
history: true
keep_runs: 12
cluster:
  kind: kubernetes
  image: distperm:0.2.0  # The same image as the job's.
  workers: 2
  cores: 1
  memory: 2GB
  secret: distperm-s3
analyses:
  gains: {command: explain, expression: "s3://lab/expression.tsv", by: "s3://lab/copy_number.tsv"}
