// A table that sorts and filters. Only the rows in view exist, so its length costs nothing.
//
// A column has a `title` and gives a row's `value`, by which it sorts. It may also have `show`,
// which gives the cell's content; a `width`; a `hint`; `text`, if it holds words; and `ascending`, if low
// numbers come first.

const ROW_HEIGHT = 26;
const NARROWEST_NAMES = 200;
const collator = new Intl.Collator("en", { numeric: true });

class Table {
  constructor({ columns, rows, sortBy, visibleRows, onChoose }) {
    Object.assign(this, { columns, rows, visibleRows, onChoose, words: [] });
    this.headers = columns.map((column) => this.header(column));
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, this.headers));
    const width = sum(columns, (column) => column.width ?? NARROWEST_NAMES);
    const style = `--height:${(visibleRows + 1) * ROW_HEIGHT}px;--width:${width}px`;
    this.node = element("div", { class: "scroller", style, scroll: () => this.draw() },
      element("table", {}, head, this.body));
    this.count = element("span", { class: "note count" });
    const input = (event) => this.filter(event.target.value);
    this.tools = [this.count,
      element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input })];
    this.sort(columns.find((column) => column.title === sortBy));
  }

  header(column) {
    const style = column.width && `width:${column.width}px`;
    return element("th", { class: column.text && "text", style, title: column.hint },
      element("button", { click: () => this.sort(column) }, column.title));
  }

  sort(column) {
    this.ascending = column === this.sortedBy ? !this.ascending : column.text || column.ascending;
    this.sortedBy = column;
    const compare = column.text ? collator.compare : (a, b) => (a > b) - (a < b);
    const sign = this.ascending ? 1 : -1;
    this.rows = this.rows.toSorted((a, b) => sign * compare(column.value(a), column.value(b)));
    for (const header of this.headers) header.removeAttribute("aria-sort");
    const order = this.ascending ? "ascending" : "descending";
    this.headers[this.columns.indexOf(column)].setAttribute("aria-sort", order);
    this.refresh();
  }

  filter(text) {
    this.words = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.refresh();
  }

  matches(row) {
    const columns = this.columns.filter((column) => column.text);
    const text = columns.map((column) => column.value(row)).join(" ").toLowerCase();
    return this.words.every((word) => text.includes(word));
  }

  refresh() {
    this.shown = this.words.length ? this.rows.filter((row) => this.matches(row)) : this.rows;
    const all = formatNumber(this.rows.length);
    this.count.textContent = this.words.length ? `${formatNumber(this.shown.length)} of ${all}` : all;
    this.node.scrollTop = 0;
    this.draw();
  }

  choose(row) {
    this.chosen = row;
    this.onChoose(row);
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / ROW_HEIGHT) - this.visibleRows);
    const rows = this.shown.slice(first, first + 3 * this.visibleRows);
    const gap = (count) => element("tr", { style: `height:${count * ROW_HEIGHT}px` });
    const hadFocus = this.body.contains(document.activeElement);
    this.body.replaceChildren(
      gap(first), ...rows.map((row) => this.line(row)), gap(this.shown.length - first - rows.length));
    if (hadFocus) this.body.querySelector(".chosen")?.focus({ preventScroll: true });
  }

  line(row) {
    const choosing = this.onChoose && {
      tabindex: 0,
      class: row === this.chosen ? "chosen" : undefined,
      click: () => this.choose(row),
      keydown: (event) => event.key === "Enter" && this.choose(row),
    };
    return element("tr", choosing, this.columns.map((column) => this.cell(column, row)));
  }

  cell(column, row) {
    const value = column.value(row);
    const content = column.show ? column.show(row) : column.text ? value : formatNumber(value);
    if (column.text) return element("td", { class: "text", title: value }, content);
    return element("td", { class: value === 0 ? "zero" : undefined }, content);
  }
}
