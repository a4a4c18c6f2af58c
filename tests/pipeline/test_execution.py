import weakref
from concurrent.futures import CancelledError
from threading import Barrier, Event

import numpy as np
import pytest

import mrbfa
from mrbfa.core.errors import MrbfaError
from mrbfa.pipeline.execution import TaskRunner
from mrbfa.pipeline.task import Task, TaskId
from tests.support import (
    DEMO_SPEC,
    PAPER_DIRECTORY,
    ROOT,
    copy_paper_example,
    read_directory,
    run_mrbfa,
)


def test_independent_tasks_run_concurrently():
    barrier = Barrier(2, timeout=30)
    tasks = [Task(TaskId("wait", name), lambda progress: barrier.wait()) for name in "ab"]
    assert sorted(result.value for result in TaskRunner(jobs=2).run(tasks).values()) == [0, 1]


def test_file_modified_during_reading_is_rejected(tmp_path):
    (path := tmp_path / "a.csv").write_text("a")
    task = Task(TaskId("read", "a"), lambda progress: path.write_text("b"), files=(path,))
    with pytest.raises(MrbfaError, match=path.name) as caught:
        TaskRunner().run([task])
    assert caught.value.codes == ["input_modified"]


def test_value_is_freed_after_its_last_use():
    references = []

    def produce_array(progress):
        references.append(weakref.ref(array := np.arange(3)))
        return array

    producer, consumer, observer = (TaskId("read", name) for name in "abc")
    tasks = [
        Task(producer, produce_array, compact=len),
        Task(consumer, lambda array, progress: array.tolist(), dependencies=(producer,)),
        Task(observer, lambda _, progress: references[0]() is None, dependencies=(consumer,)),
    ]
    assert [result.value for result in TaskRunner().run(tasks).values()] == [3, [0, 1, 2], True]


def test_cancel_stops_running_task():
    cancel, has_stopped = Event(), Event()

    def loop_until_cancelled(progress):
        cancel.set()
        try:
            while not has_stopped.wait(0.01):
                progress(0)
        finally:
            has_stopped.set()

    with pytest.raises(CancelledError):
        TaskRunner(cancel=cancel).run([Task(TaskId("link", "a"), loop_until_cancelled)])
    assert has_stopped.wait(30)


def test_errors_in_several_sources_are_reported_together(tmp_path):
    spec = copy_paper_example(tmp_path)
    spec.with_name("people.csv").unlink()
    spec.with_name("cooks.csv").write_text("restaurant,Greek\nRestaurant 1,maybe\n")
    with pytest.raises(MrbfaError) as caught:
        mrbfa.run(spec)
    assert "restaurants.yaml:7:18: " in str(caught.value)
    assert "cooks.csv:2:" in str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", [PAPER_DIRECTORY / "dating.yaml", DEMO_SPEC, ROOT / "workflows/guided/guided.yaml"]
)
def test_output_is_independent_of_directory_locale_jobs_and_cache(tmp_path, spec):
    copy = tmp_path / "else where [1]"
    copy.mkdir()
    for name, data in read_directory(spec.parent).items():
        (copy / name).write_bytes(data)
    run_mrbfa("run", spec, "--out", "a", "--no-cache", cwd=tmp_path, env={"PYTHONHASHSEED": "1"})
    env = {"PYTHONHASHSEED": "2", "LC_ALL": "C", "TZ": "Asia/Tokyo", "PYTHONUTF8": "0"}
    run_mrbfa("run", spec.name, "--out", "../b", "--jobs", 3, cwd=copy, env=env)
    assert "Reused all" in run_mrbfa("run", spec.name, "--out", "../c", cwd=copy).stdout
    assert "report.html" in read_directory(tmp_path / "a")
    assert (
        read_directory(tmp_path / "a")
        == read_directory(tmp_path / "b")
        == read_directory(tmp_path / "c")
    )
