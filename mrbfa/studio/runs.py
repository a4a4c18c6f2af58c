"""Running one spec in the background, and what the page shows of its result."""

import logging
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from mrbfa import api
from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.core.paths import REPORT_FILE_NAME
from mrbfa.narrative.differences import describe_difference
from mrbfa.narrative.findings import make_finding_sentence
from mrbfa.pipeline.cache import MemoryCache
from mrbfa.pipeline.task import TaskId, TaskListener
from mrbfa.studio.spec_session import SpecSession, describe_problems

if TYPE_CHECKING:
    from mrbfa.results.document import ResultsDocument

logger = logging.getLogger(__name__)

_MAX_FINDINGS = 5
_MAX_FACTORS = 1000
_MAX_CHANGES = 50


@dataclass
class _Run(TaskListener):
    number: int
    revision: str
    status: str = "running"
    cancel: Event = field(default_factory=Event)
    fractions: dict[TaskId, float] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    findings: list[str] | None = None

    def on_start(self, task_id: TaskId) -> None:
        self.fractions[task_id] = 0

    def on_progress(self, task_id: TaskId, fraction: float) -> None:
        self.fractions[task_id] = float(fraction)

    def on_finish(self, task_id: TaskId, is_reused: bool) -> None:
        self.fractions.pop(task_id, None)

    def on_result(self, result: api.Result) -> None:
        findings = result.analysis.findings[:_MAX_FINDINGS]
        self.findings = [str(make_finding_sentence(result.analysis, item)) for item in findings]


class RunController:
    """Runs the spec of `session`, one run at a time, reusing the results in `cache`."""

    def __init__(self, session: SpecSession, cache: MemoryCache) -> None:
        self._session, self._cache = session, cache
        self._run = _Run(0, "", "idle")
        self._run_lock = Lock()
        self._result: api.Result | None = None
        self._baseline: api.Result | ResultsDocument | None = None
        self._is_result_seen = False
        self._findings: list[str] | None = None

    @property
    def output_directory(self) -> Path:
        """The directory to which `mrbfa run` would write, checked to be inside the workspace."""
        return self._session.workspace.resolve_path(f"reports/{Path(self._session.name).stem}")

    def start_run(self) -> None:
        """Cancel any current run, and start one for the saved spec."""
        self.cancel_run()
        self._run = _Run(self._run.number + 1, self._session.read_revision())
        Thread(target=self._execute_run, args=(self._run,), daemon=True).start()

    def cancel_run(self) -> None:
        """Stop the current run. Earlier output stays as it is."""
        self._run.cancel.set()

    def describe_run(self) -> dict[str, Any]:
        """Return the status, progress and errors of the latest run, and the latest findings."""
        run, report_stamp = self._run, None
        status, findings = run.status, run.findings  # `status` is set last, so it is read first
        with suppress(MrbfaError, OSError):
            report_stamp = str((self.output_directory / REPORT_FILE_NAME).stat().st_mtime_ns)
        return {
            "number": run.number,
            "revision": run.revision,
            "status": status,
            "tasks": [[str(task), fraction] for task, fraction in run.fractions.copy().items()],
            "problems": describe_problems(run.problems, self._session.workspace),
            "findings": self._findings if findings is None else findings,
            "hasNewFindings": findings is not None,
            "reportStamp": report_stamp,
        }

    def describe_results(self) -> dict[str, Any]:
        """Return the factors of the output, and how it differs from the last one seen."""
        baseline, result = self._baseline, self._result
        self._is_result_seen = True
        document = api.load_results(self.output_directory)
        changes = None
        if baseline is not None and result is not None:
            sections = describe_difference(api.diff(baseline, document))
            changes = [[name, lines[:_MAX_CHANGES], len(lines)] for name, lines in sections.items()]
        factors = {
            name: [
                {"name": factor.name, "intent": factor.intent, "size": len(factor.extent)}
                for factor in table.factors[:_MAX_FACTORS]
            ]
            for name, table in document.tables.items()
        }
        exports = sorted(path.name for path in self.output_directory.glob("[!.]*"))
        return {"factors": factors, "changes": changes, "files": exports}

    def _execute_run(self, run: _Run) -> None:
        with self._run_lock:
            status = "failed"
            try:
                self._compute_result(run)
                status = "finished"
            except CancelledError:
                status = "cancelled"
            except MrbfaError as error:
                run.problems = error.problems
            except MemoryError:
                message = "The computer ran out of memory. Set `max_factors`, or use less data."
                run.problems = (Problem("out_of_memory", message),)
            except Exception:
                logger.exception("The run failed")
                message = "The run hit a bug in mrbfa. Please report the text in the terminal."
                run.problems = (Problem("internal_error", message),)
            run.status = status

    def _compute_result(self, run: _Run) -> None:
        if (previous := self._result) is None:
            with suppress(MrbfaError):
                self._baseline = api.load_results(self.output_directory)
        result = api.run(
            self._session.path,
            out=self.output_directory,
            root=self._session.workspace.root,
            cache=self._cache,
            listener=run,
            cancel=run.cancel,
        )
        self._findings = run.findings
        # Neither a repeated run nor one that nobody looked at may hide a change.
        if previous is not None and _get_causes(previous) != _get_causes(result):
            if self._is_result_seen or self._baseline is None:
                self._baseline = previous
            self._is_result_seen = False
        self._result = result


def _get_causes(result: api.Result) -> tuple[object, ...]:
    return result.analysis.spec, result.analysis.inputs
