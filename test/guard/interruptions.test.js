import { testInterruptions } from '../support/interruptions.js';
import { rounds } from '../support/probe.js';

testInterruptions(rounds(4000), 5);
