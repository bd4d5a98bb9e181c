// Elements, figures and the reader's choices. Text from a cluster enters the page only through
// `el` and attributes, and so is never read as markup.

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} tag with classes, as in "p.note" @param {Child[]} children */
function el(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * `key` lets the focus find it again after the page is redrawn.
 * @param {string} classes @param {string} key @param {() => void} action @param {Child[]} children
 */
function button(classes, key, action, ...children) {
  const element = el(`button${classes}`, ...children);
  element.dataset.key = key;
  element.addEventListener("click", action);
  return element;
}

/** @param {string | undefined} key @returns {HTMLElement | null} */
const byKey = (key) => (key ? document.querySelector(`[data-key="${CSS.escape(key)}"]`) : null);

/** @param {HTMLElement} element @param {string} name @param {number} share */
function withShare(element, name, share) {
  element.style.setProperty(name, `${(100 * share).toFixed(2)}%`);
  return element;
}

/** @param {string} tone @param {string} text */
const badge = (tone, text) => text && el(`span.badge.${tone}`, text);

/** @param {number} digits */
const numberFormat = (digits) =>
  new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const [WHOLE, CENTS, FINE] = [0, 2, 4].map(numberFormat);
const NATURAL = new Intl.Collator("en", { numeric: true });

/** @param {number} dollars @param {Intl.NumberFormat} format */
const money = (dollars, format = Math.abs(dollars) < 1 ? FINE : CENTS) =>
  `${dollars < 0 ? "−" : ""}$${format.format(Math.abs(dollars))}`;
/** @param {number} hourly */
const monthly = (hourly) => money(hourly * picture.cost.hoursPerMonth, WHOLE);
/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;
/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} resource @param {number} value */
function amount(resource, value) {
  /** @param {number} number */
  const short = (number) => (number >= 100 ? WHOLE.format(number) : `${+number.toPrecision(3)}`);
  if (resource === "cpu") return value && value < 1000 ? `${value}m` : short(value / 1000);
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) return WHOLE.format(value);
  const power = value >= 2 ** 40 ? 4 : value >= 2 ** 30 ? 3 : 2;
  return `${short(value / 1024 ** power)} ${["MiB", "GiB", "TiB"][power - 2]}`;
}

/** @param {string | number} a @param {string | number} b */
const compare = (a, b) => (typeof a === "number" ? a - Number(b) : NATURAL.compare(a, String(b)));

const choices = {
  /** @type {string[]} Each must occur or, after a minus sign, must not. */
  terms: [],
  /** The key of the node whose details show. */
  selected: "",
  /** @type {Map<string, {column: number, falling: boolean, rows: number}>} By table. */
  tables: new Map(),
};

/** @param {() => string} words in lower case; not asked for without a search */
function matches(words) {
  const text = choices.terms.length ? words() : "";
  return choices.terms.every((term) =>
    /^-./.test(term) ? !text.includes(term.slice(1)) : text.includes(term),
  );
}
