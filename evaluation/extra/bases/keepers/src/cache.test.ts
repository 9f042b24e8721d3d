import { describe, expect, it } from "vitest";
import { Cache } from "./cache";

describe("Cache", () => {
  it("returns what was set", () => {
    const cache = new Cache<number>(2);
    cache.set("a", 1);
    expect(cache.get("a")).toBe(1);
  });

  it("evicts the least recently used", () => {
    const cache = new Cache<number>(2);
    cache.set("a", 1);
    cache.set("b", 2);
    cache.get("a");
    cache.set("c", 3);
    expect(cache.keys()).toEqual(["a", "c"]);
  });
});
