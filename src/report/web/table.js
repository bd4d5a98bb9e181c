// Tables that sort by any column and grow on request.

/**
 * @template T
 * @typedef {{title: string, value: (row: T) => string | number, show?: (row: T) => Child,
 *   numeric?: boolean}} Column
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/**
 * @template T
 * @param {string} id @param {Column<T>[]} columns @param {T[]} rows @param {number} firstRows
 */
function table(id, columns, rows, firstRows = FIRST_ROWS) {
  const choice = choices.tables.get(id) ?? { column: -1, falling: false, rows: firstRows };
  const sorter = columns[choice.column];
  const sorted = [...rows];
  choices.tables.set(id, choice);
  if (sorter) {
    sorted.sort((a, b) => compare(sorter.value(a), sorter.value(b)) * (choice.falling ? -1 : 1));
  }

  const headings = columns.map((column, index) => {
    const sort = () => {
      choice.falling = choice.column === index ? !choice.falling : Boolean(column.numeric);
      choice.column = index;
      redraw();
    };
    const cell = el(
      column.numeric ? "th.number" : "th",
      button("", `${id} column ${index}`, sort, column.title),
    );
    if (column === sorter) {
      cell.setAttribute("aria-sort", choice.falling ? "descending" : "ascending");
    }
    return cell;
  });
  /** @param {T} row */
  const cells = (row) =>
    columns.map(({ value, show, numeric }) =>
      el(numeric ? "td.number" : "td", show ? show(row) : String(value(row))),
    );
  const body = sorted.slice(0, choice.rows).map((row) => el("tr", ...cells(row)));
  const rest = rows.length - body.length;
  const grow = () => {
    choice.rows += MORE_ROWS;
    redraw();
  };
  return el(
    "div.table",
    el("table", el("thead", el("tr", ...headings)), el("tbody", ...body)),
    rest > 0 && button(".more", `${id} more`, grow, `Show more (${WHOLE.format(rest)} left)`),
  );
}

/** Buttons for the first few of these nodes. @param {string} id @param {string[]} keys */
function hostLinks(id, keys) {
  const links = keys.slice(0, 4).map((key) => {
    const host = hostsByKey.get(key);
    const name = host && isPlanned(host) ? `${host.name} (${host.type})` : key;
    return host ? button(".link", `${id} ${key}`, () => select(key), name) : el("span", key);
  });
  const rest = keys.length - links.length;
  return el("span.links", ...links, rest > 0 && el("span.note", `and ${rest} more`));
}
