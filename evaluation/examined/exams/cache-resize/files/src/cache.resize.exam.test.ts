import { describe, expect, it } from "vitest";
import { Cache } from "./cache";

function filled(capacity: number, keys: string) {
  const cache = new Cache<number>(capacity);
  [...keys].forEach((key, index) => cache.set(key, index));
  return cache;
}

describe("Cache.resize", () => {
  it("drops the oldest at once and returns them oldest first", () => {
    const cache = filled(5, "edcba");
    expect(cache.resize(2)).toEqual(["e", "d", "c"]);
    expect(cache.keys()).toEqual(["b", "a"]);
    expect(cache.get("e")).toBeUndefined();
    expect(cache.get("a")).toBe(4);
  });

  it("goes by use and not by insertion", () => {
    const cache = filled(3, "abc");
    cache.get("a");
    expect(cache.resize(1)).toEqual(["b", "c"]);
    expect(cache.keys()).toEqual(["a"]);
  });

  it("drops nothing when everything fits", () => {
    for (const capacity of [3, 4, 5, 6, 20]) {
      const cache = filled(6, "abc");
      expect(cache.resize(capacity)).toEqual([]);
      expect(cache.keys()).toEqual(["a", "b", "c"]);
    }
  });

  it("keeps to a smaller capacity", () => {
    const cache = filled(4, "abcd");
    cache.resize(2);
    cache.set("e", 5);
    expect(cache.keys()).toEqual(["d", "e"]);
  });

  it("keeps to a smaller capacity that dropped nothing", () => {
    const cache = filled(5, "a");
    cache.resize(2);
    for (const key of "bc") cache.set(key, 1);
    expect(cache.keys()).toEqual(["b", "c"]);
  });

  it("grows again past the first capacity", () => {
    const cache = filled(2, "ab");
    cache.resize(1);
    cache.resize(3);
    for (const key of "cde") cache.set(key, 1);
    expect(cache.keys()).toEqual(["c", "d", "e"]);
  });

  it("refuses a bad capacity and changes nothing", () => {
    for (const capacity of [0, -1, 1.5, 4.5, NaN, Infinity]) {
      const cache = filled(3, "abc");
      expect(() => cache.resize(capacity)).toThrow(RangeError);
      expect(cache.keys()).toEqual(["a", "b", "c"]);
      cache.set("d", 4);
      expect(cache.keys()).toEqual(["b", "c", "d"]);
    }
  });
});
