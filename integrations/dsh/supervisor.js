// The daemon's D-Bus API. The daemon is started, and found again, whenever a call needs it.

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

import dbus from 'dbus-native'

const BUS_NAME = 'io.sandboxd.Supervisor1'
const MANAGER = { path: '/io/sandboxd/Supervisor1', interface: `${BUS_NAME}.Manager` }
// Longer than the daemon or a desktop may take to start.
const DEADLINE_MS = 75_000
const DAEMON_GONE = /\.(ServiceUnknown|NameHasNoOwner|NoReply|Disconnected)$/

export class Supervisor {
  #onRemoved
  #bus

  /** `onRemoved(name, result)` hears of every sandbox that ends. */
  constructor(onRemoved) {
    this.#onRemoved = onRemoved
  }

  /** Makes this process a holder. Returns the object path and whether the sandbox is new. */
  async acquire(config, name, workspace) {
    const options = {
      Client: new dbus.Variant('s', 'dsh'),
      Workspace: new dbus.Variant('s', workspace),
      Environment: new dbus.Variant('as', Object.entries(config.env).map((pair) => pair.join('='))),
    }
    if (config.lingerMs !== undefined) options.LingerUSec = new dbus.Variant('t', BigInt(config.lingerMs) * 1000n)
    const request = { ...MANAGER, member: 'AcquireSandbox', signature: 'sa{sv}', body: [name, options] }
    const [path, created] = await this.#call(config, request)
    return { path, created }
  }

  async release(config, name) {
    try {
      await this.#call(config, { ...MANAGER, member: 'ReleaseSandbox', signature: 's', body: [name] })
    } catch (error) {
      if (error.dbusName !== `${BUS_NAME}.NoSuchSandbox`) throw error
    }
  }

  /** The MCP socket of a sandbox or, with no path, the one that lists tools without a desktop. */
  async mcpSocket(config, path = MANAGER.path) {
    const owner = path === MANAGER.path ? MANAGER.interface : `${BUS_NAME}.Sandbox`
    const get = { path, interface: 'org.freedesktop.DBus.Properties', member: 'Get', signature: 'ss' }
    return dbus.variantValue(await this.#call(config, { ...get, body: [owner, 'McpSocket'] }))
  }

  close() {
    this.#bus?.then((bus) => bus.connection.stream.destroy(), () => {})
    this.#bus = undefined
  }

  /** Each of our calls is safe to repeat, so one that the daemon did not live to answer is. */
  async #call(config, message) {
    for (let attempt = 1; ; attempt++) {
      const connecting = (this.#bus ??= this.#connect(config))
      let bus
      try {
        bus = await connecting
        return await withDeadline((signal) => bus.invoke({ destination: BUS_NAME, ...message }, { signal, timeout: 0 }))
      } catch (error) {
        const gone = error instanceof dbus.ConnectionClosedError || DAEMON_GONE.test(error.dbusName)
        if ((gone || !bus) && this.#bus === connecting) this.close()
        if (!gone || attempt === 3) throw error
      }
    }
  }

  async #connect(config) {
    const address = await busAddress(config)
    // dbus-native does not undo the escapes in an address.
    const socket = /^unix:path=([^,;]+)/.exec(address)?.[1]
    const bus = dbus.createClient(socket ? { socket: decodeURIComponent(socket) } : { busAddress: address })
    // An unheard error would end the harness. Pending calls fail when the stream closes.
    bus.connection.on('error', () => bus.connection.stream.destroy())
    bus.connection.stream.unref()
    bus.signals.on(bus.mangle({ ...MANAGER, member: 'SandboxRemoved' }), ([name, , result]) => {
      this.#onRemoved(name, result)
    })
    const rule = `type='signal',sender='${BUS_NAME}',member='SandboxRemoved'`
    try {
      await withDeadline((signal) => bus.invokeDbus({ member: 'AddMatch', signature: 's', body: [rule] }, { signal }))
    } catch (error) {
      bus.connection.stream.destroy()
      throw error
    }
    return bus
  }
}

async function busAddress({ command: [program, ...args], env }) {
  try {
    const { stdout } = await promisify(execFile)(program, [...args, 'bus-address'], { env, timeout: DEADLINE_MS })
    return stdout.trim()
  } catch (error) {
    throw new Error(
      error.code === 'ENOENT'
        ? `There is no program "${program}". Run \`sandboxd setup dsh\` again, or set the plugin's "command".`
        : `The sandboxd daemon could not be reached: ${error.stderr?.trim() || error.message}`,
    )
  }
}

/** The timer also keeps Node running during the call, which the idle socket must not. */
async function withDeadline(call) {
  const overdue = new AbortController()
  const timer = setTimeout(() => overdue.abort(), DEADLINE_MS)
  try {
    return await call(overdue.signal)
  } catch (error) {
    throw overdue.signal.aborted ? new Error('The sandboxd daemon does not answer. Restart it.') : error
  } finally {
    clearTimeout(timer)
  }
}
