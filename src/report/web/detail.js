// All that is known of one node.

/** The key of what had the focus before the details opened. @type {string | undefined} */
let openedFrom;

/** @param {string} key of a node; "" closes the details */
function select(key) {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  if (key && !byId("detail").contains(focused)) openedFrom = focused?.dataset.key;
  choices.selected = key;
  drawDetail();
  if (key) byId("detail").scrollTop = 0;
  if (key) byKey(openedFrom)?.scrollIntoView({ block: "nearest" }); // the page has made room
  (key ? byId("detail") : byKey(openedFrom))?.focus();
}

/** @param {Host} host */
function factList(host) {
  const hourly = host.price;
  const facts = {
    Pool: host.pool || "none",
    Zone: host.zone,
    Type: [host.type, host.capacityType].filter(Boolean).join(", "),
    Alternatives: host.alternatives ? counted(host.alternatives, "other type") : "",
    Price:
      hourly === undefined ? "unknown" : `${money(hourly)} an hour, ${monthly(hourly)} a month`,
    NodeClaim: host.claim,
    Created: host.created ? new Date(host.created).toLocaleString() : "",
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return el("dl", ...known.flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

/** @param {Host} host */
function requestList(host) {
  /** @type {Amounts} */
  const requested = { ...host.requested, pods: host.requested.pods ?? podCount(host) };
  const rows = Object.entries(host.allocatable).flatMap(([resource, room]) => [
    el("dt", resource),
    el("dd", `${amount(resource, requested[resource] ?? 0)} of ${amount(resource, room)}`),
  ]);
  return el("div", requestBar(host, "cpu"), requestBar(host, "memory"), el("dl", ...rows));
}

/** @param {[string, Verdict]} entry */
function verdictItem([method, verdict]) {
  const blockers = verdict.blockers.map(({ code, message, lapsesAt }) =>
    el("p", el("code", code), ` ${message}${lapsesAt ? `; until ${lapsesAt}` : ""}`),
  );
  const word = verdict.heldBack ? "held back" : "candidate";
  return el(
    "li",
    el(
      "p.line",
      el("b", method),
      verdict.candidate ? badge("stays", word) : badge("blocked", "blocked"),
    ),
    verdict.outcome && el("p", verdict.outcome),
    ...blockers,
  );
}

/** @param {"cpu" | "memory"} resource @param {string} title @returns {Column<Pod>} */
const requestColumn = (resource, title) => ({
  title,
  value: (pod) => pod.shape[resource],
  show: (pod) => amount(resource, pod.shape[resource]),
  numeric: true,
});

/** @type {Column<Pod>[]} */
const POD_COLUMNS = [
  {
    title: "Pod",
    value: podKey,
    show: (pod) => {
      const name = el("span", el(`i.swatch.${hueOf(pod)}`), podKey(pod));
      name.title = textsAt(pod.shape.labels).join("\n");
      return name;
    },
  },
  requestColumn("cpu", "CPU"),
  requestColumn("memory", "Memory"),
];

/** @param {string} title @param {number} count @param {() => Node} content */
const detailPart = (title, count, content) => count > 0 && el("div", el("h3", title), content());

/** @param {number[]} places */
const codeList = (places) => el("ul.codes", ...textsAt(places).map((text) => el("li", text)));

/** @param {Host} host */
function detailParts(host) {
  const { tone, text } = statusOf(host);
  const verdicts = verdictsOf(host);
  const [pods, arriving] = [unpackPods(host.pods), unpackPods(host.arriving)];
  return [
    badge(tone, text),
    factList(host),
    detailPart("Requests", 1, () => requestList(host)),
    detailPart("Disruption", verdicts.length, () =>
      el("ul.verdicts", ...verdicts.map(verdictItem)),
    ),
    detailPart(counted(pods.length, "pod"), pods.length, () => table("pods", POD_COLUMNS, pods)),
    detailPart(`${counted(arriving.length, "pod")} to come`, arriving.length, () =>
      table("arriving", POD_COLUMNS, arriving),
    ),
    detailPart("Taints", host.taints.length, () => codeList(host.taints)),
    detailPart("Labels", host.labels.length, () => codeList(host.labels)),
  ];
}

function drawDetail() {
  const key = choices.selected;
  const host = hostsByKey.get(key);
  const close = button(".close", "close", () => select(""), "Close");
  const parts = host ? detailParts(host) : [el("p.empty", "It is no longer in the picture.")];
  document.querySelector(".selected")?.classList.remove("selected");
  byKey(`node ${key}`)?.classList.add("selected");
  byId("detail").hidden = !key;
  byId("detail").replaceChildren(
    el("div", el("div.line", el("h2", host?.name ?? key), close), ...parts),
  );
}
