// Every element is built here, and a string can only become a text node.

/** h("a.button", { href }, "Open"). The properties are optional. Children may be nested lists; false and null vanish. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const { style, ...properties } = children[0]?.constructor === Object ? children.shift() : {};
  fill(element, children);
  Object.assign(element.style, style);
  return Object.assign(element, properties);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export function go(path) {
  location.hash = `#/${path}`;
}

/** Load the current page's data again. */
export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

let ids = 0;

export function uniqueId() {
  return `id-${ids++}`;
}
