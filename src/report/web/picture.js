// The picture that report/picture.c writes, unpacked into objects.

/**
 * @typedef {Record<string, number>} Amounts CPU in millicores, memory in bytes
 * @typedef {{namespace: string, workload: string, cpu: number, memory: number, daemon: boolean,
 *   labels: number[]}} Shape What like pods have in common
 * @typedef {{name: string, shape: Shape}} Pod
 * @typedef {{code: string, message: string, lapsesAt?: string}} Blocker
 * @typedef {{candidate: boolean, blockers: Blocker[], outcome?: string, heldBack?: boolean}} Verdict
 * @typedef {{kind: "new" | "existing" | "unschedulable" | "skipped", text: string}} Outcome
 * @typedef {{name: string, pool: string, zone: string, type: string, capacityType: string,
 *   state: string, price?: number, claim?: string, fate?: string, created?: number,
 *   foremost?: string, methods?: Record<string, number>, alternatives?: number, labels: number[],
 *   taints: number[], allocatable: Amounts, requested: Amounts, pods: (number | string)[],
 *   arriving: (number | string)[], words?: string}} Host A real or planned node
 * @typedef {{reason: string, nodes: string[], replacements: string[], savings: number,
 *   held?: string}} Move
 * @typedef {{name: string, nodes: number, disrupted: number, paused: boolean, replicas?: number,
 *   limit: Amounts, allowedDisruptions: Amounts, problem: string}} Pool
 * @typedef {{name: string, allowed: number, evicting: number, blocksAll: boolean}} PodBudget
 * @typedef {{kind: string, namespace: string, name: string, cluster: string, group: string,
 *   phase: string, ready: string, message: string, version: string, node: string, zone: string,
 *   paused: boolean}} Machine A Cluster or a Machine
 * @typedef {{current: number, after: number, bound: number, outside: number,
 *   hoursPerMonth: number, spotDiscount?: number}} Cost
 * @typedef {{nodes: Host[], pending: (number | string)[], source: string, warnings: string[],
 *   cost: Cost, moves: Move[], pools: Pool[], podBudgets: PodBudget[], clusterApi: Machine[],
 *   shared: any[]}} Picture
 * @typedef {{at: number, version: string, problem: string, picture: Picture | null}} Frame
 * @typedef {{pods: Pod[], outcome: Outcome, nodes: Set<string>}} Waiting Pods that wait alike
 */

/** @type {Picture} */
let picture;
/** @type {Map<string, Host>} */
let hostsByKey;

/** @param {Host} host */
const isPlanned = (host) => host.state === "planned";

/** A planned node may have the name of a real one. @param {Host} host */
const keyOf = (host) => (isPlanned(host) ? "+" : "") + host.name;

/** @param {Picture} next */
function adopt(next) {
  picture = next;
  hostsByKey = new Map(next.nodes.map((host) => [keyOf(host), host]));
}

/** @param {number[]} places @returns {string[]} */
const textsAt = (places) => places.map((place) => picture.shared[place]);

/** @param {(number | string)[]} packed @param {number} stride @returns {Pod[]} */
function unpackPods(packed, stride = 2) {
  return Array.from({ length: packed.length / stride }, (_, i) => ({
    shape: picture.shared[Number(packed[i * stride])],
    name: String(packed[i * stride + 1]),
  }));
}

/** @param {Pod} pod */
const podKey = (pod) => `${pod.shape.namespace}/${pod.name}`;
/** @param {Pod} pod */
const workloadOf = (pod) => `${pod.shape.namespace}/${pod.shape.workload || pod.name}`;
/** @param {Host} host */
const podCount = (host) => host.pods.length / 2;

/** @param {Host} host @param {string} resource @returns {number} from 0 to 1 */
function fill(host, resource) {
  const room = host.allocatable[resource];
  return room ? Math.min(1, (host.requested[resource] ?? 0) / room) : 0;
}

/** Of whichever is the fuller. @param {Host} host */
const fullness = (host) => Math.max(fill(host, "cpu"), fill(host, "memory"));

/** @param {Host} host @returns {[string, Verdict][]} */
function verdictsOf(host) {
  return Object.entries(host.methods ?? {}).map(([name, place]) => [name, picture.shared[place]]);
}

/** @typedef {"planned" | "removed" | "trouble" | "blocked" | "stays"} Tone */

/** What matters most about a node now. @param {Host} host @returns {{tone: Tone, text: string}} */
function statusOf(host) {
  if (isPlanned(host)) return { tone: "planned", text: "new" };
  if (host.state === "starting") return { tone: "planned", text: "starting" };
  if (host.state === "leaving") return { tone: "removed", text: "leaving" };
  if (host.fate) return { tone: "removed", text: `to go: ${host.fate.toLowerCase()}` };
  if (host.state !== "ready") return { tone: "trouble", text: host.state };
  if (!host.pool || !host.methods || !host.foremost) return { tone: "stays", text: "" };
  /** @type {Verdict} */
  const verdict = picture.shared[host.methods[host.foremost]];
  if (verdict.candidate) return { tone: "stays", text: "" };
  return { tone: "blocked", text: verdict.blockers[0].code };
}

/** @param {Pod[]} pods */
function podWords(pods) {
  const shapes = [...new Set(pods.map((pod) => pod.shape))];
  return [...pods.map(podKey), ...shapes.flatMap((shape) => textsAt(shape.labels))].join("\n");
}

/** All that a search looks through. @param {Host} host */
function hostWords(host) {
  const { tone, text } = statusOf(host);
  host.words ??= [
    ...[host.name, host.claim, host.pool, host.zone, host.type, host.capacityType, host.state],
    ...[tone, text, ...textsAt(host.labels), ...textsAt(host.taints)],
    podWords(unpackPods(host.pods)),
  ]
    .join("\n")
    .toLowerCase();
  return host.words;
}

/** The pods without a node, by workload and outcome. @returns {Waiting[]} */
function waitingGroups() {
  /** @type {Map<string, Waiting>} */
  const groups = new Map();
  unpackPods(picture.pending, 3).forEach((pod, i) => {
    /** @type {Outcome} */
    const outcome = picture.shared[Number(picture.pending[3 * i + 2])];
    const placed = outcome.kind === "new" || outcome.kind === "existing";
    const key = JSON.stringify([workloadOf(pod), outcome.kind, placed ? "" : outcome.text]);
    const group = groups.get(key) ?? { pods: [], outcome, nodes: new Set() };
    groups.set(key, group);
    group.pods.push(pod);
    if (placed) group.nodes.add((outcome.kind === "new" ? "+" : "") + outcome.text);
  });
  return [...groups.values()];
}

/** @template T @param {T[]} items @param {(item: T) => string} key @returns {[string, T[]][]} */
function groupBy(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return [...groups];
}

/** @template T @param {T[]} items @param {(item: T) => number | undefined} value */
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
