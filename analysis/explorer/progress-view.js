// The top of the overview: how many runs are in each state, what has failed, and what is running.

const STATES = ["done", "running", "waiting", "interrupted", "cancelled", "pruned", "failed"];
const MOST_FAILURES = 5;
const MOST_RUNNING = 20;

const timeOf = (seconds) => new Date(1000 * seconds).toLocaleString();

function tally() {
  const counts = STATES.map((name) => [name, inState(name).length]).filter(([, count]) => count);
  const links = counts.map(([name, count], index) =>
    [index ? ", " : ": ", linkToRuns(`status=${name}`, `${count.toLocaleString("en")} ${name}`)]);
  return element("p", { id: "tally" }, counted(everyRun.length, "run"), links, ".");
}

function failures() {
  const byReason = [...Map.groupBy(inState("failed"), (run) => valueOf("error", run))];
  const untold = byReason.length - MOST_FAILURES;
  const told = byReason.slice(0, MOST_FAILURES).map(([reason, [first, ...others]]) =>
    element("p", { class: "notice failure" },
      linkToRun(valueOf("run_id", first)),
      ` (${titleOf(first)})`,
      others.length > 0 && [" and ", linkToRuns("status=failed", `${others.length} more`)],
      ` failed: ${reason}`));
  const rest = linkToRuns("status=failed", counted(untold, "more reason"));
  return [told, untold > 0 && element("p", { class: "notice failure" }, "The failed runs have ", rest, ".")];
}

/** Work that runs share, such as an oracle, has only a bar. */
async function runningJob({ id, title, step, steps, warning }) {
  const run = runsById.get(id);
  const curvesAndSamples = async () => {
    const details = await detailsOf(run);
    const charts = curveCharts([[id, details.curves]], (name) => name.endsWith("accuracy"));
    return element("div", { class: "side-by-side" }, charts, details.samples && samplesOf(run, details));
  };
  return element("div", { id: `running-${id}` },
    element("h2", {}, title),
    element("p", {},
      run !== undefined && [linkToRun(id), " "],
      element("progress", { value: step, max: steps || 1 }),
      ` step ${step} of ${steps}`),
    warning && notice(warning),
    run !== undefined && await attempt("Its curves", curvesAndSamples));
}

async function progressView() {
  const goesOn = ({ id }) => !runsById.has(id) || valueOf("status", runsById.get(id)) === "running";
  const running = isFollowing() ? data.live.running.filter(goesOn).slice(0, MOST_RUNNING) : [];
  return [
    tally(),
    isFollowing() && quiet(
      `A sweep is running, and this page follows it. Its last news is from ${timeOf(data.live.time)}. `,
      "Figures are drawn when the sweep ends, or by ", element("code", {}, "cnicgan report"), "."),
    failures(),
    await Promise.all(running.map(runningJob)),
  ];
}

function silenceNotice() {
  return isSilent && notice(
    `The sweep has given no sign of life since ${timeOf(lastSignOfLife)}. `,
    "It was killed, or this page is a copy. The runs are shown as they last were.");
}
