// Draws each <figure class="chart"> of templates/chart.html, also those that are added to the page later.
// A chart whose definition changes is redrawn in place, without a flicker.
(() => {
  "use strict";

  // Plotly's toolbar can link to its makers' site, so the figure has buttons of its own.
  const CONFIG = { displayModeBar: false, typesetMath: false, showTips: false };
  const PLOT_HEIGHT_PX = 330;
  const DOWNLOAD_WIDTH_PX = 720;
  const drawn = new Map(); // plot element -> { definition, width }
  const sources = new WeakMap(); // figure -> the text node of its definition, which a live page replaces on a change

  // The legend wraps, so the chart grows by its height rather than squeezing the curves.
  async function render(plot, { data, layout }, width) {
    const ownHeight = layout.meta.height ?? PLOT_HEIGHT_PX;
    const sized = { ...structuredClone(layout), width, height: plot.layout?.height ?? ownHeight };
    plot.style.minHeight = layout.meta.height ? "0" : "";
    sized.legend = { ...sized.legend, maxheight: 2000 };
    await Plotly.react(plot, structuredClone(data), sized, CONFIG);
    const height = ownHeight + Math.ceil(plot.querySelector(".legend .bg")?.height.baseVal.value ?? 0);
    if (plot.layout && height !== sized.height) await Plotly.relayout(plot, { height });
  }

  // A hidden chart has no width, and is drawn when it gets one.
  function refresh(plot) {
    const state = drawn.get(plot);
    if (!state || !plot.clientWidth || plot.clientWidth === state.width) return;
    state.width = plot.clientWidth;
    return render(plot, state.definition, state.width);
  }

  const resizes = new ResizeObserver((entries) =>
    requestAnimationFrame(() => entries.forEach(({ target }) => refresh(target))),
  );

  // Printing lays the page out anew, and does not wait for a ResizeObserver.
  function refreshAll() {
    for (const plot of drawn.keys()) refresh(plot);
  }

  function drawNew() {
    for (const plot of drawn.keys()) {
      if (plot.isConnected) continue;
      resizes.unobserve(plot);
      drawn.delete(plot);
      Plotly.purge(plot);
    }
    for (const figure of document.querySelectorAll("figure.chart")) {
      const source = figure.querySelector('script[type="application/json"]').firstChild;
      if (sources.get(figure) === source) continue;
      sources.set(figure, source);
      const plot = figure.querySelector(".chart-plot");
      drawn.set(plot, { definition: JSON.parse(source.data), width: 0 });
      resizes.observe(plot);
      refresh(plot);
    }
  }

  function download(figure, format) {
    const plot = figure.querySelector(".chart-plot");
    const { data, layout } = structuredClone(drawn.get(plot).definition);
    layout.title = { text: layout.meta.title, x: 0.01, y: 0.98, yanchor: "top", font: { size: 15 } };
    layout.margin.t = 40;
    for (const trace of data) if (trace.meta?.inKey) trace.showlegend = true;
    layout.legend = { ...layout.legend, orientation: "v", x: 1.02, yanchor: "top" };
    const title = figure.querySelector("figcaption strong").textContent;
    const filename = title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "chart";
    const size = { width: DOWNLOAD_WIDTH_PX, height: Math.max(420, (layout.meta.height ?? 0) + 40), scale: format === "png" ? 3 : 1 };
    return Plotly.downloadImage({ data, layout, config: CONFIG }, { format, filename, ...size });
  }

  function start() {
    drawNew();
    new MutationObserver(drawNew).observe(document.body, { childList: true, subtree: true });
    document.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-chart-download]");
      if (button) download(button.closest("figure.chart"), button.dataset.chartDownload);
    });
  }

  window.plaxiumCharts = { refreshAll };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
