import { describe, expect, it, vi } from "vitest";
import { delayFor, retry } from "../src";

describe("delayFor", () => {
  it.each([
    [0, 100],
    [3, 800],
    [9, 5000],
  ])("attempt %i waits %i ms", (attempt, delay) => {
    expect(delayFor(attempt)).toBe(delay);
  });
});

describe("retry", () => {
  it("returns the first success", async () => {
    const work = vi.fn().mockRejectedValueOnce(new Error("busy")).mockResolvedValue("done");
    await expect(retry(work, 3)).resolves.toBe("done");
  });

  it("throws the last error", async () => {
    const work = vi.fn().mockRejectedValue(new Error("down"));
    await expect(retry(work, 2)).rejects.toThrow("down");
    expect(work).toHaveBeenCalledTimes(2);
  });
});
