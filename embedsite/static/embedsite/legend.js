// The map's colours and their legend. A key has a name, a colour, the values of its dots and the filters of its records.
// It shows no count: a theme's records are more than the dots of its colour, and some records await their place.

const NONE = [150, 156, 168];
const PALETTE = [[46, 107, 220], [230, 126, 34], [26, 160, 110], [214, 69, 96], [142, 92, 214], [18, 160, 190], [190, 160, 20], [214, 96, 184], [120, 160, 50], [160, 104, 70], [96, 112, 170], [240, 110, 90]];
// Once the palette is used up, it comes again darker and then lighter.
const SHADES = [(value) => value, (value) => value * 0.6, (value) => value * 0.55 + 115];
const TONES = { complaint: "Complaints", praise: "Praise", request: "Requests", neutral: "Other themes" };
const BANDS = 5;
const date = (day) => new Date(day * 864e5);
const SCALES = {
  rating: {
    colours: [[214, 69, 60], [222, 190, 90], [46, 107, 220]],
    mostValues: 11,
    name: (low, high) => `★ ${low}${high > low ? ` to ${high}` : ""}`,
    filters: ["rating_min", "rating_max"],
    parameter: String,
    missing: "No rating",
  },
  day: {
    colours: [[200, 205, 150], [40, 160, 160], [70, 40, 170]],
    mostValues: BANDS,
    name: (low, high) => new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" }).formatRange(date(low), date(high)),
    filters: ["since", "until"],
    parameter: (day) => date(day).toISOString().slice(0, 10),
    missing: "No date",
  },
};

export function keysOf(points, by) {
  const [keys, none, name] = by === "theme" ? [themeKeys(points), 0, "No theme"] : [bandKeys(points[by], SCALES[by]), null, SCALES[by].missing];
  return points[by].includes(none) ? [...keys, { name, rgb: NONE, values: [none] }] : keys;
}

// One for each broad theme that has dots: by tone, and then the largest first.
function themeKeys({ theme, themes, tones }) {
  const found = new Map();
  for (const [id, dots] of tally(theme.filter(Boolean))) {
    const [, broad, name] = themes[id];
    if (!found.has(broad)) found.set(broad, { name, dots: 0, values: [], filters: { theme: broad }, heading: TONES[tones[broad]] ?? TONES.neutral });
    found.get(broad).values.push(id);
    found.get(broad).dots += dots;
  }
  const keys = [...found.values()].sort((a, b) => b.dots - a.dots);
  keys.forEach((key, n) => (key.rgb = PALETTE[n % PALETTE.length].map(SHADES[Math.floor(n / PALETTE.length) % SHADES.length])));
  const headings = Object.values(TONES);
  if (keys.every(({ heading }) => heading === TONES.neutral)) return keys.map((key) => ({ ...key, heading: undefined }));
  return keys.sort((a, b) => headings.indexOf(a.heading) - headings.indexOf(b.heading));
}

// One for each value, or with many, for each of a few bands with about as many dots. So a stray value squeezes nothing.
function bandKeys(values, scale) {
  const known = values.filter((value) => value !== null);
  const counts = [...tally(known)].sort(([a], [b]) => a - b);
  let [bands, below] = [[], 0];
  counts.forEach(([value, dots], n) => {
    (bands[counts.length > scale.mostValues ? Math.floor((BANDS * below) / known.length) : n] ??= []).push(value);
    below += dots;
  });
  bands = bands.filter(Boolean);
  const [from, to] = scale.filters;
  return bands.map((band, n) => ({
    name: scale.name(band[0], band.at(-1)),
    rgb: blend(scale.colours, bands.length > 1 ? n / (bands.length - 1) : 0.5),
    values: band,
    filters: { [from]: scale.parameter(band[0]), [to]: scale.parameter(band.at(-1)) },
  }));
}

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function blend([low, middle, high], share) {
  const [from, to, part] = share < 0.5 ? [low, middle, share * 2] : [middle, high, share * 2 - 1];
  return from.map((value, n) => value + (to[n] - value) * part);
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// `onpick` gets the key whose dots are to be lit, or nothing for all of them.
export function showLegend(legend, keys, searchAddress, onpick) {
  legend.replaceChildren();
  keys.forEach((key, n) => {
    if (!n || key.heading !== keys[n - 1].heading) {
      legend.append(...(key.heading ? [element("h2", { textContent: key.heading })] : []), element("ul"));
    }
    const button = element("button", { type: "button", className: "swatch", textContent: key.name, title: "Light up its dots", ariaPressed: "false" });
    button.style.setProperty("--series", `rgb(${key.rgb})`);
    button.onclick = () => {
      const isPicked = button.ariaPressed === "false";
      for (const other of legend.querySelectorAll("button")) other.ariaPressed = String(isPicked && other === button);
      onpick(isPicked ? key : undefined);
    };
    const item = legend.lastChild.appendChild(element("li"));
    item.append(button);
    if (key.filters) item.append(element("a", { href: narrowed(searchAddress, key.filters), textContent: "Read", ariaLabel: `Read ${key.name}` }));
  });
}

function narrowed(address, filters) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(filters)) {
    // A date that the page has already may name an hour of the same day.
    const isNarrower = url.searchParams.get(name)?.startsWith(`${value}T`);
    if (!isNarrower) url.searchParams[name === "theme" ? "append" : "set"](name, value);
  }
  return url;
}
