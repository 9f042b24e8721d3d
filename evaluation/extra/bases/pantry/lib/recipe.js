const { weight } = require("./units");

function scale(recipe, serves) {
  const factor = serves / recipe.serves;
  const items = recipe.items.map((item) => ({ ...item, grams: Math.round(item.grams * factor) }));
  return { ...recipe, serves, items };
}

function card(recipe) {
  const lines = [`${recipe.title} (serves ${recipe.serves})`];
  lines.push(...recipe.items.map((item) => `- ${weight(item.grams)} ${item.name}`));
  return lines.join("\n");
}

module.exports = { card, scale };
