"use strict";
// Text from a program or a model only ever reaches the page through textContent.

const MARGIN = { left: 48, right: 14, top: 18, bottom: 20 };
const TOKENS = new RegExp(
  "(?<comment>#.*)|(?<string>\"[^\"]*\"|'[^']*')|\\b(?<keyword>and|as|break|class|continue|def|elif" +
    "|else|except|finally|for|from|if|import|in|is|lambda|not|or|raise|return|try|while|with)\\b",
  "g",
);

const all = (root, selector) => [...root.querySelectorAll(selector)];
const dataOf = (root) => JSON.parse(root.querySelector("script").textContent);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const loadOf = ([x, y, z]) => x.map((_, i) => Math.hypot(x[i], y[i], z[i]));
const pathOf = (xs, ys) => "M" + xs.map((x, i) => `${x.toFixed(1)},${ys[i].toFixed(1)}`).join("L");
const lastUpTo = (times, time) => times.findLastIndex((at) => at <= time + 1e-4);

function nearest(times, time) {
  const before = Math.max(lastUpTo(times, time), 0);
  return times[before + 1] - time < time - times[before] ? before + 1 : before;
}

function draw(parent, name, attributes, text = "") {
  const node = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

/** Curves of force over time, and a cursor that tells `onSeek` where it is. */
class Plot {
  constructor(svg, curves, { marks = [], limit = null }, onSeek) {
    Object.assign(this, { svg, curves, marks, onSeek, held: false });
    const values = curves.flatMap((curve) => curve.values);
    this.first = Math.min(0, ...curves.map((curve) => curve.times[0] ?? 0));
    this.last = Math.max(this.first + 0.01, ...curves.map((curve) => curve.times.at(-1) ?? 0));
    const peak = Math.max(3, ...values);
    this.limit = limit && limit < 2 * peak ? limit : null;
    this.low = 1.08 * Math.min(0, ...values);
    this.high = 1.08 * Math.max(peak, this.limit ?? 0);
    this.time = this.first;
    svg.setAttribute("aria-valuemin", this.first);
    svg.setAttribute("aria-valuemax", this.last);
    svg.onpointermove = (event) => (event.buttons || !this.held) && this.point(event);
    svg.onpointerdown = (event) => {
      this.held = true;
      this.point(event);
    };
    svg.onpointerleave = () => (this.held = false);
    svg.onkeydown = (event) => {
      const step = (this.last - this.first) / (event.shiftKey ? 20 : 400);
      const move = { ArrowLeft: -step, ArrowRight: step, Home: -Infinity, End: Infinity }[event.key];
      if (!move) return;
      event.preventDefault();
      this.seek(this.time + move);
    };
    new ResizeObserver(() => this.redraw()).observe(svg);
    this.redraw();
  }

  x(time) {
    return MARGIN.left + ((time - this.first) / (this.last - this.first)) * this.width;
  }

  redraw() {
    const { svg } = this;
    if (!svg.clientWidth) return;
    this.width = svg.clientWidth - MARGIN.left - MARGIN.right;
    const [left, right] = [MARGIN.left, MARGIN.left + this.width];
    const [top, bottom] = [MARGIN.top, svg.clientHeight - MARGIN.bottom];
    const y = (force) => bottom - ((force - this.low) / (this.high - this.low)) * (bottom - top);
    const across = (force, kind) =>
      draw(svg, "line", { x1: left, x2: right, y1: y(force), y2: y(force), class: kind });
    const upright = (x, kind) => draw(svg, "line", { x1: x, x2: x, y1: top, y2: bottom, class: kind });
    const label = (x, y, anchor, text, kind = "") =>
      draw(svg, "text", { x, y, "text-anchor": anchor, class: kind }, text);
    svg.replaceChildren();
    for (const force of ticks(this.low, this.high, 7)) {
      across(force, "");
      label(left - 6, y(force) + 4, "end", `${force} N`);
    }
    for (const time of ticks(this.first, this.last, Math.max(2, this.width / 80))) {
      label(this.x(time), bottom + 15, "middle", `${time} s`);
    }
    if (this.limit) {
      across(this.limit, "trouble");
      label(left + 4, y(this.limit) + 13, "start", "limit", "trouble");
    }
    // Where labels crowd, trouble comes first, and then what happened last.
    const taken = [];
    for (const [time, kind, trouble] of this.marks.toReversed().sort((a, b) => b[2] - a[2])) {
      const x = this.x(time);
      const half = 3.6 * kind.length;
      const middle = Math.min(x, right + MARGIN.right - half);
      upright(x, trouble ? "trouble" : "mark");
      if (taken.some(([at, room]) => Math.abs(at - middle) < room + half)) continue;
      label(middle, top - 5, "middle", kind, trouble ? "trouble" : "");
      taken.push([middle, half + 4]);
    }
    for (const { times, values, kind } of this.curves.toReversed()) {
      if (!times.length) continue;
      draw(svg, "path", { d: pathOf(times.map((time) => this.x(time)), values.map(y)), class: kind });
    }
    this.cursor = upright(0, "cursor");
    this.seek(this.time, false);
  }

  point(event) {
    const x = event.clientX - this.svg.getBoundingClientRect().left - MARGIN.left;
    this.seek(this.first + (x / this.width) * (this.last - this.first));
  }

  seek(time, tell = true) {
    this.time = clamp(time, this.first, this.last);
    this.cursor.setAttribute("transform", `translate(${this.x(this.time)})`);
    this.svg.setAttribute("aria-valuenow", this.time.toFixed(3));
    const card = this.svg.parentElement;
    card.querySelector(".clock").textContent = `${this.time.toFixed(2)} s`;
    all(card, ".series output").forEach((output, index) => {
      const { times, values } = this.curves[index];
      const within = this.time <= times.at(-1);
      output.textContent = within ? `${values[nearest(times, this.time)].toFixed(1)} N` : "";
    });
    // The last event may come a tick after the last force.
    if (tell) this.onSeek(this.time === this.last ? this.last + 0.1 : this.time);
  }
}

/** Marks one row of a list, and scrolls the list, but never the page, to show it. */
function highlight(list, row) {
  const earlier = list?.querySelector(".current");
  if (!list || earlier === row) return;
  earlier?.classList.remove("current");
  if (!row) return;
  row.classList.add("current");
  const top = row.offsetTop - list.scrollTop;
  if (top < 0 || top + row.offsetHeight > list.clientHeight) {
    list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
}

function colour(line) {
  const text = line.textContent;
  let done = 0;
  line.replaceChildren();
  for (const found of text.matchAll(TOKENS)) {
    line.append(text.slice(done, found.index));
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    draw(line, "span", { class: kind }, found[0]);
    done = found.index + found[0].length;
  }
  line.append(text.slice(done));
}

function startPlayer(card) {
  const data = dataOf(card);
  const [program, timeline] = [".program", ".timeline"].map((name) => card.querySelector(name));
  const rows = all(timeline, "div");
  const rowTimes = rows.map((row) => Number(row.dataset.time));
  const lineTimes = data.lines.map(([time]) => time);
  const curves = [loadOf(data.force), ...data.force].map((values, index) => ({
    times: data.time,
    values,
    kind: ["load", "x", "y", "z"][index],
  }));
  const plot = new Plot(card.querySelector(".plot"), curves, data, (time) => {
    for (const figure of all(card, ".cameras figure")) {
      const film = data.films[figure.dataset.camera];
      // Frames can be many seconds apart, and one from well after the cursor would mislead.
      const soon = film.filter(([at]) => at < time + 0.5);
      figure.style.visibility = soon.length ? "" : "hidden";
      if (!soon.length) continue;
      const [taken, picture] = soon[nearest(soon.map(([at]) => at), time)];
      const [image, caption] = figure.children;
      if (image.src !== picture) image.src = picture;
      caption.textContent = `${figure.dataset.camera} camera, ${taken.toFixed(2)} s`;
    }
    highlight(program, program?.children[data.lines[lastUpTo(lineTimes, time)]?.[1] - 1]);
    highlight(timeline, rows[lastUpTo(rowTimes, time)]);
  });
  const trouble = new Set(data.marks.filter((mark) => mark[2]).map((mark) => mark[1]));
  rows.forEach((row, index) => {
    row.classList.toggle("trouble", trouble.has(row.dataset.kind));
    row.onclick = () => {
      plot.seek(rowTimes[index]);
      highlight(timeline, row);
    };
  });
  for (const figure of all(card, ".cameras figure")) {
    figure.onclick = () => figure.parentElement.prepend(figure.parentElement.lastElementChild);
  }
  playWith(card.querySelector("button"), plot);
  plot.seek(data.start);
}

function playWith(button, plot) {
  let frame = 0;
  const stop = () => {
    cancelAnimationFrame(frame);
    frame = 0;
    button.textContent = "Play";
  };
  const advance = (before) => {
    frame = requestAnimationFrame(() => {
      const now = performance.now();
      plot.seek(plot.time + (now - before) / 1000);
      if (plot.time < plot.last && button.offsetParent) advance(now);
      else stop();
    });
  };
  button.onclick = () => {
    if (frame) return stop();
    if (plot.time === plot.last) plot.seek(plot.first);
    button.textContent = "Pause";
    advance(performance.now());
  };
}

function startOverlay(card) {
  const curves = dataOf(card).map(({ time, force }, index) => ({
    times: time,
    values: loadOf(force),
    kind: `side${index}`,
  }));
  new Plot(card.querySelector(".plot"), curves, {}, () => {});
}

/** All on one scale, so that a hard rollout stands out from a gentle one. */
function drawSparks() {
  const sparks = all(document, ".spark").map((svg) => {
    const { time, force } = dataOf(document.querySelector(`${svg.parentElement.hash} > .player`));
    return { svg, time, load: loadOf(force) };
  });
  const peak = Math.max(1, ...sparks.map(({ load }) => Math.max(...load)));
  const longest = Math.max(0.01, ...sparks.map(({ time }) => time.at(-1)));
  for (const { svg, time, load } of sparks) {
    const xs = time.map((at) => (200 * at) / longest);
    draw(svg, "path", { d: pathOf(xs, load.map((force) => 25 - (24 * force) / peak)) });
  }
}

const started = new Set();

function show() {
  const articles = all(document, "article");
  const withId = (id) => articles.find((article) => article.id === id);
  const chosen = withId(location.hash.slice(1)) ?? withId(document.querySelector("main").dataset.first);
  if (!chosen) return;
  for (const article of articles) article.hidden = article !== chosen;
  for (const link of all(document, "nav a")) {
    link.ariaCurrent = link.hash === `#${chosen.id}` ? "page" : null;
  }
  if (started.has(chosen)) return;
  started.add(chosen);
  all(chosen, ".program div").forEach(colour);
  all(chosen, ".player").forEach(startPlayer);
  all(chosen, ".overlay").forEach(startOverlay);
}

addEventListener("hashchange", show);
show();
drawSparks();
const current = document.querySelector("nav [aria-current]");
if (current) current.parentElement.scrollTop = current.offsetTop - innerHeight / 2;
