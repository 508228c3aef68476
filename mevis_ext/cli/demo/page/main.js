// Starts the page, and gives it its keys.

import { byId } from "./dom.js";
import { command, refresh, store, subscribe } from "./store.js";
import { jumpTo, step, toNextDoubt } from "./timeline.js";
import "./files.js";
import "./panel.js";
import "./status.js";
import "./tools.js";

const FAR_FRAMES = 10;
const press = (id) => () => byId(id).click();
const tool = (index) => () => byId("tools").children[index].click();
const KEYS = {
  arrowleft: ({ shiftKey }) => step(shiftKey ? -FAR_FRAMES : -1),
  arrowright: ({ shiftKey }) => step(shiftKey ? FAR_FRAMES : 1),
  home: () => jumpTo(0),
  end: () => jumpTo(Infinity),
  " ": press("play"),
  n: toNextDoubt,
  t: press("tags"),
  1: tool(0),
  2: tool(1),
  3: tool(2),
  "+": press("zoom-in"),
  "=": press("zoom-in"),
  "-": press("zoom-out"),
  0: press("zoom-fit"),
  delete: () => command("delete"), // A click before it may yet select another object.
};
const WITH_CONTROL = {
  z: ({ shiftKey }) => command(shiftKey ? "redo" : "undo"),
  y: () => command("redo"),
};

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, altKey, target } = event, hasControl = ctrlKey || metaKey;
  const isTyping = target.matches("input:not([type=range], [type=checkbox])");
  const isOwn = !hasControl && (target.matches("select") || (key === " " && target.matches("button, [type=checkbox]")));
  const action = (hasControl ? WITH_CONTROL : KEYS)[key?.toLowerCase()];
  if (!action || !store.state || altKey || isTyping || isOwn) return;
  event.preventDefault();
  action(event);
});
// After a click with the mouse, the space bar plays, and does not press that button again.
addEventListener("click", ({ detail, target }) => detail && target.closest("button, [type=checkbox]")?.blur());

subscribe((state) => {
  document.body.classList.toggle("has-video", state !== null);
  byId("name").textContent = state?.video.name ?? "Segment a video";
  byId("undo").disabled = !state?.canUndo;
  byId("redo").disabled = !state?.canRedo;
});
byId("undo").onclick = () => command("undo");
byId("redo").onclick = () => command("redo");
addEventListener("pageshow", refresh);
addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
