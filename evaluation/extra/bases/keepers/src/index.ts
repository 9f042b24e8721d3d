export { Cache } from "./cache";
export { delayFor, retry } from "./backoff";
