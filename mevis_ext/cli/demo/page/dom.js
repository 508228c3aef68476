// Small helpers for the page's elements. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${100 * share}%`;
export const titleOf = ({ name, number }) => (number == null ? name : `${name} ${number}`);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// `style` may hold custom properties.
export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children);
  return node;
}

// Builds the children anew only when `data` has changed, which keeps focus and clicks under way.
const built = new WeakMap();
export function fill(parent, data, children) {
  const text = JSON.stringify(data);
  if (built.get(parent) !== text) parent.replaceChildren(...children());
  built.set(parent, text);
}
