from functools import partial

from engine import next_token


def _run(name):
    print(name, next_token(1))


bench = partial(_run, "bench")
build = partial(_run, "build")
eval = partial(_run, "eval")
prune = partial(_run, "prune")
refit = partial(_run, "refit")
serve = partial(_run, "serve")
