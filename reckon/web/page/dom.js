// Building elements. Text only ever goes in as text nodes, and the page's policy forbids the rest.

export const $ = (selector) => document.querySelector(selector);

/** h("a.name", {href}, "text", child). A `style` is an object; false and null are left out. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === "style")
      Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** Replace the children, keeping the keyboard's focus: the live view redraws under it. */
export function fill(parent, ...children) {
  const stops = () => [...parent.querySelectorAll("a, button, [tabindex]")];
  const focused = stops().indexOf(document.activeElement);
  parent.replaceChildren(...present(children));
  if (focused >= 0) stops()[focused]?.focus({ preventScroll: true });
}

export const empty = (text) => h("p.empty", {}, text);
export const percent = (part) => `${100 * Math.min(1, Math.max(0, part))}%`;

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
