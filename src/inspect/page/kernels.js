// The tables of kernels and device functions, and the explanation of one kernel.

const FIGURES = {
  registers: { title: "Regs", hint: "Registers per thread", width: 50 },
  accumulation_registers: { title: "AGPR", hint: "Accumulation registers", width: 52, optional: true },
  scalar_registers: { title: "SGPR", hint: "Scalar registers", width: 52, optional: true },
  spills: { title: "Spills", hint: "Spills to the stack", width: 52 },
  scalar_spills: { title: "S-spills", hint: "Scalar spills", width: 64, optional: true },
  stack: { title: "Stack", hint: "Stack per thread", width: 62, bytes: true },
  shared_memory: { title: "Shared", hint: "Static shared memory", width: 70, bytes: true },
  code_size: { title: "Code", hint: "Size of its own code", width: 74, bytes: true },
};
const MAP_COLOURS = ["blue", "green", "amber", "purple", "teal", "red"].map((c) => `var(--${c})`);

const figureText = (key, value) => (FIGURES[key].bytes ? formatBytes(value) : formatNumber(value));
const isUnbounded = (item, key) => key === "stack" && item.unbounded_stack;
const limitsOf = (kernel) => kernel.occupancy?.limited_by.join(", ").replaceAll("_", " ") ?? "";

function figureColumn(key) {
  const { title, hint, width } = FIGURES[key];
  const show = (item) => {
    const text = figureText(key, item[key]) + (isUnbounded(item, key) ? "+" : "");
    const alarming = isUnbounded(item, key) || (key === "spills" && item[key] > 0);
    return alarming ? element("span", { class: "bad" }, text) : text;
  };
  const value = (item) => (isUnbounded(item, key) ? Infinity : item[key]);
  return { title, hint, width, show, value };
}

function columnsFor(items, title) {
  const show = (item) => element("span", { class: "name" }, item.name);
  const isUseful = (key) => !FIGURES[key].optional || items.some((item) => item[key]);
  return [{ title, text: true, value: (item) => item.name, show },
    ...Object.keys(FIGURES).filter(isUseful).map(figureColumn)];
}

function occupancyMeter({ occupancy }) {
  if (!occupancy) return "unknown";
  const colour = occupancy.percent >= 75 ? "green" : occupancy.percent >= 40 ? "amber" : "red";
  return element("span", { class: "meter" },
    track(segment(0, occupancy.percent / 100, `var(--${colour})`)),
    `${Math.round(occupancy.percent)}%`);
}

function showKernels(arch) {
  const occupancy = (kernel) => kernel.occupancy?.percent ?? Infinity;
  const columns = [...columnsFor(arch.kernels, "Kernel"),
    { title: "Occupancy", width: 98, ascending: true, value: occupancy, show: occupancyMeter },
    { title: "Limited by", width: 122, text: true, value: limitsOf }];
  const onChoose = (kernel) => explainKernel(arch, kernel);
  const table = new Table({ columns, rows: arch.kernels, sortBy: "Occupancy", visibleRows: 13, onChoose });
  fillSection("kernels", "Kernels", table.tools, table.node);
  if (arch.kernels.length) table.choose(table.shown[0]);
  else fillSection("detail", "Why", [], note("This architecture has no kernel in machine code."));
}

function showFunctions(arch) {
  const columns = columnsFor(arch.functions, "Function");
  const table = new Table({ columns, rows: arch.functions, sortBy: "Regs", visibleRows: 10 });
  const none = note("No device function has figures of its own.");
  fillSection("functions", "Device functions", table.tools, arch.functions.length ? table.node : none);
}

function describeOccupancy(kernel) {
  if (!kernel.occupancy) return "The limits of this processor are not known.";
  const { waves, max_waves, unit, block_size } = kernel.occupancy;
  const limits = limitsOf(kernel) && `, limited by ${limitsOf(kernel)}`;
  return `${waves} of ${max_waves} ${unit} with blocks of ${block_size}${limits}.`;
}

function causeRow(kernel, key, cause) {
  const total = key === "code_size" ? kernel.reachable_code_size : kernel[key];
  const amount = isUnbounded(kernel, key) ? "unbounded" : figureText(key, total);
  const share = cause.value === total ? "" : `${figureText(key, cause.value)} in `;
  const isOwn = cause.function === kernel.name;
  const chain = cause.chain.length > 2 &&
    element("small", {}, `through ${cause.chain.slice(1).join(" \u203a ")}`);
  return element("div", { class: "cause" },
    element("span", { class: "note" }, FIGURES[key].title),
    element("b", {}, amount),
    element("div", {}, share, isOwn ? "the kernel itself" : element("code", {}, cause.function), chain));
}

function sharedMap(kernel) {
  const variables = kernel.shared_memory_map;
  if (!variables?.length) return [];
  const colour = (index) => MAP_COLOURS[index % MAP_COLOURS.length];
  const place = ({ address, size, name }, index) => size > 0 && address !== null &&
    segment(address / kernel.shared_memory, (address + size) / kernel.shared_memory, colour(index), name);
  const row = (variable, index) =>
    element("div", { class: "variable", title: variable.chain.join(" \u203a ") },
      swatch(colour(index)),
      element("span", { class: "note" }, variable.address ?? "?"),
      element("span", {}, variable.dynamic ? "dynamic" : formatBytes(variable.size)),
      element("code", {}, variable.name));
  return [element("h3", {}, "Shared memory map"),
    element("span", { class: "track map" }, variables.map(place)), variables.map(row)];
}

function explainKernel(arch, kernel) {
  const causes = Object.entries(kernel.causes ?? {}).map(([key, cause]) => causeRow(kernel, key, cause));
  const file = arch.images[kernel.image].file;
  const reach = kernel.reachable_functions && ` Reaches ${counted(kernel.reachable_functions, "function")}.`;
  fillSection("detail", "Why", [],
    element("code", { title: `${kernel.symbol} in ${file}` }, element("b", {}, kernel.name)),
    note(describeOccupancy(kernel) + (reach || "")),
    kernel.causes ? causes : note("Its image has no call graph: fatlink did not link it."),
    sharedMap(kernel));
}
