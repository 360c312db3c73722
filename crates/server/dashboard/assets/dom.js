// Builds elements. Children that are strings become text nodes, so users' text is never markup.

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child == null || child === false) return [];
    return child instanceof Node ? child : String(child);
  });
}

/**
 * A function among the attributes listens to the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, Value | undefined | ((event: Event) => unknown)>} [attributes]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * The keyboard's focus moves on to the new element with the same `data-key`.
 * @param {Element} parent
 * @param {() => void} change
 */
function keepingFocus(parent, change) {
  const focused = document.activeElement;
  const key = parent.contains(focused) && focused?.getAttribute("data-key");
  change();
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * Replaces the children.
 * @param {Element} parent
 * @param {Child[]} children
 */
export const fill = (parent, ...children) =>
  keepingFocus(parent, () => parent.replaceChildren(...nodes(children)));

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patch(parent, wanted) {
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) parent.appendChild(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
}

/**
 * As `fill`, but what has not changed stays, with its selection, scrolling and listeners. So an
 * element's attributes must tell it from one that listens differently.
 * @param {Element} parent
 * @param {Child[]} children
 */
export const redraw = (parent, ...children) =>
  keepingFocus(parent, () => patch(parent, [...h("div", {}, children).childNodes]));

/**
 * Makes these the children. Those already there do not move, since that would take their focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (child.parentNode === parent) return;
    if (index) children[index - 1].after(child);
    else parent.prepend(child);
  });
}
