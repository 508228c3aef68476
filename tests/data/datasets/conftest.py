from tests.support.benchmarks.fixtures import empty_root, evaluate, refusal, root  # noqa: F401
