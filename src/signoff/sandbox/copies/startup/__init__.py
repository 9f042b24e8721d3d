"""This folder is put on PYTHONPATH in the sandbox, so it must hold nothing but `sitecustomize`."""
