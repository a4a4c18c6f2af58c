"""The spec: pydantic models, over YAML that keeps its positions."""
