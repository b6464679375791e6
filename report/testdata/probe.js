// Added to a page by the browser test: visits every cell, and replaces the page by what it found.
addEventListener("load", async () => {
  const colored = canvas => {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return pixels.some((red, i) => i % 4 === 0 && pixels[i + 3] > 200 && Math.abs(red - pixels[i + 2]) > 100);
  };
  const hover = over => {
    const box = over.getBoundingClientRect();
    for (let step = 0; step < 400; step++) {
      const at = { clientX: box.left + (box.width * ((step % 20) + 0.5)) / 20, clientY: box.top + (box.height * (step + 0.5)) / 400 };
      over.dispatchEvent(new MouseEvent("mousemove", at));
      if (!document.getElementById("tip").hidden) return document.getElementById("tip").textContent;
    }
    return "";
  };
  const figures = new Map();
  for (const button of [undefined, ...document.querySelectorAll("nav button")]) {
    button?.click();
    await Promise.resolve(); // uPlot draws in a microtask
    for (const figure of document.querySelectorAll("figure")) {
      const title = figure.querySelector("b").textContent;
      figures.set(figure, { title, drawn: colored(figure.querySelector("canvas")), hover: hover(figure.querySelector(".u-over")) });
    }
  }
  document.body.textContent = "PROBE " + encodeURIComponent(JSON.stringify({
    figures: [...figures.values()],
    fetched: performance.getEntriesByType("resource").map(entry => entry.name),
    foreign: document.querySelectorAll("img, a").length,
    text: document.querySelector("main").textContent,
  })) + " END";
});
