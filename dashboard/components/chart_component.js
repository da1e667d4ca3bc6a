function loadPlotly(url) {
  return (window.burnlinePlotly ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    document.head.append(Object.assign(script, { src: url, onload: resolve, onerror: reject }));
  }));
}

export default function ({ parentElement, data, setTriggerValue }) {
  const element = parentElement.querySelector(".bl-chart");
  element.style.height = `${data.height}px`;
  element.report = (link) => setTriggerValue("action", { link });
  element.wanted = data.figure;
  loadPlotly(data.plotly).then(async () => {
    const shown = element.wanted + getComputedStyle(element).color;
    if (element.shown === shown) return;
    element.shown = shown;
    await drawChart(element, JSON.parse(element.wanted));
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", ({ points }) => {
      // A mark is drawn after the areas that it stands on, and is what was aimed at.
      const point = points.filter((each) => each.customdata).sort((a, b) => b.curveNumber - a.curveNumber)[0];
      const link = point?.data.meta; // where a click leads, but for the one value that each point holds
      if (link?.page) element.report({ page: link.page, params: { ...link.params, [link.key]: point.customdata } });
    });
  });
}
