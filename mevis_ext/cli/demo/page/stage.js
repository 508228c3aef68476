// The frame on screen, with its masks, tags and picks. They always change together.

import { address } from "./connection.js";
import { byId, element, fill, percent, titleOf } from "./dom.js";
import { command, store, subscribe } from "./store.js";
import { isZoomed } from "./zoom.js";

const RETRY_MS = 1000;
const stage = byId("stage");
let picture = "", isLoading = false;

// What is on screen. The stage sends the event "shown" when it is another picture.
export let shown = null;

export async function show() {
  const state = store.state;
  if (!state || isLoading) return;
  const { video, view } = state, whole = isZoomed(), wanted = [video.id, view.frame, whole].join();
  if (wanted === picture) return draw(state);
  const src = address(`/pictures/${view.frame}`, { whole, video: video.id });
  const image = element("img", { id: "picture", alt: "The frame", src });
  isLoading = true;
  const isLoaded = await image.decode().then(() => true, () => false);
  isLoading = false;
  if (!isLoaded) return setTimeout(show, RETRY_MS);
  byId("picture").replaceWith(image);
  picture = wanted;
  draw(state);
  stage.dispatchEvent(new Event("shown"));
  show(); // More may have come meanwhile.
}

function draw({ video, view, objects, selected }) {
  const [height, width] = video.size, own = new Map(objects.map((each) => [each.id, each]));
  const masks = view.masks.filter(({ id }) => own.has(id)).map((x) => ({ ...own.get(x.id), ...x }));
  const corner = (x, y) => ({ left: percent(x / width), top: percent(y / height) });
  const place = ([x0, y0, x1, y1]) => (
    { ...corner(x0, y0), width: percent((x1 - x0) / width), height: percent((y1 - y0) / height) }
  );
  shown = { ...view, video: video.id };
  byId("time").textContent = `${view.time.toFixed(2)} s · frame ${view.frame + 1} of ${video.frames}`;
  byId("masks").setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  byId("masks").replaceChildren(...masks.map((each) => outline(each, each.id === selected)));
  const tags = masks.map((each) => ({ name: titleOf(each), color: each.color, top: each.top }));
  fill(byId("marks"), [video.id, tags, view.candidates, view.picks], () => [
    ...tags.map(({ name, color, top: [x, y] }) => {
      const style = { ...corner(x, y), background: `rgb(${color})` };
      style.top = `max(0px, ${style.top} - 22px)`;
      style.translate = percent(-x / width); // It then stays in the frame.
      return element("span", { className: "tag", style }, name);
    }),
    ...view.candidates.map(({ id, box, ...names }) => {
      const onclick = () => command("choose", { id }), title = titleOf(names);
      const tag = element("button", { className: "tag", ariaLabel: `Choose ${title}`, onclick }, title);
      return element("div", { className: "candidate", style: place(box) }, tag);
    }),
    ...view.picks.map(({ point, box, positive }) => {
      const className = `${point ? "point" : "box"} ${positive ? "" : "negative"}`;
      if (box) return element("div", { className, style: place(box) });
      return element("div", { className, style: corner(point[0] + 0.5, point[1] + 0.5) }, positive ? "+" : "−");
    }),
  ]);
}

function outline({ path, color, isFinal }, isSelected) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", "path");
  node.setAttribute("d", path);
  node.classList.toggle("selected", isSelected);
  node.classList.toggle("pending", !isFinal);
  node.style.color = `rgb(${color})`;
  return node;
}

subscribe(show);
new ResizeObserver(show).observe(stage);
byId("tags").onchange = ({ target }) => stage.classList.toggle("no-tags", !target.checked);
