import time
from concurrent.futures import ThreadPoolExecutor

from mrbfa.core.lazy import locked_cached_property


def test_concurrent_readers_share_one_computation():
    class Owner:
        @locked_cached_property
        def value(self):
            time.sleep(0.05)
            return object()

    owner = Owner()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: owner.value, range(4)))) == 1
    assert Owner().value is not owner.value
