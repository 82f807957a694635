"""Checks that the source's dependencies point one way. `tests/run` runs this.

A folder of `host/src` may use only the layers before its own, and no files may use each other in a
circle. A name counts for the file that defines it, however it is re-exported.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "host/src"

# Folders on one line do not use each other.
LAYERS = [
    "base",
    "record",
    "schedule",
    "policy",
    "store",
    "content plugin",
    "log",
    "ledger",
    "work",
    "decide",
    "copies",
    "disposition",
    "governance evidence doctor authoring ttl discover",
    "config",
    "api",
    "serve",
    "cli lab",
]
RANK = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}

# A front end reaches these only through `api`.
FRONT_ENDS = {"serve", "cli"}
BEHIND_THE_API = set(RANK) - {"base", "api"} - FRONT_ENDS

# These pass documents on, but read and build them only through the mapping, the store and the ledger.
WITHOUT_BSON = {
    "work",
    "decide",
    "copies",
    "disposition",
    "governance",
    "evidence",
    "api",
    "serve",
    "cli",
}

NOT_CODE = re.compile(
    r'//.*|r(#+)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|\'(?:\\.|[^\'\\])\''
)
TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{[\s\S]*")
USE = re.compile(r"^(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def leaves(tree):
    """`a::{b, c as d}` gives the path and the name of `b` and of `d`."""
    open_paths, path = [[]], []
    for word in [*re.findall(r"\w+ as \w+|\w+|[{},*]", tree), ","]:
        if word == "{":
            open_paths.append(open_paths[-1] + path)
            path = []
        elif word in ",}":
            if path:
                last, _, name = path.pop().partition(" as ")
                whole = open_paths[-1] + path + ([] if last == "self" else [last])
                yield whole, name or whole[-1]
            path = []
            if word == "}":
                open_paths.pop()
        else:
            path.append(word)


class Module:
    def __init__(self, file):
        self.file = str(file.relative_to(SOURCE))
        steps = file.relative_to(SOURCE).with_suffix("").parts
        self.path = steps[:-1] if steps[-1] in ("mod", "lib") else steps
        code = TESTS.sub("", NOT_CODE.sub("", file.read_text()))
        uses = USE.findall(code)
        self.imports = {name: path for _, tree in uses for path, name in leaves(tree)}
        code = USE.sub("", code)
        words = set(re.findall(r"\b[A-Z]\w*|\w+(?=\(|::)", code))
        self.named = [path.split("::") for path in PATH.findall(code)]
        for is_public, tree in uses:
            # To pass a name on is not to use it.
            self.named += [
                p for p, name in leaves(tree) if not is_public or name in words
            ]


FILES = [
    f for f in SOURCE.rglob("*.rs") if not re.search(r"tests|conformance|main", f.stem)
]
MODULES = {module.path: module for module in map(Module, FILES)}


def home(module, path):
    """The module that defines what `path` means in `module`, and whether it is that module itself."""
    for position, step in enumerate(path):
        if step == "crate":
            module = MODULES[()]
        elif step == "super":
            module = MODULES[module.path[:-1]]
        elif (*module.path, step) in MODULES:
            module = MODULES[(*module.path, step)]
        elif step in module.imports and module.imports[step][0] != step:
            found, is_module = home(module, module.imports[step])
            if not is_module:
                return found, False
            module = found
        elif step != "self":
            return (module if position else None), False
    return module, True


def faults():
    graph = {}
    for module in MODULES.values():
        homes = [home(module, path) for path in module.named]
        used = {it for it, is_module in homes if it and not is_module} - {module}
        graph[module.file] = sorted(it.file for it in used)
        if not module.path:
            continue
        own = module.path[0]
        for other in sorted({it.path[0] for it in used if it.path} - {own}):
            if RANK[other] >= RANK[own]:
                yield f"{module.file} uses `{other}`, which is not an earlier layer"
        if own in WITHOUT_BSON and any(path[0] == "bson" for path in module.named):
            yield f"{module.file} uses BSON"
        # A type that `api` passes on is part of it, so this goes by how the path is spelt.
        spelt = {path[1] for path in module.named if path[0] == "crate"}
        for other in sorted(spelt & BEHIND_THE_API) if own in FRONT_ENDS else []:
            yield f"{module.file} uses `{other}`, and not `api`"
    while True:
        try:
            return TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            yield "a circle: " + " uses ".join(circle)
            graph[circle[0]].remove(circle[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
