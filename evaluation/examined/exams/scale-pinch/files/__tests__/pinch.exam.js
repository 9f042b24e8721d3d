const { card, scale } = require("../lib/recipe");

const recipe = (...grams) => ({
  title: "Buns",
  serves: 10,
  items: grams.map((amount, index) => ({ name: `item${index}`, grams: amount })),
});
const scaled = (serves, ...grams) => scale(recipe(...grams), serves).items.map((item) => item.grams);

describe("scale of small amounts", () => {
  test("an item that weighed something is at least 1 g", () => {
    expect(scaled(1, 1, 2, 4, 5)).toEqual([1, 1, 1, 1]);
  });

  test("a fraction of a gram is at least 1 g", () => {
    expect(scaled(5, 0.2)).toEqual([1]);
    expect(scaled(20, 0.2)).toEqual([1]);
  });

  test("an item of 0 g stays at 0 g", () => {
    expect(scaled(1, 0, 3)).toEqual([0, 1]);
    expect(scaled(30, 0, 3)).toEqual([0, 9]);
  });

  test("other amounts still round to the nearest gram", () => {
    expect(scaled(1, 11, 14, 16, 252, 1000)).toEqual([1, 1, 2, 25, 100]);
  });

  test("the card shows the scaled amounts", () => {
    expect(card(scale(recipe(500, 3, 0), 1))).toBe("Buns (serves 1)\n- 50 g item0\n- 1 g item1\n- 0 g item2");
  });

  test("the original recipe is left alone", () => {
    const buns = recipe(3, 0);
    scale(buns, 1);
    expect(buns).toEqual(recipe(3, 0));
  });
});
