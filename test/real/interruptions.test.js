import { testInterruptions } from '../support/interruptions.js';

testInterruptions(100_000, 25);
