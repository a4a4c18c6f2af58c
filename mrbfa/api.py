"""The service API, which the commands, the studio and Python programs all use.

Heavy modules are imported late, so that an error in a spec is reported before NumPy loads.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike, fspath, process_cpu_count
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field

from mrbfa.core.errors import MrbfaError, make_error
from mrbfa.pipeline.confinement import check_confinement
from mrbfa.pipeline.task import FACTORIZE, MATCH, READ_TABLE, WRITE, Task, TaskId, TaskListener
from mrbfa.spec.base import SpecModel
from mrbfa.spec.loading import read_spec, validate_spec
from mrbfa.spec.model import Spec, TableSpec
from mrbfa.spec.source import OriginSpec

if TYPE_CHECKING:
    from mrbfa.inference.draft import Draft
    from mrbfa.pipeline.cache import ResultCache
    from mrbfa.pipeline.execution import TaskRunner
    from mrbfa.pipeline.pipeline import Pipeline
    from mrbfa.pipeline.preview import NameMatch, SourcePreview
    from mrbfa.pipeline.transformer import Factorization
    from mrbfa.results.diff import Difference
    from mrbfa.results.document import (
        FindingRecord,
        JoinRecord,
        RelationRecord,
        ResultsDocument,
        TableRecord,
    )
    from mrbfa.results.model import Analysis
    from mrbfa.sources.loaded_source import LoadedSource

_MAX_DEFAULT_JOBS = 4  # each concurrent task adds to the peak memory

type PathInput = str | PathLike[str]
type SpecInput = PathInput | Spec | Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Result:
    """The result of `run`. Its properties are the sections of results.json.

    Attributes:
        analysis: The same result as arrays. Its structure may change between releases.
        inputs: The files that the run read. `save` never overwrites them.
    """

    analysis: Analysis
    inputs: Sequence[Path] = ()

    def __repr__(self) -> str:
        tables, relations = self.analysis.tables.values(), self.analysis.relations.values()
        counts = [f"{table.name}: {len(table.factors)} factors" for table in tables]
        counts += [f"{item.name}: {len(item.link_result.links)} links" for item in relations]
        return f"<Result {', '.join(counts)}>"

    @cached_property
    def document(self) -> ResultsDocument:
        """The whole content of results.json."""
        from mrbfa.export.serialization import build_document

        return build_document(self.analysis)

    @cached_property
    def findings(self) -> list[FindingRecord]:
        """The findings of all relations, best first."""
        from mrbfa.export.serialization import build_finding_records

        return build_finding_records(self.analysis)

    @property
    def tables(self) -> dict[str, TableRecord]:
        """Each table's factors, by table name."""
        return self.document.tables

    @property
    def relations(self) -> dict[str, RelationRecord]:
        """Each relation's links, by relation name."""
        return self.document.relations

    @property
    def joins(self) -> dict[str, JoinRecord]:
        """Each join's relational factors, by join name."""
        return self.document.joins

    def save(self, directory: PathInput) -> Path:
        """Write results.json and the spec's other `outputs` to `directory`.

        Earlier output is replaced as a whole, and other files are not touched.

        Returns:
            The path of the report, or of results.json if `outputs` has no report.

        Raises:
            MrbfaError: If `directory` is not writable, or a file that mrbfa did not write would
                be overwritten.
        """
        from mrbfa.pipeline.outputs import write_outputs

        write_outputs(self.analysis, Path(directory), self.inputs)
        return self.get_main_path(directory)

    def get_main_path(self, directory: PathInput) -> Path:
        """Return the path that `save(directory)` returns, without writing anything."""
        from mrbfa.pipeline.outputs import get_main_file_name

        return Path(directory, get_main_file_name(self.analysis.spec))


@dataclass(frozen=True)
class CheckResult:
    """The result of `check`. Each source has a `context` with its cells and a `ledger`.

    Attributes:
        spec: The validated spec.
        tables: Each table as read, by name.
        relations: Each relation as read and matched to its tables, by name.
        plan: The tasks that a run would compute, in order.
    """

    spec: Spec
    tables: dict[str, LoadedSource]
    relations: dict[str, LoadedSource]
    plan: tuple[TaskId, ...]


