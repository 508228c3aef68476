from tests.support.benchmark_fixtures import evaluate, refusal, root  # noqa: F401
