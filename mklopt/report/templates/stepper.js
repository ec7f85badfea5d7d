// The slider. Names from the data go in through textContent only, so they stay text.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function drawCurve(svg, run, step) {
  const known = run.heights.filter((height) => height !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const x = (i) => 66 + (404 * i) / Math.max(run.heights.length - 1, 1);
  const y = (height) => (height === null ? 30 : 234 - (204 * (height - low)) / (high - low || 1));
  const points = run.heights.map((height, i) => `${x(i)},${y(height)}`);
  const tick = (height) => (!known.length ? "" : run.convex ? (10 ** height).toExponential(0) : height.toPrecision(4));
  svg.querySelector(".caption").textContent = run.convex ? "certified relative gap" : "objective";
  svg.querySelector(".high").textContent = tick(high);
  svg.querySelector(".low").textContent = tick(low);
  svg.querySelector(".whole").setAttribute("points", points.join(" "));
  svg.querySelector(".past").setAttribute("points", points.slice(0, step + 1).join(" "));
  svg.querySelector("circle").setAttribute("cx", x(step));
  svg.querySelector("circle").setAttribute("cy", y(run.heights[step]));
}

function drawBars(box, run, step) {
  const most = Math.max(...run.weights.flat().map(Math.abs)) || 1;
  const rows = (run.weights[step] ?? []).flatMap((weight, i) => {
    const bar = element("div", weight < 0 ? "bar negative" : "bar");
    bar.style.width = `${(100 * Math.abs(weight)) / most}%`;
    return [element("span", "name", run.names[i]), bar, element("span", "weight", weight ? weight.toPrecision(3) : "0")];
  });
  box.replaceChildren(...rows);
}

for (const stepper of document.querySelectorAll(".stepper")) {
  const find = (selector) => stepper.querySelector(selector);
  const [runs, choice, slider] = [JSON.parse(find("script").textContent), find("select"), find("input")];
  slider.oninput = () => {
    const [run, step] = [runs[choice.selectedIndex], Number(slider.value)];
    const facts = run.facts.map(([name, values]) => element("div", "", name, element("output", "", values[step])));
    find(".facts").replaceChildren(...facts);
    drawCurve(find("svg"), run, step);
    drawBars(find(".bars"), run, step);
  };
  choice.onchange = () => {
    const run = runs[choice.selectedIndex];
    stepper.style.setProperty("--solver", run.colour);
    slider.max = run.heights.length - 1;
    slider.value = slider.max;
    slider.oninput();
  };
  choice.onchange();
}
