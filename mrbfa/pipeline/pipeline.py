"""Pipeline: a validated spec with the directory of its data, ready to be checked or run."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mrbfa.core.paths import resolve_path
from mrbfa.pipeline.assembly import assemble_analysis
from mrbfa.pipeline.execution import TaskResults, TaskRunner
from mrbfa.pipeline.plan import list_model_paths, plan_tasks
from mrbfa.pipeline.task import Task
from mrbfa.results.model import Analysis
from mrbfa.sources.loading import list_origins
from mrbfa.sources.partitioned.listing import is_partitioned, list_files
from mrbfa.spec.loading import SpecFile
from mrbfa.spec.model import Spec


@dataclass(frozen=True)
class Pipeline:
    """The tasks of one spec.

    Attributes:
        spec: The validated spec.
        spec_file: The file that `spec` came from, if any, which gives errors their positions.
        data_directory: The base of relative paths, if it is not the directory of `spec_file`.
    """

    spec: Spec
    spec_file: SpecFile | None = None
    data_directory: Path | None = None

    @property
    def base_directory(self) -> Path:
        """The directory against which relative paths are resolved."""
        return self.data_directory or Path(self.spec_file.name if self.spec_file else "").parent

    @cached_property
    def tasks(self) -> list[Task]:
        """All tasks, each after its dependencies."""
        return plan_tasks(self.spec, self.base_directory)

    @property
    def input_paths(self) -> list[Path]:
        """The absolute paths of every file that the spec may read, and of the spec."""
        sources = [*self.spec.tables.values(), *self.spec.relations.values()]
        paths = [
            resolve_path(location, self.base_directory)
            for source in sources
            for origin in list_origins(source)
            if (location := origin.file or origin.database) and "://" not in location
        ]
        paths += [
            resolve_path(location, self.base_directory)
            for relation in self.spec.relations.values()
            if relation.file and is_partitioned(relation.file, self.base_directory)
            for location in list_files(relation.file, self.base_directory)
        ]
        paths += list_model_paths(self.spec, self.base_directory).values()
        paths += [Path(self.spec_file.name)] if self.spec_file else []
        return [path.absolute() for path in paths]

    def read_sources(self, runner: TaskRunner) -> TaskResults:
        """Run only the tasks that read and match the data, with `runner`."""
        with self.attach_error_locations():
            return runner.run([task for task in self.tasks if task.reads_input])

    def run_analysis(self, runner: TaskRunner, scheduler: str | None = None) -> Analysis:
        """Run all tasks with `runner`, computing on the Dask `scheduler` if there is one."""
        with self.attach_error_locations(), ExitStack() as stack:
            if scheduler:
                from mrbfa.pipeline.cluster import connect_cluster

                runner = replace(runner, executor=stack.enter_context(connect_cluster(scheduler)))
            return assemble_analysis(self.spec, self.base_directory, runner.run(self.tasks))

    def attach_error_locations(self) -> AbstractContextManager[None]:
        """Give the spec errors raised in the block their position in `spec_file`."""
        return self.spec_file.attach_error_locations() if self.spec_file else nullcontext()
