const { toGrams } = require("../lib/units");

test.each`
  amount | unit    | grams
  ${2}   | ${"kg"} | ${2000}
  ${4}   | ${"oz"} | ${113}
`("$amount $unit is $grams g", ({ amount, unit, grams }) => {
  expect(toGrams(amount, unit)).toBe(grams);
});

test("an unknown unit is refused", () => {
  expect(() => toGrams(1, "pinch")).toThrow(RangeError);
});
