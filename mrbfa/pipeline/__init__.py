"""The task DAG of a spec, its cache and its executors."""
