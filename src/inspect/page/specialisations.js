// How registers and code size vary across specialisations, and with each axis.

// One record for each specialisation that this architecture has, with its figures.
function specialisationsOf(arch, catalogues) {
  const bySymbol = new Map([...arch.functions, ...arch.kernels].map((item) => [item.symbol, item]));
  const figuresOf = ({ name, registers, code_size }) => ({ name, registers, code_size });
  return catalogues.flatMap(({ library, specialisations }) =>
    specialisations.filter((each) => bySymbol.has(each.function)).map((each) => ({
      ...figuresOf(bySymbol.get(each.function)),
      family: catalogues.length > 1 ? `${library}: ${each.family}` : each.family,
      axes: each.axes,
    })));
}

function histogram(items) {
  const most = largest(items, (item) => item.registers);
  const step = [4, 8, 16, 32].find((size) => most / size <= 16) ?? 64;
  const groups = groupBy(items, (item) => Math.max(1, Math.ceil(item.registers / step)));
  const tallest = largest([...groups.values()], (group) => group.length);
  const bins = Array.from({ length: Math.max(1, Math.ceil(most / step)) }, (_, index) => index + 1);
  const bar = (bin) => {
    const count = groups.get(bin)?.length ?? 0;
    const title = `${formatNumber(count)} with ${(bin - 1) * step + 1} to ${bin * step} registers`;
    const style = `height:${(100 * count) / tallest}%;min-height:${Math.min(count, 1)}px`;
    return element("div", { style, title }, count > 0 && element("small", {}, count));
  };
  return [element("div", { class: "histogram" }, bins.map(bar)),
    element("div", { class: "ticks" }, bins.map((bin) => element("span", {}, bin * step)))];
}

function heaviest(items) {
  const top = items.toSorted((a, b) => b.registers - a.registers).slice(0, 10);
  return [element("h3", {}, "The most registers"), top.map((item) =>
    element("div", { class: "axis-row heaviest" },
      element("code", { title: item.name }, item.name),
      track(segment(0, item.registers / top[0].registers, "var(--blue)")),
      element("span", {}, item.registers)))];
}

// For each axis, its name and a map from each of its values to the items that have it.
function groupByAxis(items) {
  const axes = new Set(items.flatMap((item) => Object.keys(item.axes)));
  return [...axes].map((axis) =>
    [axis, groupBy(items.filter((item) => Object.hasOwn(item.axes, axis)), (item) => item.axes[axis])]);
}

// `rowOf` gets the items that have one value of an axis, and gives that row's track, text and hint.
function axisChart(axes, rowOf) {
  const row = ([value, group]) => {
    const [bar, text, title] = rowOf(group);
    return element("div", { class: "axis-row", title },
      element("code", { title: value }, value), bar, element("span", {}, text));
  };
  return element("div", { class: "axes" },
    axes.map(([axis, groups]) => [element("h3", {}, axis), [...groups].map(row)]));
}

function registersByAxis(items) {
  const scale = largest(items, (item) => item.registers) || 1;
  return axisChart(groupByAxis(items), (group) => {
    const counts = group.map((item) => item.registers).sort((a, b) => a - b);
    const [low, median, high] = [counts[0], counts[counts.length >> 1], counts.at(-1)];
    const range = segment(low / scale, high / scale, "color-mix(in srgb, var(--blue) 45%, transparent)");
    const mark = segment(median / scale - 0.015, median / scale, "var(--blue)");
    return [track(range, mark), low === high ? low : `${low}\u2013${high}`, `median ${median}`];
  });
}

function codeByAxis(items) {
  const sizeOf = (group) => sum(group, (item) => item.code_size);
  const axes = groupByAxis(items);
  const scale = largest(axes.flatMap(([, groups]) => [...groups.values()]), sizeOf) || 1;
  return axisChart(axes, (group) => {
    const size = sizeOf(group);
    const hint = `${counted(group.length, "specialisation")} of ${formatBytes(size / group.length)} on average`;
    return [track(segment(0, size / scale, "var(--teal)")), formatBytes(size), hint];
  });
}

function showSpecialisations(arch, catalogues, family = "") {
  const all = specialisationsOf(arch, catalogues);
  const families = [...new Set(all.map((item) => item.family))];
  const chosen = all.filter((item) => !family || item.family === family);
  const items = all.length ? chosen : [...arch.functions, ...arch.kernels];
  const change = (event) => showSpecialisations(arch, catalogues, event.target.value);
  const option = (name) =>
    element("option", { value: name, selected: name === family ? "" : undefined }, name || "All families");
  const menu = families.length > 1 &&
    element("select", { "aria-label": "Family", change }, ["", ...families].map(option));
  fillSection("spread", "Register use", [menu], items.length > 0 && [histogram(items), heaviest(items)]);

  const none = () => note("Axis values come from a spec, and none describes this code.");
  const legend = element("span", { class: "note" }, "range and median");
  fillSection("axis-registers", "Registers by axis value", all.length ? legend : [],
    all.length ? registersByAxis(items) : none());
  fillSection("axis-code", "Code size by axis value", [], all.length ? codeByAxis(items) : none());
}
