"""Takes a sweep from its plan to its last record: on Ray, or for one run in this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console

from cnicgan.errors import Interrupted, RunError, StorageError
from cnicgan.execution.runner import Runner, least_work
from cnicgan.storage.folder import ResultsFolder, refuse_foreign_table
from cnicgan.storage.formats import Document
from cnicgan.storage.heartbeat import beating
from cnicgan.storage.lock import hold

from .active_sweep import ActiveSweep
from .files.more_seeds import Judge
from .files.plan import Plan
from .on_ray import launch
from .options import Options
from .progress.following import REPORT, Following
from .progress.monitor import Monitor
from .progress.tensorboard import events_file, export_curves
from .progress.trackers import Trackers
from .scheduling.agenda import Agenda
from .scheduling.cancellations import Cancellations
from .scheduling.signals import StopRequest, stop_on_signals
from .scheduling.turns import Turn

HOW_TO_RESUME = "Interrupted. Run the same command again to resume from the last checkpoints."
# How long the trackers get for what they still lack, at the end and after a signal.
FLUSH_SECONDS, HURRIED_FLUSH_SECONDS = 120, 3


class Paused(Exception):
    """The runs have saved and stopped, to let a command with `--first` have the folder."""


class Driver:
    """Trains one sweep, while its command holds the folder's lock."""

    def __init__(self, sweep: ActiveSweep, following: Following) -> None:
        self.sweep, self.following = sweep, following
        self.monitor, self.folder = sweep.monitor, sweep.folder

    @property
    def is_complete(self) -> bool:
        """Whether nothing has failed or been cancelled."""
        lacking = any(self.monitor.ended[state] for state in ("failed", "unmeasured", "cancelled"))
        return not (lacking or self.sweep.has_cancelled_search)

    def run_on_ray(self, options: Options, turn: Turn, cancellations: Cancellations) -> None:
        sweep, folder = self.sweep, self.folder
        sweep.make_studies()
        if sweep.to_do or sweep.measuring:
            self.following.open_page()
            self._dispatch(options, turn, cancellations)
        else:
            folder.end_training()
        if not turn.waiting():
            cancellations.delete_files()
        for run_id, record in sweep.records.items():
            if not (target := events_file(folder, run_id, record["settings"])).exists():
                export_curves(target, record.get("curves", []) * (record["status"] == "done"))
        if winners := sweep.export():
            self.monitor.say(f"The best settings, as a sweep file: {winners}")

    def run_here(self, options: Options, device: str) -> None:
        def report(progress: Document) -> bool:
            self.monitor.show([progress])
            return bool(stop)

        plan, folder, following = self.sweep.plan, self.folder, self.following
        (point,), seconds = plan.so_far(folder).values(), options.checkpoint_seconds
        run = point.job
        runner = Runner(
            folder, device, report, following.ended, seconds, following.point, options.replay
        )
        datasets = self.sweep.datasets
        # The monitor has told of a failure, and `_stoppable` tells of a stop.
        with self._stoppable() as stop, suppress(RunError, Interrupted):
            if self.sweep.to_do:
                job = least_work(run, plan.finished_runs, folder)
                runner.carry_out(job, datasets[run.dataset.fingerprint])
            for measuring in plan.measuring_of(folder, run):
                runner.carry_out(measuring, datasets[run.dataset.fingerprint])

    def _dispatch(self, options: Options, turn: Turn, cancellations: Cancellations) -> None:
        def steer() -> None:
            if cancellations.read_new():
                sweep.cancel(agenda, cancellations)
            sweep.train_winners(agenda)
            sweep.train_more_seeds(agenda)
            self.following.send_ended(agenda.askers.__contains__)
            self.following.renew_page_if_due()
            if not agenda.finished and turn.must_give_way():
                self.monitor.say("Pausing for a command with --first. This one resumes after it.")
                stop.make()

        sweep = self.sweep
        agenda = Agenda(self.folder, self.following.ended, sweep.plan.finished_runs)
        with (
            self._stoppable() as stop,
            launch.output_to(self.folder.path / "logs" / "ray.log"),
            launch.connect(options.address, self.monitor.say) as scratch,
        ):
            from .on_ray.store_actor import RemoteStore

            store = RemoteStore.start(self.folder)  # It comes up while Tune is being imported.
            from .on_ray.dispatch import Work, run_on_ray

            sweep.begin(agenda)
            cancellations.read_new()
            sweep.cancel(agenda, cancellations)  # Also what was cancelled before a pause.
            work = Work(agenda, sweep.datasets, sweep.plan.threads, steer, self.following.point)
            run_on_ray(work, store, options, self.monitor, stop, scratch)
        if stop:
            raise Paused

    @contextmanager
    def _stoppable(self) -> Iterator[StopRequest]:
        with (
            stop_on_signals(lambda: self.monitor.say(HOW_TO_RESUME)) as stop,
            self.monitor.watching(),
        ):
            try:
                yield stop
            finally:
                self.following.flush(HURRIED_FLUSH_SECONDS if stop else FLUSH_SECONDS)
                with suppress(StorageError):  # It must not hide why the runs have stopped.
                    self.folder.end_training()
        if stop:
            self.monitor.announce_interrupted()
            self.following.close_page()
        if stop.is_signalled:
            raise Interrupted(HOW_TO_RESUME)


@contextmanager
def take_charge(
    plan: Plan,
    out: Path,
    command: str,
    console: Console,
    trackers: Trackers | None = None,
    renew_page: Callable[[Path], object] | None = None,
    judge: Judge | None = None,
) -> Iterator[Driver]:
    """Locks the folder, or raises InUseError. Only `cnicgan run` gives `renew_page` and `judge`."""
    reader = ResultsFolder(out)  # A newer folder is refused before any write.
    reader.manifests()
    reader.statuses()
    with hold(out, command, takes_requests=renew_page is not None) as folder:
        refuse_foreign_table(folder.path)
        sweep = ActiveSweep(plan, command, monitor := Monitor(console, folder), judge)
        plan.write_manifests(folder, command)
        left = sweep.to_do.total()
        monitor.say(f"{plan.sweep.name}: {sweep.done} runs done, {left} to do, in {out}")
        driver = Driver(sweep, Following(monitor, trackers or Trackers(), renew_page))
        with beating(folder.path / REPORT, folder.driver):
            yield driver
