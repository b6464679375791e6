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
  const zooms = async figure => {
    const over = figure.querySelector(".u-over"), box = over.getBoundingClientRect();
    const after = async (...events) => {
      for (const [type, share] of events) {
        over.dispatchEvent(new MouseEvent(type, { bubbles: true, movementX: 1, clientX: box.left + share * box.width, clientY: box.top + 5 }));
      }
      await Promise.resolve();
      return figure.querySelector("canvas").toDataURL();
    };
    const whole = await after(["dblclick", 0]);
    return (await after(["mousedown", 0.2], ["mousemove", 0.7], ["mouseup", 0.7])) !== whole && (await after(["dblclick", 0])) === whole;
  };
  const figures = new Map();
  for (const button of [undefined, ...document.querySelectorAll("nav button")]) {
    button?.click();
    await Promise.resolve(); // uPlot draws in a microtask
    for (const figure of document.querySelectorAll("figure")) {
      if (figures.has(figure)) continue;
      figures.set(figure, {
        title: figure.querySelector("b").textContent, zooms: await zooms(figure),
        drawn: colored(figure.querySelector("canvas")), hover: hover(figure.querySelector(".u-over")),
      });
    }
  }
  document.body.textContent = "PROBE " + encodeURIComponent(JSON.stringify({
    figures: [...figures.values()],
    fetched: performance.getEntriesByType("resource").map(entry => entry.name),
    foreign: document.querySelectorAll("img, a").length,
    text: document.querySelector("main").textContent,
  })) + " END";
});
