// Fills the page from its data, one architecture at a time.

const report = JSON.parse(byId("data").textContent);
const timeline = layOutSteps(report.steps);

function showTotals(arch) {
  const occupancies = arch.kernels.flatMap((kernel) => kernel.occupancy?.percent ?? []);
  const lowest = occupancies.reduce((a, b) => Math.min(a, b), 100);
  const code = sum([...arch.kernels, ...arch.functions], (item) => item.code_size);
  const totals = [
    ["kernels", formatNumber(arch.kernels.length)],
    ["device functions", formatNumber(arch.functions.length)],
    [`of code for ${arch.arch}`, formatBytes(code)],
    ["lowest occupancy", occupancies.length && `${Math.round(lowest)}%`],
    ["to build", report.steps.length && formatSeconds(timeline.length)],
    ["of CPU time", report.steps.length && formatSeconds(sum(report.steps, (step) => step.cpu))],
  ];
  byId("totals").replaceChildren(...totals.filter(([, value]) => value).map(([label, value]) =>
    element("div", { class: "total" }, element("b", {}, value), label)));
}

function showArch(archs, chosen) {
  byId("archs").replaceChildren(...archs.map((arch) =>
    element("button", { "aria-pressed": arch === chosen, click: () => showArch(archs, arch) }, arch.arch)));
  showTotals(chosen);
  showKernels(chosen);
  showFunctions(chosen);
  showSpecialisations(chosen, report.catalogues);
}

function showReport() {
  document.title = `${report.title}: device report`;
  byId("title").textContent = report.title;
  byId("footer").textContent = `Written by fatlink ${report.fatlink}.`;
  const hasFigures = (arch) => arch.images.some((image) => image.kind !== "intermediate");
  const archs = report.code.architectures.toSorted((a, b) => hasFigures(b) - hasFigures(a));
  showArch(archs, archs[0]);
  showCompiles(report.steps);
  showTimeline(timeline);
}

showReport();
