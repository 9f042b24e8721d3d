import { describe, expect, it, vi } from "vitest";
import { Cache } from "./cache";

describe("Cache.remember", () => {
  it("computes, stores and returns on a miss", () => {
    const cache = new Cache<number>(2);
    const compute = vi.fn(() => 7);
    expect(cache.remember("a", compute)).toBe(7);
    expect(cache.get("a")).toBe(7);
    expect(compute).toHaveBeenCalledTimes(1);
  });

  it("does not compute on a hit", () => {
    const cache = new Cache<number>(2);
    const compute = vi.fn(() => 7);
    cache.set("a", 3);
    expect(cache.remember("a", compute)).toBe(3);
    expect(compute).not.toHaveBeenCalled();
  });

  it("remembers falsy values", () => {
    for (const value of [0, false, "", null]) {
      const cache = new Cache<unknown>(2);
      const compute = vi.fn(() => value);
      expect(cache.remember("a", compute)).toBe(value);
      expect(cache.remember("a", compute)).toBe(value);
      expect(compute).toHaveBeenCalledTimes(1);
    }
  });

  it("counts a hit as a use", () => {
    for (const value of [5, 0]) {
      const cache = new Cache<number>(2);
      cache.set("a", value);
      cache.set("b", 2);
      cache.remember("a", () => 9);
      cache.set("c", 3);
      expect(cache.keys()).toEqual(["a", "c"]);
    }
  });

  it("keeps to the capacity on a miss", () => {
    const cache = new Cache<number>(2);
    cache.set("a", 1);
    cache.set("b", 2);
    cache.remember("c", () => 3);
    expect(cache.keys()).toEqual(["b", "c"]);
  });

  it("stores nothing when compute throws", () => {
    const cache = new Cache<number>(1);
    cache.set("a", 1);
    const compute = () => {
      throw new Error("source is down");
    };
    expect(() => cache.remember("b", compute)).toThrow("source is down");
    expect(cache.keys()).toEqual(["a"]);
  });
});
