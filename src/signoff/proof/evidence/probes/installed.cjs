// Says which of some packages are installed for one folder. Ranges are read by npm's own `semver`.
const fs = require("node:fs");
const path = require("node:path");

function manifest(folder) {
  try {
    return JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  } catch {
    return {};
  }
}

function entries(folder) {
  try {
    return fs.readdirSync(folder);
  } catch {
    return [];
  }
}

function modulesAbove(folder) {
  const parent = path.dirname(folder);
  return [path.join(folder, "node_modules"), ...(parent === folder ? [] : modulesAbove(parent))];
}

// Every copy of every package, as [name, folder]. Links are not followed, since they may loop.
function* copiesIn(modules) {
  for (const entry of entries(modules)) {
    const folder = path.join(modules, entry);
    if (entry === ".pnpm") {
      for (const each of entries(folder)) yield* copiesIn(path.join(folder, each, "node_modules"));
      continue;
    }
    const names = entry.startsWith("@") ? entries(folder).map((n) => `${entry}/${n}`) : [entry];
    for (const name of names) {
      const copy = path.join(modules, name);
      yield [name, copy];
      if (!fs.lstatSync(copy).isSymbolicLink()) yield* copiesIn(path.join(copy, "node_modules"));
    }
  }
}

function findSemver(folder) {
  const npm = path.join(path.dirname(process.execPath), "../lib/node_modules/npm");
  const pnpm = path.join(folder, "node_modules/.pnpm");
  try {
    return require(require.resolve("semver", { paths: [npm, "/usr/share/nodejs", folder, pnpm] }));
  } catch {
    return null;
  }
}

function report({ folder, names, ranges, nested }, file) {
  const places = modulesAbove(path.resolve(__dirname, folder));
  const packages = {};
  const add = (name, copy) => {
    const { version } = manifest(copy);
    if (typeof version === "string") (packages[name] ??= { versions: [] }).versions.push(version);
  };
  for (const name of names) {
    for (const modules of places) if (!packages[name]) add(name, path.join(modules, name));
  }
  const wanted = new Set(nested ? names : []);
  if (nested) for (const [name, copy] of copiesIn(places[0])) if (wanted.has(name)) add(name, copy);

  const semver = findSemver(path.dirname(places[0]));
  const in_range = {};
  for (const [name, range] of ranges) {
    if (semver && packages[name] && semver.validRange(range)) {
      const version = packages[name].versions[0];
      in_range[`${name}@${range}`] = range === "*" || semver.satisfies(version, range);
    }
  }
  fs.writeFileSync(path.resolve(__dirname, file), JSON.stringify({ packages, in_range }));
}
