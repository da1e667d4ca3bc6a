// Draws a figure in the page's own font and colours. The dashboard and the reports both use it.
async function drawChart(element, figure) {
  const style = getComputedStyle(element);
  const axis = { gridcolor: "rgba(138,148,163,0.2)", zerolinecolor: "rgba(138,148,163,0.5)", automargin: true };
  const template = {
    layout: {
      font: { family: style.fontFamily, color: style.color, size: 13 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hoverlabel: { bgcolor: style.getPropertyValue("--st-background-color") || "white", font: { color: style.color } },
      modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8a94a3", activecolor: style.color },
      xaxis: { ...axis, showgrid: false },
      yaxis: axis,
    },
  };
  const modeBarButtons = [["zoom2d", "pan2d", "autoScale2d", "toImage"]];
  const config = { responsive: true, displaylogo: false, modeBarButtons };
  for (const series of figure.data) if (series.type === "icicle") series.textfont = { color: style.color };
  await Plotly.react(element, figure.data, { ...figure.layout, template }, config);
}
