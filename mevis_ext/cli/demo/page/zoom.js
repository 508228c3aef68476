// The frame's size on screen. Once it is zoomed, its viewport scrolls.

import { byId, clamp } from "./dom.js";
import { subscribe } from "./store.js";

const STEP = 1.5, MOST = 16, FINER_FROM = 2;
const viewport = byId("viewport"), stage = byId("stage");
let zoom = 1, aspect = 16 / 9, video;

export const isZoomed = () => zoom > 1;

// From a place in the window to shares of the frame.
export function shares(x, y) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  return [clamp((x - left) / width, 0, 1), clamp((y - top) / height, 0, 1)];
}

// The part in view, if it is small enough for the model to see more in it.
export function windowInView() {
  const { left, top, right, bottom } = viewport.getBoundingClientRect();
  return zoom < FINER_FROM ? null : [...shares(left, top), ...shares(right, bottom)].map((x) => +x.toFixed(3));
}

function fit() {
  const width = Math.floor(Math.min(viewport.offsetWidth - 1, (viewport.offsetHeight - 1) * aspect)) * zoom;
  Object.assign(stage.style, { width: `${width}px`, height: `${width / aspect}px` });
  byId("zoom-fit").textContent = `${+zoom.toFixed(1)}×`;
}

// What lies at x, y stays there. By default that is the middle.
function zoomTo(wanted, x, y) {
  const outer = viewport.getBoundingClientRect();
  [x, y] = [x ?? outer.left + outer.width / 2, y ?? outer.top + outer.height / 2];
  const [across, down] = shares(x, y);
  zoom = clamp(wanted, 1, MOST);
  fit();
  const { left, top, width, height } = stage.getBoundingClientRect();
  viewport.scrollBy(left + across * width - x, top + down * height - y);
}

subscribe((state) => {
  if (!state || state.video.id === video) return;
  const [height, width] = state.video.size;
  [video, zoom, aspect] = [state.video.id, 1, (width * state.video.pixelAspect) / height];
  viewport.style.setProperty("--aspect", aspect);
  fit();
});
new ResizeObserver(fit).observe(viewport, { box: "border-box" });
byId("zoom-in").onclick = () => zoomTo(zoom * STEP);
byId("zoom-out").onclick = () => zoomTo(zoom / STEP);
byId("zoom-fit").onclick = () => zoomTo(1);
viewport.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // A pinch on a touchpad has the first too.
  event.preventDefault();
  zoomTo(zoom * STEP ** clamp(-event.deltaY / 50, -1, 1), event.clientX, event.clientY);
}, { passive: false });
