// What `import ... from 'planguard'` gives. types/index.d.ts describes it.
export { check } from '../library/check.ts';
export { spawn } from '../library/spawn.ts';
