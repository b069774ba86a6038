// What every script needs: the repository's root and a way to run a command in it.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Runs a command with its output on the terminal, and ends this process if it fails. */
export function run(command, args, options = {}) {
  // On Windows npm is a batch file, which only a shell starts.
  const shell = process.platform === 'win32' && command === 'npm';
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: 'inherit', shell, ...options });
  if (status !== 0) fail(`${command} ${args.slice(0, 8).join(' ')} failed. ${error?.message ?? ''}`);
}

/** What `command --version` prints, or undefined if there is no such command. */
export function versionOf(command, env = process.env) {
  const { status, stdout } = spawnSync(command, ['--version'], { encoding: 'utf8', env });
  return status === 0 ? stdout : undefined;
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Installs a folder's npm packages unless they are there. */
export function installPackages(folder = root, flags = []) {
  if (existsSync(join(folder, 'node_modules/.package-lock.json'))) return;
  run('npm', ['ci', '--ignore-scripts', ...flags], { cwd: folder });
}

/** The files under `folders` whose path matches, relative to the root, with `/`, sorted. */
export function listFiles(folders, pattern) {
  return folders
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((path) => `${folder}/${path}`),
    )
    .map((path) => path.replaceAll('\\', '/'))
    .filter((path) => pattern.test(path))
    .sort();
}
