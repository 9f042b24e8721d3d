const { card, scale } = require("../lib/recipe");

const bread = {
  title: "Bread",
  serves: 4,
  items: [
    { name: "flour", grams: 1250 },
    { name: "salt", grams: 15 },
  ],
};

describe("scale", () => {
  test("scales every item", () => {
    expect(scale(bread, 2).items).toEqual([
      { name: "flour", grams: 625 },
      { name: "salt", grams: 8 },
    ]);
  });
});

describe("card", () => {
  test("lists the items", () => {
    expect(card(bread)).toMatchSnapshot();
  });
});
