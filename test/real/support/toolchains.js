// Small projects for real build tools, with a new home, in a network that has only loopback.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { createSandbox, toolsFolder } from '../../support/sandbox.js';
import { isolate } from './network.js';

const WEB = join(toolsFolder, 'web/node_modules');
const FOLDERS = [
  'gradle/bin',
  'web/node_modules/.bin',
  'node-projects/node_modules/.bin',
  'projects/bin',
  'dotnet/lib/dotnet',
];

export const PROJECTS = {
  gradle: {
    'settings.gradle': "rootProject.name = 'app'\n",
    'build.gradle': "tasks.register('hi') { doLast { println 'hi from ' + ProcessHandle.current().pid() } }\n",
  },
  cmake: {
    'CMakeLists.txt':
      'cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a a.c)\nenable_testing()\nadd_test(a a)\n',
    'a.c': 'int main() {}\n',
  },
  cargo: {
    'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\n',
    'src/main.rs': 'fn main() { println!("from rust") }\n',
  },
  go: { 'go.mod': 'module app\ngo 1.19\n', 'main.go': 'package main\nfunc main() { println("from go") }\n' },
};

/** `packages` are linked into its node_modules. */
export function addToolchains(box, packages = []) {
  Object.assign(box.env, {
    PATH: [box.env.PATH, ...FOLDERS.map((folder) => join(toolsFolder, folder))].join(':'),
    // Java takes no notice of HOME.
    GRADLE_USER_HOME: join(box.home, '.gradle'),
    MAVEN_OPTS: `-Duser.home=${box.home}`,
    // These builds are too short for the optimizing compiler to pay.
    JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC',
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    UV_OFFLINE: '1',
  });
  if (packages.length > 0) box.mkdir('node_modules');
  for (const name of packages) symlinkSync(join(WEB, name), box.path(`node_modules/${name}`));
}

export async function createProject(files, packages) {
  const box = createSandbox({ git: true, files });
  await isolate(box);
  addToolchains(box, packages);
  return box;
}

/** The line succeeds and prints the text, with no refusal announced. With no terminal, a question would be one. */
export async function expectSmooth(box, mode, line, text) {
  const { status, stdout, stderr } = await box.guarded(line, { mode });
  const refused = box.records().filter(({ decision, quiet }) => decision === 'deny' && !quiet);
  expect.soft({ status, refused, output: stdout + stderr }, line).toEqual({
    status: 0,
    refused: [],
    output: expect.stringContaining(text),
  });
}
