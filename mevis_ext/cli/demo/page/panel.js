// The panel beside the frame: adding objects, their list, and the list of what to check.

import { byId, element, fill } from "./dom.js";
import { command, store, subscribe } from "./store.js";
import { describe, jumpTo } from "./timeline.js";

const rows = new Map(); // By object. A row lasts, so that a name can be typed while masks arrive.
let video;

function newRow(id) {
  const own = () => store.state.objects.find((each) => each.id === id);
  const select = () => id !== store.state.selected && command("select", { id });
  const name = element("input", {
    ariaLabel: "Name",
    maxLength: 100,
    title: "Its class in exported labels",
    onfocus: select,
    onchange: () => command("rename", { id, text: name.value }),
    onkeydown: ({ key }) => {
      if (key === "Escape") name.value = own().name;
      if (key === "Enter" || key === "Escape") name.blur();
    },
  });
  const show = () => {
    // To where it is, unless it may be here.
    const { present, pending } = own();
    const isHere = [...present, ...pending].some(([first, end]) => first <= store.frame && store.frame < end);
    jumpTo(isHere ? store.frame : present[0]?.[0] ?? store.frame, id);
  };
  return element("li", {},
    element("button", { className: "swatch", onclick: show }),
    name,
    element("button", { onclick: () => command(own().isHidden ? "show" : "hide", { id }) }),
    element("button", { onclick: () => command("delete", { id }) }, "Delete"));
}

function update({ id, name, number, color, isHidden }, selected) {
  if (!rows.has(id)) rows.set(id, newRow(id));
  const row = rows.get(id), [swatch, input, hide, remove] = row.children;
  row.classList.toggle("selected", id === selected);
  row.classList.toggle("hidden", isHidden);
  row.style.setProperty("--color", `rgb(${color})`);
  if (input !== document.activeElement) input.value = name;
  hide.textContent = isHidden ? "Show" : "Hide";
  hide.title = "A hidden object is not blurred, cut out or labelled";
  swatch.textContent = number;
  swatch.ariaCurrent = id === selected;
  [swatch.ariaLabel, hide.ariaLabel, remove.ariaLabel] = ["Select", hide.textContent, "Delete"].map((x) => `${x} ${name}`);
  return row;
}

subscribe((state) => {
  if (!state) return;
  const { objects, selected, review } = state, fps = byId("fps");
  const listed = objects.map((each) => update(each, selected));
  // A row that is moved loses the focus, and the rest of a name would be taken as keys.
  const list = byId("objects");
  for (const row of [...list.children]) if (!listed.includes(row)) row.remove();
  listed.forEach((row, place) => list.children[place] !== row && list.insertBefore(row, list.children[place] ?? null));
  byId("empty").hidden = objects.length > 0;
  const { sentence, reasons = [] } = objects.find(({ id }) => id === selected) ?? {};
  byId("reasons").textContent = [...(sentence ? [`"${sentence}"`] : []), ...reasons].join("\n");

  byId("review-title").hidden = !review.length;
  fill(byId("review"), [review, review.map(describe)], () => review.map((each) => {
    const onclick = () => jumpTo(each.first, each.object);
    return element("li", {}, element("button", { onclick }, element("b", {}, `${each.time.toFixed(2)} s`), ` ${describe(each)}`));
  }));

  if (video !== state.video.id) fps.value = state.video.fps ?? "";
  video = state.video.id;
  fps.disabled = objects.length > 0;
  byId("rate").hidden = state.video.frames === 1 && !state.video.fps;
  byId("rate").title = `Fewer are faster. ${fps.disabled ? "It can be changed only while there are no objects." : ""}`;
});

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur(); // The keys are the editor's again.
  command("find", { text: byId("sentence").value });
};
byId("look").onclick = () => {
  if (!byId("tags").checked) byId("tags").click();
  byId("tools").firstElementChild.click();
  command("candidates");
};
byId("fps").onchange = async ({ target }) => {
  const fps = target.value === "" ? null : target.valueAsNumber;
  target.blur();
  if (!(await command("fps", { fps }))) target.value = store.state?.video.fps ?? "";
};