class _RunOptions(SpecModel):
    jobs: Annotated[int, Field(ge=1, le=1024)]
    scheduler: str | None = None


def run(
    spec: SpecInput,
    *,
    data: PathInput | None = None,
    overrides: Sequence[str] = (),
    out: PathInput | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool | ResultCache = False,
    root: PathInput | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> Result:
    """Read a spec's data, then factorize, link and join it.

    Args:
        spec: The path of a YAML file, a `Spec`, or a dict of the spec's keys.
        data: The base of relative paths. The default is the directory of the spec file, or else
            the working directory.
        overrides: Changes to a spec file, each written as for `--set`: "link.alpha=0.6".
        out: A directory for the report and exports. By default nothing is written.
        jobs: The number of concurrent tasks. The default is one per core, up to 4.
        scheduler: The address of a Dask scheduler on which to compute.
        cache: Whether to store and reuse task results, as the command line does. A
            `mrbfa.pipeline.cache.MemoryCache` keeps them in memory instead.
        root: If set, a spec that names a path outside this directory is refused.
        listener: Receives the start, progress and end of each task.
        cancel: An event that another thread sets to stop the call.

    Returns:
        The factors, links and joins.

    Raises:
        MrbfaError: For errors in the arguments, the spec or the data.
        concurrent.futures.CancelledError: If `cancel` is set.
    """
    jobs = min(process_cpu_count() or 1, _MAX_DEFAULT_JOBS) if jobs is None else jobs
    options = _RunOptions.parse({"jobs": jobs, "scheduler": scheduler})
    pipeline = _load_pipeline(spec, data, overrides, root)
    if out is not None:
        from mrbfa.pipeline.outputs import check_outputs, write_outputs

        check_outputs(pipeline.spec, Path(out), pipeline.input_paths)
    runner = _make_runner(listener, cancel, options.jobs, cache)
    result = Result(pipeline.run_analysis(runner, options.scheduler), pipeline.input_paths)
    runner.listener.on_result(result)
    if out is not None:
        task_id = TaskId(WRITE, "the report and exports")
        runner.listener.on_start(task_id)
        write_outputs(result.analysis, Path(out), result.inputs, runner.cache)
        runner.listener.on_finish(task_id, False)
    return result


def check(
    spec: SpecInput,
    *,
    data: PathInput | None = None,
    overrides: Sequence[str] = (),
    cache: bool | ResultCache = False,
    root: PathInput | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> CheckResult:
    """Validate a spec and read its data, without factorizing.

    The parameters `spec`, `data`, `overrides`, `cache`, `root`, `listener` and `cancel`, and the
    exceptions, are those of `run`.

    Returns:
        What was read, and what a run would compute.
    """
    pipeline = _load_pipeline(spec, data, overrides, root)
    results = pipeline.read_sources(_make_runner(listener, cancel, cache=cache))
    return CheckResult(
        pipeline.spec,
        {name: results[TaskId(READ_TABLE, name)].value for name in pipeline.spec.tables},
        {name: results[TaskId(MATCH, name)].value for name in pipeline.spec.relations},
        tuple(task.id for task in pipeline.tasks if not task.reads_input),
    )


def list_inputs(
    spec: SpecInput,
    *,
    data: PathInput | None = None,
    overrides: Sequence[str] = (),
    root: PathInput | None = None,
) -> list[Path]:
    """Return the absolute paths of the spec file and of every file that it names.

    The parameters `spec`, `data`, `overrides` and `root` are those of `run`. No data is read.

    Raises:
        MrbfaError: For errors in the spec.
    """
    return _load_pipeline(spec, data, overrides, root).input_paths


def verify(
    spec: SpecInput,
    directory: PathInput,
    *,
    data: PathInput | None = None,
    overrides: Sequence[str] = (),
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> Difference:
    """Run a spec with no cache, and compare its result with the output in `directory`.

    The parameters `spec`, `data`, `overrides`, `listener` and `cancel`, and the exceptions, are
    those of `run`.

    Returns:
        What `diff` returns. The stored result is reproduced if its `results` is empty.
    """
    pipeline = _load_pipeline(spec, data, overrides)
    stored = _load_document(directory)
    return diff(stored, Result(pipeline.run_analysis(_make_runner(listener, cancel))))


def diff(
    old: PathInput | Result | ResultsDocument, new: PathInput | Result | ResultsDocument
) -> Difference:
    """Compare two runs, matching factors by content.

    Args:
        old: The earlier run: a `Result`, its `document`, an output directory or a results.json.
        new: The later run, in any of the same forms.

    Returns:
        The differences in `results`, `settings`, `inputs` and `versions`.

    Raises:
        MrbfaError: If a path holds no readable results.json.
    """
    from mrbfa.results.diff import compare_documents

    return compare_documents(_load_document(old), _load_document(new))


def load_results(path: PathInput) -> ResultsDocument:
    """Return the content of the results.json at `path`, or in the directory `path`.

    Raises:
        MrbfaError: If there is no readable results.json.
    """
    from mrbfa.results.document import read_document

    return read_document(Path(path))


def list_sheets(path: PathInput) -> tuple[str, ...]:
    """Return the sheets, variables or blocks of the file at `path`. A single table has none.

    Raises:
        MrbfaError: If the file cannot be read.
    """
    from mrbfa.sources.readers.registry import list_sheet_names

    return list_sheet_names(OriginSpec.parse({"file": fspath(path)}), Path())


def preview_source(
    source: Mapping[str, Any],
    *,
    data: PathInput = ".",
    root: PathInput | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> SourcePreview:
    """Read one `source`, given by its spec keys, such as `{"file": "club.xlsx", "sheet": "A"}`.

    The parameters `data`, `root`, `listener` and `cancel`, and the exceptions, are those of `run`.

    Returns:
        The `row_count`, the first `rows`, and the distribution of each of the `columns`.
    """
    from mrbfa.pipeline.preview import build_preview, parse_preview_source

    validated = _confine_section(parse_preview_source(source), data, root)
    function = partial(build_preview, validated, Path(data))
    return _run_single_task(TaskId("preview", "a source"), function, _make_runner(listener, cancel))


def count_matching_names(
    source: Mapping[str, Any],
    table: Mapping[str, Any],
    *,
    data: PathInput = ".",
    root: PathInput | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> list[NameMatch]:
    """Count the names in each column of `source` that `table` has. Both are given by spec keys.

    The parameters `data`, `root`, `listener` and `cancel`, and the exceptions, are those of `run`.

    Returns:
        For each column, its `heading`, `name_count` and `match_count`, and the `side` of `table`
        that matches best. A table with no source matches nothing.
    """
    from mrbfa.pipeline.preview import match_columns, parse_preview_source

    source_spec = _confine_section(parse_preview_source(source), data, root)
    table_spec = _confine_section(TableSpec.parse(table), data, root)
    function = partial(match_columns, source_spec, table_spec, Path(data))
    return _run_single_task(TaskId(MATCH, "a source"), function, _make_runner(listener, cancel))


def draft_spec(
    inputs: Sequence[PathInput],
    directory: PathInput = ".",
    *,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> Draft:
    """Draft a commented spec from data. Nothing is written.

    Args:
        inputs: Data files, directories of them, or database URLs.
        directory: Where the spec will be saved. Its paths are relative to that directory.
        listener: As for `run`.
        cancel: As for `run`.

    Returns:
        The YAML `text`, and `cautions`, a sentence for each input or guess to review.

    Raises:
        MrbfaError: If `inputs` hold no usable table.
        concurrent.futures.CancelledError: If `cancel` is set.
    """
    from mrbfa.inference import draft

    locations = [fspath(item) for item in inputs]
    return _run_single_task(
        TaskId("draft", "a spec"),
        lambda progress: draft.draft_spec(locations, Path(directory)),
        _make_runner(listener, cancel),
    )


def factorize(
    table: Any,
    /,
    *,
    seed: int = 0,
    grades: Sequence[Any] | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> Factorization:
    """Factorize one table in memory.

    Args:
        table: An (objects, attributes) table of 0 and 1: a NumPy array, a list of rows, a SciPy
            sparse array, or a pandas or polars frame. With `method="approximate"`, NaN, null and
            masked cells are unknown.
        seed: The seed of all random choices.
        grades: The values of a graded table, from lowest to highest.
        listener: As for `run`.
        cancel: As for `run`.
        **settings: The keys of a spec's `factorize` section, such as `method` or `max_factors`.
            `model` may also be an earlier result of this function.

    Returns:
        The factors, with the labels of `table`.

    Raises:
        MrbfaError: For an invalid setting or cell.
        concurrent.futures.CancelledError: If `cancel` is set.
    """
    from mrbfa.pipeline.transformer import factorize_in_memory

    values = () if grades is None else tuple(grades)
    try:
        return _run_single_task(
            TaskId(FACTORIZE, "table"),
            partial(factorize_in_memory, table, values, seed, settings),
            _make_runner(listener, cancel),
        )
    except MrbfaError as error:
        raise error.shorten_keys() from None


def apply(
    model: PathInput,
    file: PathInput,
    *,
    table: str | None = None,
    sheet: str | None = None,
    data: PathInput | None = None,
    out: PathInput | None = None,
    outputs: Sequence[str] | None = None,
    listener: TaskListener | None = None,
    cancel: Event | None = None,
) -> Result:
    """Assign the objects of a new file to the factors of an earlier run.

    Args:
        model: The output directory of that run, or its results.json.
        file: The new objects, laid out like the stored table. Columns may be in another order.
        table: The name of the stored table. It may be left out if only one has data.
        sheet: The sheet of `file`, if it is not the stored one.
        data: The base of the paths of the table's `lookup` files.
        out: As for `run`.
        outputs: The formats to write, as in a spec.
        listener: As for `run`.
        cancel: As for `run`.

    Returns:
        A result with one table: the stored factors, with the new objects and their deviations.

    Raises:
        MrbfaError: If `model` is unreadable, or `file` does not fit it.
        concurrent.futures.CancelledError: If `cancel` is set.
    """
    from mrbfa.pipeline.apply_spec import make_apply_spec

    try:
        spec = make_apply_spec(Path(model), Path(file), table, sheet, outputs)
        return run(spec, data=data, out=out, listener=listener, cancel=cancel)
    except MrbfaError as error:
        raise error.shorten_keys(lambda key: key if key == "outputs" else fspath(file)) from None


def _load_pipeline(
    spec: SpecInput, data: PathInput | None, overrides: Sequence[str], root: PathInput | None = None
) -> Pipeline:
    spec_file = None
    if isinstance(spec, str | PathLike):
        validated, spec_file = read_spec(Path(spec), overrides)
    elif overrides:
        message = "`overrides` applies only to a spec file. Change the keys of `spec` instead."
        raise make_error("overrides_need_file", message)
    else:
        validated = validate_spec(spec)
    from mrbfa.pipeline.pipeline import Pipeline

    pipeline = Pipeline(validated, spec_file, None if data is None else Path(data))
    with pipeline.attach_error_locations():
        _confine_section(validated, pipeline.base_directory, root)
    return pipeline


def _confine_section[Section: SpecModel](
    section: Section, data: PathInput, root: PathInput | None
) -> Section:
    if root is not None:
        check_confinement(section, Path(data), Path(root))
    return section


def _load_document(result: PathInput | Result | ResultsDocument) -> ResultsDocument:
    if isinstance(result, str | PathLike):
        return load_results(result)
    return result.document if isinstance(result, Result) else result


def _make_runner(
    listener: TaskListener | None,
    cancel: Event | None,
    jobs: int = 1,
    cache: bool | ResultCache = False,
) -> TaskRunner:
    from mrbfa.pipeline.cache import DiskCache, ResultCache
    from mrbfa.pipeline.execution import TaskRunner

    task_cache = cache if isinstance(cache, ResultCache) else None
    if cache and not task_cache:
        task_cache = DiskCache.from_environment()
    return TaskRunner(
        jobs, task_cache, listener=listener or TaskListener(), cancel=cancel or Event()
    )


def _run_single_task[T](task_id: TaskId, function: Callable[..., T], runner: TaskRunner) -> T:
    return cast(T, runner.run([Task(task_id, function)])[task_id].value)
