// Finds watched statements in the scripts that V8 runs, which may be compiled or bundled.
"use strict";
const { readFileSync, realpathSync } = require("fs");
const { basename, dirname, resolve } = require("path");
const { fileURLToPath } = require("url");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
// What Vitest and Jest put before a module's first line, and leave out of its source map.
const WRAPPER =
  /^(?:'use strict';async \([^)]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([^)]*\)\{)/;

exports.Watched = class Watched {
  constructor({ root, files }) {
    this.root = realpathSync(root);
    this.files = new Map(files.map((file) => [`${this.root}/${file.path}`, file]));
    this.names = new Set(files.map((file) => basename(file.path)));
  }

  // The watched file at this path, or the one of which it is an installed copy.
  at(path) {
    if (this.files.has(path) || !this.names.has(basename(path))) return this.files.get(path);
    const isSame = (own) => basename(own) === basename(path) && read(own) === read(path);
    return this.files.get([...this.files.keys()].find(isSame));
  }

  // Whether a script is a watched file itself, and no bundle, build or copy of one.
  isOriginal(url) {
    return this.files.has(pathOf(url));
  }

  // The watched files that a script was made from, and their statements as [number, offset].
  locate(url, mapUrl, source) {
    const path = pathOf(url);
    const own = this.at(path);
    if (!own && path.includes("/node_modules/")) return { files: [], spots: [] };
    const map = mapUrl ? loadMap(path, mapUrl) : own && keptByVitest(path);
    if (!map) {
      // Stripping types moves nothing. After any other change, the places would be wrong.
      const isPlain = own && keepsItsLines(source(), read(path));
      return { files: own ? [own] : [], spots: isPlain ? offsets(own.spots, source()) : [] };
    }
    const origin = (name) => this.at(resolve(dirname(path), map.sourceRoot ?? "", pathOf(name)));
    const origins = own && map.sources.length === 1 ? [own] : map.sources.map(origin);
    const files = origins.filter(Boolean);
    const spots = files.length ? offsets(generated(map.mappings, origins), source()) : [];
    return { files, spots };
  }
};

function keepsItsLines(script, original) {
  const code = script.replace(/\n*\/\/# sourceURL=.*\s*$/, "");
  return script.includes(original.trim()) || code.trimEnd().length === original.trimEnd().length;
}

function offsets(places, text) {
  const ends = [...text.matchAll(/\r\n|[\n\r\u2028\u2029]/g)];
  const first = WRAPPER.exec(text)?.[0].length ?? 0;
  const starts = [first, ...ends.map((end) => end.index + end[0].length)];
  return places.map(({ number, line, column }) => {
    let offset = starts[line] + column;
    while (/\s/.test(text[offset] ?? "")) offset++; // a map may point at the space before
    return [number, offset];
  });
}

// From version 5, Vitest keeps a module's map beside its code.
function keptByVitest(path) {
  const text = globalThis.__vitest_worker__?.evaluatedModules?.getModuleById(path)?.meta?.sourceMap;
  return text && JSON.parse(text);
}

function pathOf(url) {
  return url.startsWith("file:") ? fileURLToPath(url) : url;
}

function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return null;
  }
}

function loadMap(script, url) {
  const inline = /^data:[^,]*;base64,/.exec(url);
  if (inline) return JSON.parse(Buffer.from(url.slice(inline[0].length), "base64").toString());
  return JSON.parse(read(resolve(dirname(script), pathOf(url))));
}

// For each statement, the place in the script of the earliest part of it that the map names.
function generated(mappings, origins) {
  const byLine = origins.map((file) => linesOf(file?.spots ?? []));
  const best = new Map();
  for (const [line, column, index, ...original] of segments(mappings)) {
    for (const spot of byLine[index]?.get(original[0]) ?? []) {
      if (order(original, [spot.line, spot.column]) < 0 || order(original, spot.end) >= 0) continue;
      const known = best.get(spot);
      const rank = known ? order(original, known.original) : -1;
      // If two lines name one place, the later is the statement, and the other a hoisted part.
      const isBetter = rank < 0 || (rank === 0 && line > known.line);
      if (isBetter) best.set(spot, { number: spot.number, line, column, original });
    }
  }
  return [...best.values()];
}

function linesOf(spots) {
  const byLine = new Map();
  for (const spot of spots) {
    for (let line = spot.line; line <= spot.end[0]; line++) {
      byLine.set(line, [...(byLine.get(line) ?? []), spot]);
    }
  }
  return byLine;
}

function order([line, column], [otherLine, otherColumn]) {
  return line - otherLine || column - otherColumn;
}

// Each is [line, column, the source's index, its line, its column], counted from 0.
function* segments(mappings) {
  const sums = [0, 0, 0, 0];
  for (const [line, group] of mappings.split(";").entries()) {
    sums[0] = 0;
    for (const steps of group.split(",").map(numbers)) {
      steps.slice(0, 4).forEach((step, field) => (sums[field] += step));
      if (steps.length >= 4) yield [line, ...sums];
    }
  }
}

// Base64 digits of five bits each, lowest first. The sixth bit means more, and the first is a sign.
function numbers(text) {
  const found = [];
  let [value, shift] = [0, 0];
  for (const letter of text) {
    const digit = DIGITS.indexOf(letter);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    found.push(value & 1 ? -(value >> 1) : value >> 1);
    [value, shift] = [0, 0];
  }
  return found;
}
