// The plugin's options, checked and with defaults.

import { readFileSync } from 'node:fs'

export const manifest = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'))

const isText = (value) => typeof value === 'string' && value !== ''
const isTime = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31

const OPTIONS = {
  // The longest tool name must still fit in 64 characters.
  serverName: [(value) => isText(value) && /^[\w-]{1,32}$/.test(value), 'up to 32 letters, digits, "_" or "-"'],
  command: [(value) => [value].flat().length > 0 && [value].flat().every(isText), 'a path, or a list of arguments'],
  env: [(value) => typeof value === 'object' && !Array.isArray(value), 'a map of variables'],
  toolCallTimeoutMs: [(value) => isTime(value) && value > 0, 'a positive number of milliseconds'],
  lingerMs: [isTime, 'a number of milliseconds'],
}

const SECRET = /KEY|TOKEN|SECRET|PASSWORD/i
const SETTING = /^(SANDBOXD|CC_CU)_/

const present = (object) => Object.entries(object ?? {}).filter(([, value]) => value !== undefined && value !== null)

export function resolveConfig(given) {
  for (const [key, value] of present(given)) {
    if (!Object.hasOwn(OPTIONS, key)) {
      throw new Error(`sandboxd has no option "${key}". The options are ${Object.keys(OPTIONS).join(', ')}.`)
    }
    const [accepts, expected] = OPTIONS[key]
    if (!accepts(value)) throw new Error(`sandboxd's ${key} must be ${expected}, not ${JSON.stringify(value)}.`)
  }
  const config = Object.fromEntries(present(given))
  const inherited = Object.entries(process.env).filter(([name]) => SETTING.test(name) || !SECRET.test(name))
  return {
    serverName: 'cc-computer-use',
    ...config,
    // `sandboxd setup dsh` writes its own path into the manifest.
    command: [config.command ?? manifest.sandboxd?.command ?? 'sandboxd'].flat(),
    env: Object.fromEntries([...inherited, ...present(config.env).map(([name, value]) => [name, String(value)])]),
  }
}
