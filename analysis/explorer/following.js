// Brings new results into the open page. From `file://` a page may fetch nothing, but it may run a
// script and show a frame. So it polls two tiny scripts, and has a hidden frame read the new page.

const WATCHED = JSON.parse(document.getElementById("watched").textContent);
const POLL_MILLISECONDS = 2000;
const FRAME_MILLISECONDS = 30000;
const SILENT_SECONDS = 15;
const AS_NEWS = "?news";
// A page from `file://` has no origin that could be named.
const OUR_ORIGIN = location.protocol === "file:" ? "*" : location.origin;

/** Whether the command that was running when the page was written has stopped giving signs of life. */
let isSilent = false;
let lastSignOfLife = 0;
let lastBeat = null;

const isFollowing = () => Boolean(data.live) && !isSilent;
const content = () => document.getElementById("content");
const now = () => Date.now() / 1000;

/** What the script sets, or null if it is not there. */
function poll(name) {
  return new Promise((resolve) => {
    const ending = (isThere) => () => {
      script.remove();
      resolve(isThere ? self[name] : null);
    };
    const src = `${WATCHED[name]}?${Date.now()}`;
    const script = element("script", { src, onload: ending(true), onerror: ending(false) });
    document.head.append(script);
  });
}

/** In the hidden frame. */
function sendContent() {
  parent.postMessage(content().outerHTML, OUR_ORIGIN);
}

async function readNewContent() {
  const frame = element("iframe", { src: `${WATCHED.page}${AS_NEWS}=${Date.now()}`, hidden: true });
  const html = await new Promise((resolve) => {
    onmessage = (event) => event.source === frame.contentWindow && resolve(event.data);
    setTimeout(resolve, FRAME_MILLISECONDS, "");
    document.body.append(frame);
  });
  frame.remove();
  return new DOMParser().parseFromString(html, "text/html").getElementById("content");
}

async function takeNewContent() {
  const fresh = await readNewContent();
  if (!fresh) return;
  // Another release's data may need its own script.
  if (JSON.parse(fresh.querySelector("#data").textContent).version !== data.version) location.reload();
  updateNode(content(), fresh);
  readData();
}

async function listenForLife() {
  if (data.live) {
    const beat = await poll("heartbeat");
    if (beat?.driver === data.live.driver && beat.time !== lastBeat) {
      // A beat that has changed is new, whatever the clock of the sweep's machine says.
      lastSignOfLife = lastBeat === null ? Math.min(beat.time, now()) : now();
      lastBeat = beat.time;
    }
    lastSignOfLife = Math.max(lastSignOfLife, Math.min(data.live.time, now()));
  }
  isSilent = Boolean(data.live) && now() - lastSignOfLife > SILENT_SECONDS;
}

/** A page that has been renamed, or copied away from the report, stays as it is. */
async function follow() {
  const isTheReport = ["", WATCHED.page].includes(location.pathname.split("/").at(-1));
  let hasReport = false;
  do {
    const stamp = isTheReport ? await poll("stamp") : null;
    hasReport ||= stamp !== null;
    const hasNews = stamp !== null && stamp !== content().dataset.stamp;
    if (hasNews) await takeNewContent();
    const wasSilent = isSilent;
    await listenForLife();
    if (hasNews || isSilent !== wasSilent) await show();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  } while (hasReport || isFollowing());
}
