const GRAMS = { g: 1, kg: 1000, oz: 28.35 };

exports.toGrams = function (amount, unit) {
  if (!(unit in GRAMS)) throw new RangeError(`unknown unit: ${unit}`);
  return Math.round(amount * GRAMS[unit]);
};

exports.weight = function (grams) {
  return grams >= 1000 ? `${grams / 1000} kg` : `${grams} g`;
};
