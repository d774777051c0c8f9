// The slowest compiles, and a timeline of the build.

const STEP_COLOURS = { compile: "blue", host: "green", link: "red", bundle: "amber", embed: "purple" };
const LONGEST_PAUSE = 2; // Seconds with nothing running, after which a new build is taken to start.

function showCompiles(steps) {
  const seconds = (title, key) =>
    ({ title, width: 62, value: (step) => step[key], show: (step) => formatSeconds(step[key]) });
  const sources = (step) => (step.members.length ? step.members.join(", ") : step.name);
  const show = (step) => element("span", { class: "name" },
    step.members.length > 1 ? `${step.members.length}: ${sources(step)}` : sources(step));
  const columns = [
    { title: "Sources", text: true, value: sources, show },
    { title: "For", text: true, width: 70, value: (step) => (step.step === "host" ? "host" : step.arch) },
    seconds("Time", "wall"),
    seconds("CPU", "cpu"),
    { title: "Memory", width: 78, value: (step) => step.memory, show: (step) => formatBytes(step.memory) },
  ];
  const rows = steps.filter((step) => step.step === "compile" || step.step === "host");
  const table = new Table({ columns, rows, sortBy: "Time", visibleRows: 10 });
  fillSection("compiles", "Slowest compiles", table.tools, rows.length ? table.node : note("No times were recorded."));
}

// Puts each step in the first free lane, and closes the pauses between builds.
function layOutSteps(steps) {
  const layout = { bars: [], pauses: [], length: 0 };
  const laneEnds = [];
  let skipped = 0;
  for (const step of steps.toSorted((a, b) => a.start - b.start)) {
    if (step.start - skipped > layout.length + LONGEST_PAUSE) {
      skipped = step.start - layout.length;
      layout.pauses.push(layout.length);
    }
    const from = step.start - skipped;
    const free = laneEnds.findIndex((end) => end <= from + 1e-6);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = from + step.wall;
    layout.length = Math.max(layout.length, from + step.wall);
    layout.bars.push({ step, lane, from, to: from + step.wall });
  }
  const lanes = laneEnds.length;
  return { ...layout, lanes, laneHeight: Math.max(3, Math.min(26, Math.floor(360 / lanes))) };
}

function drawTicks(context, length, x, top) {
  const steps = [0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800];
  const step = steps.find((seconds) => x(seconds) >= 70) ?? 3600;
  for (let tick = 0; x(tick * step) + 40 < x(length); ++tick) {
    const seconds = Number((tick * step).toFixed(2));
    context.fillRect(x(seconds), top, 1, 16);
    context.fillText(step < 60 ? `${seconds} s` : `${seconds / 60} min`, x(seconds) + 4, top + 14);
  }
}

function drawTimeline(canvas, { bars, pauses, length, lanes, laneHeight }) {
  const [width, top] = [canvas.clientWidth, lanes * laneHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: (top + 18) * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const x = (seconds) => (seconds / length) * width;
  for (const [kind, group] of groupBy(bars, (bar) => bar.step.step)) {
    context.fillStyle = style.getPropertyValue(`--${STEP_COLOURS[kind] ?? "teal"}`);
    for (const { lane, from, to } of group)
      context.fillRect(x(from), lane * laneHeight, Math.max(1, x(to - from) - 1), laneHeight - 1);
  }
  context.fillStyle = style.getPropertyValue("--text");
  for (const pause of pauses) context.fillRect(x(pause) - 1, 0, 2, top + 4);
  context.fillStyle = style.getPropertyValue("--faint");
  context.font = `11px ${style.fontFamily}`;
  drawTicks(context, length, x, top);
}

function describeStepAt(event, { bars, length, laneHeight }) {
  const pixel = length / event.target.clientWidth;
  const [time, lane] = [event.offsetX * pixel, Math.floor(event.offsetY / laneHeight)];
  const step = bars.find((bar) => bar.lane === lane && bar.from <= time && time <= bar.to + pixel)?.step;
  return step && [formatSeconds(step.wall), step.step, step.arch, step.name, ...step.members].join("  ");
}

function showTimeline(layout) {
  if (!layout.bars.length) return fillSection("timeline", "Build timeline", [], note("No times were recorded."));
  const pauses = layout.pauses.length ? " An upright line stands for a pause, as between two builds." : "";
  const hint = `The last run of every step. Point at one to see what it is.${pauses}`;
  const caption = element("p", { id: "step", class: "note" }, hint);
  const mousemove = (event) => (caption.textContent = describeStepAt(event, layout) ?? hint);
  const canvas = element("canvas", { role: "img", "aria-label": "Build timeline", mousemove });
  const legend = Object.entries(STEP_COLOURS).map(([kind, colour]) =>
    element("span", { class: "note" }, swatch(`var(--${colour})`), ` ${kind}`));
  fillSection("timeline", "Build timeline", legend, canvas, caption);
  drawTimeline(canvas, layout);
  addEventListener("resize", () => drawTimeline(canvas, layout));
}
