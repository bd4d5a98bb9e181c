// The nodes by pool and zone: as cards while they are few, and as small squares beyond that.

const MOST_CARDS = 90;
const NO_POOL = "Outside the pools";
const HUES = 10;

/** @type {Record<Tone, string>} */
const TONES = {
  stays: "staying",
  blocked: "blocked",
  removed: "to go",
  planned: "new",
  trouble: "not ready",
};

/** @type {Record<string, (host: Host) => string | number>} */
const ORDERS = {
  price: (host) => -(host.price ?? 0),
  name: (host) => host.name,
  type: (host) => host.type,
  emptiest: fullness,
  "unused cost": (host) => -(host.price ?? 0) * (1 - fullness(host)),
  status: (host) => -Object.keys(TONES).indexOf(statusOf(host).tone),
  oldest: (host) => host.created ?? Number.MAX_VALUE,
};

/** Workloads take the hues in turn, and keep theirs. @type {Map<string, string>} */
const hues = new Map();

/** @param {Pod} pod */
function hueOf(pod) {
  if (pod.shape.daemon) return "daemon";
  const hue = hues.get(workloadOf(pod)) ?? `hue${hues.size % HUES}`;
  hues.set(workloadOf(pod), hue);
  return hue;
}

/** What the hues stand for, if each stands for one workload. @param {Host[]} hosts */
function hueKey(hosts) {
  const pods = hosts.flatMap((host) => unpackPods(host.pods)).filter((pod) => !pod.shape.daemon);
  const workloads = groupBy(pods, workloadOf);
  const items = [
    ...workloads.map(([name, like]) => [hueOf(like[0]), name]),
    ["daemon", "DaemonSets"],
  ];
  const distinct = new Set(items.map(([hue]) => hue)).size === items.length;
  const key = items.map(([hue, name]) => el("span", el(`i.swatch.${hue}`), name));
  return distinct && pods.length ? el("p.note.key", ...key) : "";
}

/** @param {Host} host @param {"cpu" | "memory"} resource */
function requestBar(host, resource) {
  const room = Math.max(host.allocatable[resource] ?? 0, host.requested[resource] ?? 0) || 1;
  const pods = unpackPods(host.pods);
  const own = pods.filter((pod) => !pod.shape.daemon);
  const daemons = (host.requested[resource] ?? 0) - sum(own, (pod) => pod.shape[resource]);
  const parts = groupBy(own, workloadOf).map(([name, like]) => {
    const total = sum(like, (pod) => pod.shape[resource]);
    const part = withShare(el(`span.${hueOf(like[0])}`), "width", total / room);
    part.title = `${name}: ${counted(like.length, "pod")}, ${amount(resource, total)}`;
    // Lines between pods would blur a narrow part.
    if (total / like.length / room > 0.015) withShare(part, "--pod", 1 / like.length);
    return part;
  });
  const coming = sum(unpackPods(host.arriving), (pod) => pod.shape[resource]);
  const expected = withShare(el("span.expected"), "width", coming / room);
  expected.title = "Pods that the plan puts here";
  return el(
    "span.gauge",
    el("span.note", resource === "cpu" ? "CPU" : "Mem"),
    el("span.bar", withShare(el("span.daemon"), "width", daemons / room), ...parts, expected),
    el("span.note", percent(fill(host, resource))),
  );
}

/** @param {Host} host */
const priceText = (host) => (host.price === undefined ? "" : money(host.price));

/** @param {Host} host */
function cardParts(host) {
  const { tone, text } = statusOf(host);
  const hourly = host.price !== undefined && el("small", "/h");
  const coming = host.arriving.length / 2;
  const pods = counted(podCount(host), "pod") + (coming ? `, ${coming} to come` : "");
  return [
    el("span.line", el("b", host.type || "unknown type"), el("span", priceText(host), hourly)),
    el("span.name", host.name),
    requestBar(host, "cpu"),
    requestBar(host, "memory"),
    el(
      "span.line",
      el("span.note", [host.capacityType, pods].filter(Boolean).join(" · ")),
      badge(tone, text.split(":")[0]),
    ),
  ];
}

/** @param {Host} host @param {boolean} asCard */
function hostTile(host, asCard) {
  const { tone, text } = statusOf(host);
  const tile = el(
    `button.${asCard ? "card" : "square"}.${tone}`,
    ...(asCard ? cardParts(host) : []),
  );
  tile.dataset.host = keyOf(host);
  tile.dataset.key = `node ${keyOf(host)}`;
  tile.tabIndex = -1;
  if (!asCard) {
    const facts = [host.name, host.type, host.capacityType, priceText(host)];
    tile.title = [...facts, `${percent(fullness(host))} full`, text].filter(Boolean).join(", ");
    withShare(tile, "--share", fullness(host));
  }
  return tile;
}

