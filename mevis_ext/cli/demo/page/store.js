// What the server holds for this tab, kept up to date. The other modules only show it.

import { call, post, Unreachable } from "./connection.js";
import { clamp } from "./dom.js";

const POLL_MS = 300, LONGEST_RETRY_MS = 5000, QUIET_FAILURES = 2;
const LOST = "The demo does not answer. Trying again. If it has stopped, start it anew.";

export const store = {
  state: null,
  frame: Number(sessionStorage.frame ?? 0), // The one that is wanted.
  notice: "", // What went wrong on this side.
  tasks: [], // Names of the long requests that are under way.
};
const listeners = [];
let changes = Promise.resolve(), timer, failures = 0, isRefreshing = false;

export const subscribe = (listener) => listeners.push(listener);
const publish = () => listeners.forEach((listener) => listener(store.state));

export function tell(notice) {
  store.notice = notice;
  publish();
}

export function goTo(frame) {
  store.frame = sessionStorage.frame = clamp(frame, 0, (store.state?.video.frames ?? 1) - 1);
  refresh();
}

function accept(next) {
  const before = store.state;
  if (before && !next) store.notice = "This has expired. Drop the video or the saved work in again.";
  if (next?.serial < before?.serial) return;
  if (before && next?.video.id !== before.video.id) store.frame = sessionStorage.frame = 0;
  if (next) store.frame = Math.min(store.frame, next.video.frames - 1);
  store.state = next;
  publish();
}

function schedule() {
  const { state, frame, tasks } = store;
  clearTimeout(timer);
  if (failures) timer = setTimeout(refresh, Math.min(POLL_MS * 2 ** failures, LONGEST_RETRY_MS));
  else if (state && state.view.frame !== frame) refresh();
  else if (state?.progress || (state && tasks.length)) timer = setTimeout(refresh, POLL_MS);
}

export async function refresh() {
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    const before = store.state, next = await call("", { frame: store.frame });
    if (failures) store.notice = "";
    failures = 0;
    if (next || store.state === before) accept(next); // Else an upload has overtaken it.
  } catch (error) {
    failures += 1;
    if (!(error instanceof Unreachable)) tell(error.message);
    else if (failures > QUIET_FAILURES) tell(LOST);
  }
  isRefreshing = false;
  schedule();
}

// Sends at once. A change is never repeated, as it may have arrived though its answer did not.
export async function request(send) {
  try {
    const next = await send();
    store.notice = "";
    const isBehind = next.video.id === store.state?.video.id && next.view.frame !== store.frame;
    accept(isBehind ? { ...next, view: store.state.view } : next);
    if (isBehind) refresh();
    else schedule();
    return true;
  } catch (error) {
    tell(error.message);
    if (error instanceof Unreachable) refresh();
    return false;
  }
}

// One after another, so that each sees the one before it.
export const change = (send) => (changes = changes.then(() => request(send)));
export const sent = () => changes;
export const commandRequest = (action, more) => post("/command", { action, ...more }, { frame: store.frame });
export const command = (action, more) => change(() => commandRequest(action, more));

export async function task(name, work) {
  store.tasks.push(name);
  publish();
  schedule();
  try {
    return await work();
  } finally {
    store.tasks.splice(store.tasks.indexOf(name), 1);
    publish();
  }
}
