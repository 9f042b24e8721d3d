const FIRST_DELAY = 100;
const LONGEST_DELAY = 5000;

export const delayFor = (attempt: number): number =>
  Math.min(FIRST_DELAY * 2 ** attempt, LONGEST_DELAY);

export async function retry<T>(work: () => Promise<T>, attempts: number): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= attempts) throw error;
    }
  }
}
