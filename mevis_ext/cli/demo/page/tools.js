// What a click or a drag on the frame does.

import { post } from "./connection.js";
import { byId, percent } from "./dom.js";
import { shown } from "./stage.js";
import { change, store, task } from "./store.js";
import { shares, windowInView } from "./zoom.js";

const DRAG_PIXELS = 6, REST_MS = 250;
const HINTS = {
  choose: "Click an object or its tag, or drag a box around it.",
  add: "Click a missed part, or drag a box. It holds from this frame on.",
  remove: "Click a part, or drag a box to erase. It holds from this frame on.",
};
const stage = byId("stage"), buttons = [...byId("tools").children];
const view = () => ({ video: shown.video, frame: shown.frame, window: windowInView() });
let start = null, timer, isPreparing = false;

function setTool(tool) {
  stage.dataset.tool = tool;
  byId("hint").textContent = HINTS[tool];
  for (const each of buttons) each.ariaPressed = each.value === tool;
}

// A point, or a box once the pointer has moved.
function placeOf({ clientX: x, clientY: y }) {
  if (Math.hypot(x - start.x, y - start.y) < DRAG_PIXELS) return start.place;
  const [[x0, y0], [x1, y1]] = [start.place, shares(x, y)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

function endDrag() {
  start = null;
  byId("drag").hidden = true;
}

stage.onpointerdown = ({ button, clientX: x, clientY: y, pointerId, target }) => {
  if (!shown || button === 1 || (button === 0 && target.closest("button"))) return;
  document.activeElement.blur();
  stage.setPointerCapture(pointerId);
  start = { x, y, place: shares(x, y), tool: button === 2 ? "remove" : stage.dataset.tool, view: view() };
  stage.dispatchEvent(new Event("marking"));
};
stage.onpointermove = (event) => {
  const [x0, y0, x1, y1] = start ? placeOf(event) : [];
  if ((byId("drag").hidden = x1 === undefined)) return;
  const [left, top, width, height] = [x0, y0, x1 - x0, y1 - y0].map(percent);
  Object.assign(byId("drag").style, { left, top, width, height });
};
stage.onpointerup = (event) => {
  const click = start && { tool: start.tool, place: placeOf(event), view: start.view };
  endDrag();
  if (click) task("Drawing", () => change(() => post("/click", click)));
};
stage.onpointercancel = endDrag;
stage.oncontextmenu = (event) => event.preventDefault();
addEventListener("keydown", ({ key }) => key === "Escape" && endDrag());

// The server encodes a view that has stayed still, before it is clicked.
function prepareSoon() {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (isPreparing) return prepareSoon();
    if (!shown || !store.state || byId("play").ariaPressed === "true") return;
    isPreparing = true;
    await post("/prepare", view()).catch(() => {}); // A click will say what is wrong.
    isPreparing = false;
  }, REST_MS);
}

for (const name of ["shown", "pointerenter"]) stage.addEventListener(name, prepareSoon);
byId("viewport").addEventListener("scroll", prepareSoon);
for (const each of buttons) each.onclick = () => setTool(each.value);
setTool("choose");
