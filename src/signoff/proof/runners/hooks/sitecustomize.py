"""Python runs this at start-up. Our code gets no file name, which keeps it out of coverage."""

import sys

if __name__ == "sitecustomize":
    folder = __file__.rpartition("/")[0]
    startup = type(sys)("startup")
    with open(f"{folder}/startup.py", "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        exec(compile(file.read(), "<signoff>", "exec"), vars(startup))
    startup.start(folder)
