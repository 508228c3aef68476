from tests.support.benchmark_fixtures import empty_root, evaluate, refusal, root  # noqa: F401
