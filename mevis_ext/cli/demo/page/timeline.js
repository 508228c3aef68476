// Moving through the frames, and a lane for each object: where it is, and what to check.

import { byId, element, fill, percent, titleOf } from "./dom.js";
import { shown } from "./stage.js";
import { command, goTo, store, subscribe } from "./store.js";

const stage = byId("stage"), play = byId("play");
let timer, due = 0; // When the frame on screen should have come, by the clock.

export function describe({ why, object }) {
  const own = store.state.objects.find(({ id }) => id === object);
  return own ? `${titleOf(own)} ${why}` : why;
}

export function jumpTo(frame, object) {
  setPlaying(false);
  goTo(frame);
  if (object != null && object !== store.state.selected) command("select", { id: object });
}

export const step = (frames) => jumpTo(store.frame + frames);

export function toNextDoubt() {
  const { review } = store.state, next = review.find(({ first }) => first > store.frame) ?? review[0];
  if (next) jumpTo(next.first, next.object);
}

function lane({ id = null, name, number, color = [], present = [], pending = [], marked = [] }, state) {
  const { frames } = state.video;
  const span = (first, end) => ({ left: percent(first / frames), width: percent((end - first) / frames) });
  const bars = (className, spans) => spans.map((each) => element("div", { className, style: span(...each) }));
  const go = (frame) => (event) => {
    event.stopPropagation();
    jumpTo(frame, id);
  };
  const onclick = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    jumpTo(Math.floor(((clientX - left) / width) * frames), id);
  };
  const doubts = state.review.filter(({ object }) => object === id).map((each) => element("button", {
    className: id === null ? "doubt whole" : "doubt",
    title: describe(each),
    tabIndex: -1, // The list beside the frame has the same.
    style: span(each.first, each.last + 1),
    onclick: go(each.first),
  }));
  const marks = marked.map((frame) => element("div", {
    className: "marked", title: "Marked by hand", style: { left: percent((frame + 0.5) / frames) }, onclick: go(frame),
  }));
  const track = element("div", { className: "track", style: { "--color": `rgb(${color})` }, onclick },
    ...bars("present", present), ...bars("pending", pending), ...doubts, ...marks);
  const isSelected = id !== null && id === state.selected;
  return element("div", { className: isSelected ? "lane selected" : "lane" }, element("span", {}, titleOf({ name, number })), track);
}

subscribe((state) => {
  if (!state) return;
  const { video, objects, review, selected } = state, lanes = objects.filter(({ isHidden }) => !isHidden);
  if (review.some(({ object }) => object === null)) lanes.push({ name: "To check" });
  byId("timeline").hidden = video.frames === 1;
  Object.assign(byId("frame"), { max: video.frames - 1, value: store.frame });
  byId("lanes").style.setProperty("--playhead", percent((store.frame + 0.5) / video.frames));
  fill(byId("lanes"), [video.id, lanes, review, selected], () => lanes.map((each) => lane(each, state)));
});

function setPlaying(isPlaying) {
  clearTimeout(timer);
  Object.assign(play, { ariaPressed: isPlaying, textContent: isPlaying ? "Pause" : "Play" });
  if (!isPlaying) return;
  due = performance.now();
  if (store.frame === store.state.video.frames - 1) goTo(0);
  else playOn();
}

// Frames are skipped where they come too slowly.
function playOn() {
  if (play.ariaPressed !== "true") return;
  if (shown.frame >= store.state.video.frames - 1) return setPlaying(false);
  const length = Math.max(1000 * shown.duration, 1), late = performance.now() - due;
  const frames = Math.max(1, Math.min(Math.floor(late / length), Math.ceil(250 / length)));
  due = Math.max(due + frames * length, performance.now() - length);
  clearTimeout(timer);
  timer = setTimeout(() => goTo(shown.frame + frames), due - performance.now());
}

stage.addEventListener("shown", playOn);
stage.addEventListener("marking", () => jumpTo(shown.frame));
play.onclick = () => setPlaying(play.ariaPressed !== "true");
byId("back").onclick = () => step(-1);
byId("forward").onclick = () => step(1);
byId("frame").oninput = ({ target }) => jumpTo(target.valueAsNumber);
