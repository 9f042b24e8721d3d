"""On PYTHONPATH in the sandbox, so it holds nothing but `sitecustomize`."""
