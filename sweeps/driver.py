"""Sweeps from their plans to their last records: on Ray, or for one run in this process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from threading import Thread

from rich.console import Console

from cnicgan.errors import InputError, Interrupted, RunError
from cnicgan.execution.checkpointing import Update
from cnicgan.execution.runner import Runner, least_work
from cnicgan.planning.jobs import Job
from cnicgan.storage import requests
from cnicgan.storage.folder import ResultsFolder, refuse_foreign_table
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import own

from .files.plan import Plan, make_plan
from .files.sweep import load_sweep
from .on_ray import launch
from .options import Options
from .progress.following import Following
from .progress.monitor import Monitor
from .progress.tensorboard import events_file, export_curves
from .progress.trackers import Trackers
from .scheduling.agenda import Agenda
from .scheduling.signals import StopRequest, stop_on_signals
from .undertaking import Undertaking

HOW_TO_RESUME = "Interrupted. Run the same command again to resume from the last checkpoints."
# How long the trackers get for what they still lack, at the end and after a signal.
FLUSH_SECONDS, HURRIED_FLUSH_SECONDS = 120, 3


class Driver:
    """Holds the folder's lock."""

    def __init__(self, own: Undertaking, following: Following) -> None:
        self.own, self.following = own, following
        self.monitor, self.folder = own.monitor, own.folder
        self.datasets, self.leaving = own.datasets, Thread()
        self.joined: dict[Path, Undertaking] = {}
        """The sweeps that other commands have handed over, by their requests."""

    @property
    def failures(self) -> int:
        return self.monitor.ended["failed"] + self.monitor.ended["unmeasured"]

    def run_on_ray(self, options: Options) -> None:
        own, folder = self.own, self.folder
        if own.to_do or own.measuring:
            with (
                self._stoppable() as stop,
                launch.output_to(folder.path / "logs" / "ray.log"),
                ExitStack() as connection,
            ):
                scratch = connection.enter_context(launch.connect(options.address))
                from .on_ray.store_actor import RemoteStore

                store = RemoteStore.start(folder)  # It comes up while Tune is being imported.
                from .on_ray.dispatch import run_on_ray

                own.make_studies()
                own.begin(agenda := Agenda(folder, self.following.ended, own.plan.twins))
                run_on_ray(
                    agenda, store, self, options, own.plan.threads, self.monitor, stop, scratch
                )
                if not stop:  # Ray takes seconds to end, and the report need not wait for that.
                    self.leaving = Thread(target=connection.pop_all().close)
                    self.leaving.start()
        else:
            own.make_studies()
        for run_id, record in own.records.items():
            if not (target := events_file(folder, run_id, record["settings"])).exists():
                export_curves(target, record.get("curves", []) * (record["status"] == "done"))
        if winners := own.export():
            self.monitor.say(f"The best settings, as a sweep file: {winners}")

    def run_here(self, options: Options, device: str) -> None:
        def report(progress: Document) -> bool:
            self.monitor.show([progress])
            return bool(stop)

        plan, folder, following = self.own.plan, self.folder, self.following
        (run,), seconds = plan.jobs_so_far(folder), options.checkpoint_seconds
        runner = Runner(folder, device, report, following.ended, seconds, following.point)
        # The monitor has told of a failure, and `_stoppable` tells of a stop.
        with self._stoppable() as stop, suppress(RunError, Interrupted):
            if self.own.to_do:
                runner.carry_out(
                    least_work(run, plan.twins, folder), self.datasets[run.dataset.fingerprint]
                )
            for measuring in plan.measuring_of(folder, run):
                runner.carry_out(measuring, self.datasets[run.dataset.fingerprint])

    def follow(self, job: Job, update: Update) -> None:
        self.following.point(job, update)

    def steer(self, agenda: Agenda) -> None:
        for file, request in requests.unanswered(self.folder):
            if "cancel" in request:
                every = (self.own, *self.joined.values())
                sources = [
                    study for one in every for study in one.stop_searching(request["searches"])
                ]
                agenda.cancel(request["cancel"], sources)
                requests.answer(self.folder, file, "ended")
            else:
                self._join(file, request, agenda)
        self.own.advance(agenda)
        for file, joined in list(self.joined.items()):
            joined.advance(agenda)
            if joined.is_over(agenda):
                winners = self.joined.pop(file).export()
                requests.answer(
                    self.folder, file, "ended", winners=winners and str(winners), **joined.tally()
                )
        self.following.send_ended(agenda.askers.__contains__)
        self.following.turn()

    def _join(self, file: Path, request: Document, agenda: Agenda) -> None:
        try:
            with chdir(request["cwd"]):
                sweep = load_sweep(request["sweep"], request["overrides"])
                plan = make_plan(sweep, Path(request["data_dir"]))
            if plan.threads > self.own.plan.threads:
                raise InputError("its runs take more threads than those of the running sweep.")
            joined = Undertaking(plan, request["command"], self.monitor, agenda.twins)
        except (InputError, OSError) as error:
            requests.answer(self.folder, file, "refused", error=str(error))
            return
        joined.make_studies()
        joined.begin(agenda, request["first"])
        self.datasets |= joined.datasets
        self.joined[file] = joined
        self.monitor.say(f"Handed over: {joined.opening}")
        requests.answer(self.folder, file, "taken", name=plan.sweep.name, opening=joined.opening)

    @contextmanager
    def _stoppable(self) -> Iterator[StopRequest]:
        with (
            stop_on_signals(lambda: self.monitor.say(HOW_TO_RESUME)) as stop,
            self.monitor.watching(),
        ):
            try:
                yield stop
            finally:
                self.following.close(HURRIED_FLUSH_SECONDS if stop else FLUSH_SECONDS)
        if stop:
            raise Interrupted(HOW_TO_RESUME)


@contextmanager
def take_charge(
    plan: Plan,
    out: Path,
    command: str,
    console: Console,
    trackers: Sequence[str] = (),
    renew_page: Callable[[Path], object] | None = None,
) -> Iterator[Driver]:
    """One that renews the page is a `cnicgan run`, which also takes other commands' requests."""
    reader = ResultsFolder(out)  # A newer folder is refused before any write.
    reader.manifests()
    reader.statuses()
    with own(out, command, takes_requests=renew_page is not None) as folder:
        refuse_foreign_table(folder.path)
        undertaking = Undertaking(plan, command, monitor := Monitor(console, folder))
        monitor.say(f"{undertaking.opening}, in {out}")
        sending = Trackers(trackers, lambda text: folder.warnings.append(text))
        driver = Driver(undertaking, Following(monitor, sending, renew_page))
        try:
            yield driver
        finally:
            if driver.leaving.is_alive():
                driver.leaving.join()