/** @param {Host[]} hosts */
function totals(hosts) {
  const real = hosts.filter((host) => !isPlanned(host));
  const price = sum(real, (host) => host.price);
  const planned = hosts.length - real.length;
  return [
    real.length > 0 && counted(real.length, "node"),
    price > 0 && `${money(price)} an hour`,
    planned > 0 && `${WHOLE.format(planned)} to launch`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Nameless groups come last. @param {Host[]} hosts @param {"pool" | "zone"} field */
const hostsBy = (hosts, field) =>
  groupBy(hosts, (host) => host[field]).sort(([a], [b]) => +!a - +!b || compare(a, b));

/** @param {string} pool @param {Host[]} hosts @param {boolean} asCards */
function poolBlock(pool, hosts, asCards) {
  const zones = hostsBy(hosts, "zone").map(([zone, here]) => {
    const tiles = el(asCards ? "div.cards" : "div.squares");
    for (const host of here) tiles.append(hostTile(host, asCards));
    return el("div.zone", el("h4", zone || "no zone", el("span.note", totals(here))), tiles);
  });
  return el(
    "div.pool",
    el("h3", pool || NO_POOL, el("span.note", totals(hosts))),
    el("div.zones", ...zones),
  );
}

/** @param {"cpu" | "memory"} resource @param {string} title @returns {Column<Host>} */
const fillColumn = (resource, title) => ({
  title,
  value: (host) => fill(host, resource),
  show: (host) => percent(fill(host, resource)),
  numeric: true,
});

/** @type {Column<Host>[]} */
const HOST_COLUMNS = [
  {
    title: "Node",
    value: (host) => host.name,
    show: (host) => button(".link", `node ${keyOf(host)}`, () => select(keyOf(host)), host.name),
  },
  { title: "Pool", value: (host) => host.pool },
  { title: "Zone", value: (host) => host.zone },
  { title: "Type", value: (host) => host.type },
  { title: "Capacity", value: (host) => host.capacityType },
  { title: "Pods", value: podCount, numeric: true },
  fillColumn("cpu", "CPU"),
  fillColumn("memory", "Memory"),
  { title: "An hour", value: (host) => host.price ?? 0, show: priceText, numeric: true },
  {
    title: "Status",
    value: (host) => statusOf(host).text,
    show: (host) => badge(statusOf(host).tone, statusOf(host).text),
  },
];

/** @param {Host[]} hosts */
function drawLegend(hosts) {
  const counts = new Map(groupBy(hosts, (host) => statusOf(host).tone));
  const items = Object.entries(TONES).map(([tone, name]) => {
    const count = counts.get(tone)?.length;
    return count ? el(`span.${tone}`, `${WHOLE.format(count)} ${name}`) : "";
  });
  byId("legend").replaceChildren(...items);
}

function drawNodes() {
  const value = ORDERS[byId("order").value];
  const hosts = picture.nodes
    .filter((host) => matches(() => hostWords(host)))
    .map((host) => ({ host, rank: value(host) }))
    .sort((a, b) => +isPlanned(a.host) - +isPlanned(b.host) || compare(a.rank, b.rank))
    .map(({ host }) => host);
  const all = picture.nodes.length;
  const asTable = byId("layout").value === "table";
  const asCards = hosts.length <= MOST_CARDS;
  const hint = asCards || asTable ? "" : "Each square is a node, filled by its pods' requests.";
  const map = byId("map");

  byId("shown").textContent =
    hosts.length < all ? `${WHOLE.format(hosts.length)} of ${WHOLE.format(all)} match.` : hint;
  drawLegend(hosts);
  if (!hosts.length) {
    map.replaceChildren(
      el("p.empty", all ? "No node matches." : "There are no nodes, and none to launch."),
    );
  } else if (asTable) {
    map.replaceChildren(table("nodes", HOST_COLUMNS, hosts, 50));
  } else {
    const pools = hostsBy(hosts, "pool").map(([pool, own]) => poolBlock(pool, own, asCards));
    map.replaceChildren(...pools, asCards ? hueKey(hosts) : "");
    map.querySelector("[data-host]")?.setAttribute("tabindex", "0");
  }
}

/** The nearest tile in the next row up or down. @param {HTMLElement[]} ahead @param {HTMLElement} from */
function tileAcross(ahead, from) {
  const start = from.getBoundingClientRect();
  const boxes = ahead.map((tile) => ({ tile, box: tile.getBoundingClientRect() }));
  /** @param {DOMRect} box */
  const distance = (box) => Math.abs(box.top - start.top) + 4 * Math.abs(box.left - start.left);
  return boxes
    .filter(({ box }) => Math.abs(box.top - start.top) > 4)
    .sort((a, b) => distance(a.box) - distance(b.box))[0]?.tile;
}

/** The map is one stop for Tab, and arrows move within it. @param {KeyboardEvent} event */
function moveInMap(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  if (!from.dataset.host || event.altKey || event.metaKey) return;
  const tiles = /** @type {HTMLElement[]} */ ([...byId("map").querySelectorAll("[data-host]")]);
  const at = tiles.indexOf(from);
  const top = from.getBoundingClientRect().top;
  /** @param {number} sign */
  const across = (sign) =>
    tileAcross(
      tiles.filter((tile) => Math.sign(tile.getBoundingClientRect().top - top) === sign),
      from,
    );
  /** @type {Record<string, () => HTMLElement | undefined>} */
  const steps = {
    ArrowLeft: () => tiles[at - 1],
    ArrowRight: () => tiles[at + 1],
    ArrowUp: () => across(-1),
    ArrowDown: () => across(1),
    Home: () => tiles[0],
    End: () => tiles[tiles.length - 1],
  };
  const to = steps[event.key]?.();
  if (!to) return;
  event.preventDefault();
  to.focus();
}

/** @param {FocusEvent} event */
function moveTabStop(event) {
  const tile = /** @type {HTMLElement} */ (event.target);
  if (!tile.dataset.host) return;
  byId("map").querySelector('[data-host][tabindex="0"]')?.setAttribute("tabindex", "-1");
  tile.tabIndex = 0;
}
